"""The best way to merge neighbouring fine bins, by dynamic programming."""

import numpy as np

from oddsmith.arrays import Floats, Ints

# In deviance, which is twice the log-likelihood.
BIN_COST = 1.0
TURN_COST = 10.0

State = tuple[int, bool]  # the direction of the last step, and whether there has been a turn


def twice_log_likelihood(totals: Floats) -> Floats:
    """Twice the log-likelihood of bins (..., 2), each at its own rate."""
    shares = totals / np.maximum(totals.sum(axis=-1, keepdims=True), 1e-300)
    fit: Floats = 2 * (totals * np.log(np.where(totals > 0, shares, 1))).sum(axis=-1)
    return fit


def best_runs(totals: Floats, most: int, least: float, direction: int, small_cost: float = np.inf) -> Ints:
    """Where each bin starts among the fine bins (m, 2), by dynamic programming.

    It maximises the fit less the costs of bins and of a turn. A `direction` of ±1 allows only rising or falling rates.
    A bin of less than `least` weight costs `small_cost` more.
    """
    ends = np.vstack([np.zeros(2), totals.cumsum(axis=0)])
    runs = np.maximum(ends - ends[:, None], 0)
    sizes = runs.sum(axis=2)
    worth = np.where(sizes > 0, twice_log_likelihood(runs) - BIN_COST - np.where(sizes < least, small_cost, 0), -np.inf)
    rates = runs[..., 1] / np.maximum(sizes, 1e-300)
    change = rates - rates[:, :, None]  # from run (i, j) to run (j, k)
    barriers = {sign: np.where(sign * change > 0, 0, -np.inf) for sign in ([direction] if direction else [1, -1])}

    first = np.full_like(worth, -np.inf)
    first[0] = worth[0]
    # For each number of bins and each state, the best worth (i, j) of bins that end with the run from i to j.
    layers = [{(sign, False): first for sign in barriers}]
    for _ in range(1, most):
        states = [(sign, turned) for sign in barriers for turned in ([False] if direction else [False, True])]
        layers.append({state: _before(layers[-1], state, barriers[state[0]]).max(axis=0) + worth for state in states})

    endings = [(table[:, -1].max(), bins, state) for bins, layer in enumerate(layers) for state, table in layer.items()]
    best, bins, state = max(endings, key=lambda ending: ending[0])
    if best == -np.inf:
        return np.zeros(1, dtype=np.int64)
    bounds = [int(layers[bins][state][:, -1].argmax()), len(totals)]
    for layer in reversed(layers[:bins]):
        options = {
            earlier: table[:, bounds[0]] + barriers[state[0]][:, bounds[0], bounds[1]]
            for earlier, table in _sources(layer, state).items()
        }
        state = max(options, key=lambda earlier: options[earlier].max())
        bounds.insert(0, int(options[state].argmax()))
    return np.array(bounds[:-1])


def _sources(layer: dict[State, Floats], state: State) -> dict[State, Floats]:
    """The states from which one more bin leads to `state`, with their worth."""
    sign, turned = state
    sources = {state: layer[state]} if state in layer else {}
    if turned:
        sources[-sign, False] = layer[-sign, False] - TURN_COST
    return sources


def _before(layer: dict[State, Floats], state: State, barrier: Floats) -> Floats:
    best: Floats = np.maximum.reduce(list(_sources(layer, state).values()))
    return best[:, :, None] + barrier
