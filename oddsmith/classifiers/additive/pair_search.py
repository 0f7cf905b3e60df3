"""Finding the pairs of features in whose joint cells an additive model errs."""

import math

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design, Predictor
from oddsmith.classifiers.numerics.arithmetic import sigmoid, thinned
from oddsmith.classifiers.numerics.slots import quantile_slots
from oddsmith.classifiers.whole_features import evidence_weights

BANDS = 6
CELLS = BANDS + 2  # of one feature: its bands, its special codes, and its blanks
MAX_LEVELS = 64  # or given cuts, or special codes: more make a table too large to read
FALSE_ALARMS = 0.05  # the chance of trying any pair, where none adds anything
SCAN_BUDGET = 3 * 10**8  # rows times pairs
SCAN_ROWS = (5000, 100_000)


def rank_pairs(design: Design, log_odds: Floats, most: int) -> list[tuple[int, int]]:
    """Return the `most` likely pairs of columns, given the rows' positive `log_odds`; none if all could be chance."""
    columns = [index for index, it in enumerate(design.predictors) if len(it.levels or it.cuts or ()) <= MAX_LEVELS]
    columns = [index for index in columns if len(design.predictors[index].special) <= MAX_LEVELS]
    firsts, seconds = np.triu_indices(len(columns), 1)
    if not len(firsts):
        return []
    rows = np.arange(len(design.y))
    if len(rows) > (affordable := int(np.clip(SCAN_BUDGET // len(firsts), *SCAN_ROWS))):
        rows = np.sort(np.random.default_rng(design.seed).choice(rows, affordable, replace=False))
    p, weights = sigmoid(log_odds[rows]), evidence_weights(design)[rows]
    residuals, variances = weights * ((design.y[rows] == design.positive) - p), weights * p * (1 - p)
    cells = np.array([_cells(design.predictors[index], design.x[rows, index]) for index in columns])
    scores = np.concatenate([_scores(cells[a], cells[a + 1 :], residuals, variances) for a in range(len(cells) - 1)])
    if math.erfc(scores.max() / math.sqrt(2)) / 2 > FALSE_ALARMS / len(scores):
        return []
    best = np.argsort(-scores, kind="stable")[:most]
    return [(columns[firsts[index]], columns[seconds[index]]) for index in best if scores[index] > -np.inf]


def _cells(predictor: Predictor, column: Floats) -> Ints:
    """Return each value's cell (n,). Of levels, all but the commonest share one."""
    slots = quantile_slots(predictor._replace(cuts=None), thinned(column, 10_000), BANDS)
    found = slots.find(column)
    if predictor.levels is None:
        return np.where(found == slots.blank, BANDS + 1, np.where(found < slots.ordinary, found, BANDS))
    by_size: Ints = np.argsort(-np.bincount(found), kind="stable").argsort()
    return by_size.clip(max=CELLS - 1)[found]


def _scores(first: Ints, others: Ints, residuals: Floats, variances: Floats) -> Floats:
    """Test one feature's cells (n,) with each of the others' (k, n), and return the results as normal deviates."""
    shape = len(others), CELLS, CELLS
    joint = (others + CELLS * first + CELLS**2 * np.arange(len(others))[:, None]).ravel()
    sums, spreads = (
        np.bincount(joint, np.tile(it, len(others)), len(others) * CELLS**2).reshape(shape)
        for it in (residuals, variances)
    )

    def gain_and_freedom(summed_over: tuple[int, ...]) -> Floats:
        g, h = (it.sum(axis=summed_over, keepdims=True) for it in (sums, spreads))
        return np.array([(g**2 / (h + 1)).sum(axis=(1, 2)), (h / (h + 1)).sum(axis=(1, 2))])

    gain, freedom = gain_and_freedom(()) - gain_and_freedom((1,)) - gain_and_freedom((2,)) + gain_and_freedom((1, 2))
    is_table = ((spreads.sum(axis=1) > 0).sum(axis=1) > 1) & ((spreads.sum(axis=2) > 0).sum(axis=1) > 1)
    freedom = np.maximum(freedom, 1)
    # Wilson and Hilferty's cube root makes χ² nearly normal.
    deviates = (np.cbrt(gain / freedom) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
    return np.where(is_table, deviates, -np.inf)
