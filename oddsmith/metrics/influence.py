"""Each row's influence on a metric, from which the variance of a paired difference follows (the delta method).

A row's influence is the metric's derivative in that row's weight, times the total weight. The metric then varies from
sample to sample as the weighted mean of the influences does. A constant may be added to all that are averaged together.
"""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.tally import log_losses, ranking_values

WITHIN_CLASSES = {"auc", "gini", "ks", "sensitivity", "specificity", "balanced_accuracy"}
"""The metrics that do not depend on the classes' shares, so that each class is a sample of its own."""


def influence(metric: str, y: Ints, predictions: Predictions, positive: int | None, weights: Floats | None) -> Floats:
    """(n,) for a metric that is defined on these rows."""
    probabilities, w = predictions.probabilities, np.ones(len(y)) if weights is None else weights
    every_class = range(probabilities.shape[1])
    classes = every_class if positive is None or metric == "balanced_accuracy" else [positive]
    if metric in ("error", "accuracy"):
        return np.where(predictions.labels == y, metric == "accuracy", metric == "error").astype(np.float64)
    if metric == "log_loss":
        return log_losses(probabilities[np.arange(len(y)), y])
    if metric == "brier":
        by_class = [np.square(probabilities[:, j] - (y == j)) * len(classes) for j in classes]
    elif metric in _OF_LABELS:
        by_class = [_of_ratio(*_OF_LABELS[metric](y == j, predictions.labels == j), w) for j in classes]
    else:
        by_class = [_OF_RANKS[metric](ranking_values(predictions, j), y == j, weights) for j in classes]
    mean: Floats = np.mean(by_class, axis=0)
    return mean


def _of_ratio(top: Mask | Ints, bottom: Mask | Ints, w: Floats) -> Floats:
    """For Σ w·top / Σ w·bottom."""
    whole = float(w @ bottom)
    influences: Floats = (top - float(w @ top) / whole * bottom) * float(w.sum()) / whole
    return influences


def _of_auc(values: Floats, actual: Mask, weights: Floats | None) -> Floats:
    ranking = Ranking.of(values, actual, weights)
    auc, influences = ranking.areas().auc, np.empty(len(values))
    sides = zip((actual, ~actual), (ranking.positives, ranking.negatives), ranking.placements(), strict=True)
    for rows, side, placements in sides:
        influences[np.flatnonzero(rows)[values[rows].argsort()]] = (placements - auc) * ranking.total / side.total
    return influences


def _of_ks(values: Floats, actual: Mask, weights: Floats | None) -> Floats:
    """Each row's influence on KS: that on the two rates at the best cut, which to first order does not move."""
    ranking = Ranking.of(values, actual, weights)
    true, false = ranking.called_with_each_positive()
    best = (true / ranking.positives.total - false / ranking.negatives.total).argmax()
    called = values >= ranking.positives.values[best]
    w = np.ones(len(values)) if weights is None else weights
    return _of_ratio(called & actual, actual, w) - _of_ratio(called & ~actual, ~actual, w)


def _of_average_precision(values: Floats, actual: Mask, weights: Floats | None) -> Floats:
    """A row moves the precision at every positive that is not above it; a positive also adds its own to the mean."""
    ranking = Ranking.of(values, actual, weights)
    positives = ranking.positives
    true, false = ranking.called_with_each_positive()
    precision = true / (true + false)
    pull = np.diff(positives.weight_of_first(np.arange(len(positives) + 1))) / (true + false)
    reached = positives.rows_up_to(values)
    raised, lowered = (
        np.cumulative_sum(pull * change, include_initial=True)[reached] for change in (1 - precision, precision)
    )
    own = precision[reached - 1] - ranking.areas().average_precision
    return np.where(actual, own + raised, -lowered) / ranking.positive_share


_OF_LABELS: dict[str, Callable[[Mask, Mask], tuple[Mask | Ints, Mask | Ints]]] = {
    "sensitivity": lambda actual, called: (actual & called, actual),
    "balanced_accuracy": lambda actual, called: (actual & called, actual),
    "specificity": lambda actual, called: (~actual & ~called, ~actual),
    "precision": lambda actual, called: (actual & called, called),
    "f1": lambda actual, called: (2 * (actual & called).astype(np.int64), actual.astype(np.int64) + called),
}
_OF_RANKS: dict[str, Callable[[Floats, Mask, Floats | None], Floats]] = {
    "auc": _of_auc,
    "gini": lambda values, actual, weights: 2 * _of_auc(values, actual, weights),
    "ks": _of_ks,
    "average_precision": _of_average_precision,
}
