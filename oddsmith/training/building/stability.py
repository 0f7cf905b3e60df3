"""Whether a column changes over time: in its values, or in what they say of the outcome."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.scorecard.binning import Outcomes

LEVEL = 0.001  # the p-value of a change that counts, among so many columns
LARGE_SHIFT = 0.25  # in population stability index
LARGE_CHANGE = 0.1  # in the variance of the change in weights of evidence


def instability(cells: Ints, outcomes: Outcomes, period: Ints, periods: Sequence[str]) -> str | None:
    """Says how a column's `cells` (n,) change over each row's `period` (n,), if by much and beyond chance."""
    size = int(cells.max()) + 1
    index, shape = (period * size + cells) * 2 + outcomes.positive, (len(periods), size, 2)
    totals, squares = (np.bincount(index, outcomes.weights**it, np.prod(shape)).reshape(shape) for it in (1, 2))
    used = np.ix_(totals.any(axis=(1, 2)), totals.any(axis=(0, 2)))
    totals, squares = totals[used], squares[used].sum(axis=0)
    if min(totals.shape[:2]) < 2:
        return None
    # A weighted total is as sure as a count of Σ w² / Σ w times fewer rows, and that differs by cell and by class.
    shifts = _shifts(totals.sum(axis=2) / np.mean(squares.sum(axis=1) / totals.sum(axis=(0, 2))))
    if shifts.max() > LARGE_SHIFT:
        worst = periods[np.unique(period)[shifts.argmax()]]
        return f"Its values in {worst} differ from those of the other periods (stability index {shifts.max():.2f})."
    ends = totals.sum(axis=(1, 2)).cumsum()
    middle = int(np.abs(ends[:-1] - ends[-1] / 2).argmin()) + 1
    counts = totals * np.divide(totals.sum(axis=0), squares, out=np.zeros_like(squares), where=squares > 0)
    if _effect_changes(counts[:middle].sum(axis=0), counts[middle:].sum(axis=0)):
        return f"What it says of the outcome is different from {periods[np.unique(period)[middle]]} on."
    return None


def _shifts(counts: Floats) -> Floats:
    """Returns each period's stability index against the others, less chance's part; or 0 if it may all be chance."""
    own, others = counts + 0.5, counts.sum(axis=0) - counts + 0.5
    rows = 1 / (1 / own.sum(axis=1) + 1 / others.sum(axis=1))
    expected = counts.sum(axis=1, keepdims=True) * others / others.sum(axis=1, keepdims=True)
    # The G-test, since the index itself is far from chi-squared in a period of a few rows.
    deviance = 2 * special.xlogy(counts, counts / expected).sum(axis=1) * rows / own.sum(axis=1)
    own, others = (it / it.sum(axis=1, keepdims=True) for it in (own, others))
    freedom = counts.shape[1] - 1
    index = ((own - others) * np.log(own / others)).sum(axis=1) - freedom / rows
    return np.where(special.chdtrc(freedom, deviance) < LEVEL / len(counts), index, 0)


def _effect_changes(earlier: Floats, later: Floats) -> bool:
    """Applies Woolf's test to the cells' (size, 2) log-odds in the two halves. A change in the base rate is none."""
    halves = np.array([earlier, later]) + 0.5
    before, after = np.log(halves[..., 1] / halves[..., 0])
    precision = 1 / (1 / halves).sum(axis=(0, 2))
    change = after - before - np.average(after - before, weights=precision)
    statistic, freedom = float(precision @ change**2), len(change) - 1
    return bool(special.chdtrc(freedom, statistic) < LEVEL and statistic - freedom > LARGE_CHANGE * precision.sum())
