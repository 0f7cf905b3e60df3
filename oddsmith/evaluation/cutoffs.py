"""The thresholds that divide some predictions, and what each one does."""

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Floats
from oddsmith.evaluation.curve_points import ThresholdPoint, WeightedOutcomes
from oddsmith.metrics.figures import share
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.tally import Tally

_ROUNDING = 1e-12


def cuts(probabilities: Ranking) -> Floats:
    """One threshold in [0, 1] for each table that a threshold can give, falling.

    Each lies midway between two predictions, so rounding in the last digit of a probability changes no label.
    """
    levels = probabilities.levels()
    lower, upper = np.concatenate([[0.0], levels]), np.concatenate([levels, [1.0]])
    middle = (lower + upper) / 2
    return np.where(middle < upper, middle, lower)[int(levels[0] == 0) :][::-1]


def approving(probabilities: Ranking, rates: ArrayLike) -> Floats:
    """For each rate, the threshold that leaves uncalled the fewest rows that make up that share."""
    thresholds = cuts(probabilities)[::-1]
    approved = 1 - np.add(*probabilities.above(thresholds)) / probabilities.total
    found: Floats = thresholds[approved.searchsorted(np.maximum(np.subtract(rates, _ROUNDING), _ROUNDING))]
    return found


def at_thresholds(tally: Tally, j: int, thresholds: Floats) -> list[ThresholdPoint]:
    ranking = tally.probabilities[j]
    positives, negatives = ranking.positives, ranking.negatives

    def point(threshold: float, true_rows: int, false_rows: int, true: float, false: float) -> ThresholdPoint:
        missed, cleared = positives.total - true, negatives.total - false
        weights = zip(WeightedOutcomes.model_fields, (true, missed, false, cleared), strict=True)
        return ThresholdPoint(
            threshold=threshold,
            error=(missed + false) / ranking.total,
            sensitivity=true / positives.total,
            specificity=cleared / negatives.total,
            precision=share(true, true + false),
            true_positives=true_rows,
            false_negatives=len(positives) - true_rows,
            false_positives=false_rows,
            true_negatives=len(negatives) - false_rows,
            approval_rate=(missed + cleared) / ranking.total,
            approved_positive_rate=share(missed, missed + cleared),
            weighted=WeightedOutcomes(**{name: weight / tally.mean_weight for name, weight in weights})
            if tally.is_weighted
            else None,
        )

    columns = (thresholds, *ranking.rows_above(thresholds), *ranking.above(thresholds))
    return list(map(point, *(column.tolist() for column in columns)))
