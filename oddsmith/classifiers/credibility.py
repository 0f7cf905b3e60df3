"""How far the rows that share a blank, a code, a level or a bin can speak for themselves."""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.whole_features import evidence_weights

CREDIBLE_ROWS = 30
HANDFUL = 1 / 3  # the credibility under which rows get no effect of their own, where it cannot be shrunk instead
DECISIVE_DEVIANCE = 20.0  # which chance reaches less than once in 100,000 tries


def credible_rows(rows: float) -> float:
    """Return the rows that earn full credibility in a table of this size."""
    return min(CREDIBLE_ROWS, rows / 10)


def credibility(rows: Floats | Ints, totals: Floats) -> Floats:
    """Return each group's credibility (k,), from 0 to 1: its share of `credible_rows`, or 1 if it is decisive.

    The groups divide all the rows. `rows` (k,) counts theirs, and `totals` (k, J) has each class's evidence weight.
    """
    expected = np.outer(totals.sum(axis=1), totals.sum(axis=0) / totals.sum())
    deviance = 2 * (totals * np.log(np.divide(totals, expected, out=np.ones_like(totals), where=totals > 0))).sum(1)
    return np.where(deviance >= DECISIVE_DEVIANCE, 1, np.minimum(rows / credible_rows(rows.sum()), 1))


def slot_credibility(found: Ints, slots: int, design: Design) -> Floats:
    """Return each slot's credibility, from the training rows' slots `found` (n,)."""
    rows = np.bincount(found, minlength=slots)
    if rows[rows > 0].min() >= CREDIBLE_ROWS:
        return np.minimum(rows, 1.0)
    classes, weights = len(design.classes), None if design.weights is None else evidence_weights(design)
    totals = np.bincount(found * classes + design.y, weights, slots * classes).reshape(slots, classes)
    return credibility(rows, totals.astype(np.float64))
