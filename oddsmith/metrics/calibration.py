"""Regressing outcomes on a model's log-odds. If its probabilities come true, the intercept is 0 and the slope 1.

Every array is (n,). `y` is 1 or True for a positive row, and `weights` may be in any unit.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.metrics.sample import sums_by_code

_MOVED_IN = 1e-6
_MOST_STEPS = 200
_BLOCK_ROWS = 2**14
_CELLS_PER_DEVIATION = 256
_ROUNDING = 1e-12
# Newton's method doubles its digits at each step, so the error after a step this small is about its square.
_LAST_STEP = 1e-5


def moved_in(p: Floats) -> Floats:
    """The probabilities, with any of exactly 0 or 1 moved in by 1e-6."""
    if not p.size or 0 < p.min() <= p.max() < 1:
        return p
    return np.where((p == 0) | (p == 1), p.clip(_MOVED_IN, 1 - _MOVED_IN), p)


def logit(p: Floats) -> Floats:
    """ln(p / (1 − p)), after `moved_in`."""
    inside = moved_in(p)
    return np.log(inside / (1 - inside))


def fit_intercept(log_odds: Floats, y: Ints | Mask, weights: Floats | None = None) -> float:
    """The a for which σ(a + log-odds) has the positive share as its mean. `y` must hold both classes."""
    share = float(np.average(y, weights=weights))
    target = float(np.log(share / (1 - share)))
    low, high = target - float(log_odds.max()), target - float(log_odds.min())
    while low < (middle := (low + high) / 2) < high and high - low > _ROUNDING:
        if np.average(sigmoid(middle + log_odds), weights=weights) < share:
            low = middle
        else:
            high = middle
    return middle


def fit_line(log_odds: Floats, y: Ints | Mask, weights: Floats | None = None) -> tuple[float, float] | None:
    """The intercept and slope of the logistic regression of `y` on the log-odds.

    None where they have no finite estimate: a class is absent, or the log-odds are constant or separate the classes.
    """
    is_positive = y.astype(np.bool_, copy=False)
    positives, negatives = log_odds[is_positive], log_odds[~is_positive]
    if not len(positives) or not len(negatives):
        return None
    if positives.min() >= negatives.max() or negatives.min() >= positives.max():
        return None
    centre = float(log_odds.mean())
    x = log_odds - centre
    x /= (scale := math.sqrt(x @ x / len(x)))
    w = np.ones(len(x)) if weights is None else weights / weights.mean()
    of_positives = w[is_positive]
    observed = np.array([of_positives.sum(), of_positives @ x[is_positive]])
    # Rows pooled on a fine grid lead so near that one pass over the rows themselves is usually enough.
    grid = _on_a_grid(x, w) if len(x) > _BLOCK_ROWS else None
    # The model's own line is the quicker start, and a flat one the surer.
    for start in ([centre, scale], [math.log(observed[0] / (len(x) - observed[0])), 0.0]):
        line = np.array(start) if grid is None else _newton(*grid, observed, np.array(start))
        if line is not None and (line := _newton(x, w, observed, line)) is not None:
            return float(line[0] - line[1] * centre / scale), float(line[1] / scale)
    return None


def _on_a_grid(x: Floats, w: Floats) -> tuple[Floats, Floats]:
    """The mean and the weight of each cell that has rows."""
    lowest = float(x.min())
    sums = np.zeros((2, int((x.max() - lowest) * _CELLS_PER_DEVIATION) + 1))
    for values, weights in _blocks(x, w):
        cells = ((values - lowest) * _CELLS_PER_DEVIATION).astype(np.int64)
        sums += [sums_by_code(cells, amounts, sums.shape[1]) for amounts in (weights * values, weights)]
    moments, totals = sums[:, sums[1] > 0]
    return moments / totals, totals


def _newton(x: Floats, w: Floats, observed: Floats, line: Floats) -> Floats | None:
    """The line that maximises the likelihood, if it is reached. `observed` is Σ w·y and Σ w·y·x."""
    step, best, slack = np.zeros(2), -np.inf, _ROUNDING * w.sum()
    for _ in range(_MOST_STEPS):
        softplus, *expected, total, cross, square = map(
            sum, zip(*(_sums(*block, line) for block in _blocks(x, w)), strict=True)
        )
        likelihood = float(observed @ line) - softplus
        if likelihood < best - slack:
            step /= 2
            line = line - step
            continue
        if (determinant := total * square - cross * cross) < _ROUNDING**4:
            break
        inverse: Floats = np.array([[square, -cross], [-cross, total]]) / determinant
        step, best = inverse @ (observed - np.array(expected, dtype=np.float64)), likelihood
        line = line + step
        if np.abs(step).max() < _LAST_STEP:
            return line
    return None


def _sums(x: Floats, w: Floats, line: Floats) -> list[Any]:
    """Σ w·ln(1 + e^η); Σ w·p times 1 and x; and Σ w·p·(1 − p) times 1, x and x²."""
    linear = line[0] + line[1] * x
    softplus = np.maximum(linear, 0) + np.log(1 + np.exp(-np.abs(linear)))
    p = np.exp(linear - softplus)
    expected = w * p
    spread = expected * (1 - p)
    return [(w * softplus).sum(), expected.sum(), expected @ x, spread.sum(), spread @ x, (spread * x) @ x]


def _blocks(x: Floats, w: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Small enough to stay in the processor's cache."""
    return ((x[start : start + _BLOCK_ROWS], w[start : start + _BLOCK_ROWS]) for start in range(0, len(x), _BLOCK_ROWS))


def sigmoid(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        probabilities: Floats = 1 / (1 + np.exp(-log_odds))
    return probabilities
