"""Predictions set against the truth, reduced to what every metric and curve needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.metrics.calibration import sigmoid
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.sample import Sample, effective_size, sums_by_code

Confusion = dict[str, dict[str, int]]
WeightedConfusion = dict[str, dict[str, float]]
_SMALLEST_PROBABILITY = 1e-15
# Past these log-odds, rounding starts to merge the probabilities of rows that differ.
_SATURATED = 20.0
_LARGEST_LOG_ODDS = 1e300
# Against the mean. A lighter row would vanish from the running totals, and leave shares of nothing.
_LEAST_WEIGHT = 1e-9


class Loss(NamedTuple):
    """The weighted means of the rows' losses, and of their squares."""

    mean: float
    mean_square: float


@dataclass(frozen=True)
class Tally:
    classes: tuple[str, ...]
    positive: int | None
    rows: int
    """Distinct rows, which may each be judged many times."""
    counts: Ints
    """(J, J) predictions, actual by predicted."""
    totals: Floats
    """(J, J) the sum of their weights. Without weights, the counts again."""
    squares: Floats
    """(J, J) the sum of their squared weights."""
    probabilities: dict[int, Ranking]
    """Each class against the rest; with two classes, only the positive one."""
    scores: Ranking | None = None
    """A two-class SVM's."""
    unrounded: Ranking | None = None
    """See `ranking_values`. None where these are the probabilities."""

    @classmethod
    def of(
        cls,
        classes: tuple[str, ...],
        positive: int | None,
        y: Ints,
        predictions: Predictions,
        weights: Floats | None = None,
    ) -> Self:
        """`weights` are (n,) sampling weights, in any unit."""
        size = len(classes)
        cells = y.astype(np.int64, copy=False) * size + predictions.labels
        counts = np.bincount(cells, minlength=size * size).reshape(size, size)
        totals = squares = counts.astype(np.float64)
        if weights is not None:
            weights = np.maximum(weights, _LEAST_WEIGHT * weights.mean())
            totals, squares = (sums_by_code(cells, w, size * size).reshape(size, size) for w in (weights, weights**2))
        ranked = range(size) if positive is None else [positive]
        probabilities = {j: Ranking.of(predictions.probabilities[:, j], y == j, weights) for j in ranked}
        tally = cls(classes, positive, len(y), counts, totals, squares, probabilities)
        if positive is None or (predictions.scores is None and not _have_rounded(predictions)):
            return tally
        order = Ranking.of(ranking_values(predictions, positive), y == positive, weights)
        return replace(tally, unrounded=order) if predictions.scores is None else replace(tally, scores=order)

    @classmethod
    def pool(cls, parts: Sequence[Self], rows: int) -> Self:
        first = parts[0]
        if len(parts) == 1:
            return first
        order = None
        if first.positive is not None and any(part.scores or part.unrounded for part in parts):
            order = Ranking.pool([part.ranking(first.positive) for part in parts])
        return replace(
            first,
            rows=rows,
            counts=np.sum([part.counts for part in parts], axis=0),
            totals=np.sum([part.totals for part in parts], axis=0),
            squares=np.sum([part.squares for part in parts], axis=0),
            probabilities={j: Ranking.pool([part.probabilities[j] for part in parts]) for j in first.probabilities},
            scores=order if first.scores else None,
            unrounded=None if first.scores else order,
        )

    @property
    def is_weighted(self) -> bool:
        return next(iter(self.probabilities.values())).positives.weights is not None

    @property
    def times_judged(self) -> float:
        return int(self.counts.sum()) / self.rows

    @property
    def mean_weight(self) -> float:
        return float(self.totals.sum() / self.counts.sum())

    @property
    def effective_rows(self) -> float:
        return self.effective_size(float(self.totals.sum()), float(self.squares.sum()))

    def effective_size(self, total: float, squares: float) -> float:
        """Kish's n for the distinct rows behind some of the predictions, given their Σ w and Σ w²."""
        return effective_size(total, squares) / self.times_judged

    def ranking(self, j: int) -> Ranking:
        """What orders the rows for class j."""
        return self.scores or self.unrounded or self.probabilities[j]

    def confusion(self) -> Confusion:
        return {
            actual: dict(zip(self.classes, row, strict=True))
            for actual, row in zip(self.classes, self.counts.tolist(), strict=True)
        }

    def weighted_confusion(self) -> WeightedConfusion | None:
        """With the weights scaled to mean 1. None if there are none."""
        rows = zip(self.classes, (self.totals / self.mean_weight).tolist(), strict=True)
        return {actual: dict(zip(self.classes, row, strict=True)) for actual, row in rows} if self.is_weighted else None

    @cached_property
    def brier(self) -> Loss:
        """Above two classes, `mean_square` leaves out the products of a row's errors in different classes."""
        errors = [(ranking.positives, 1 - ranking.positives.values) for ranking in self.probabilities.values()]
        errors += [(ranking.negatives, ranking.negatives.values) for ranking in self.probabilities.values()]
        return self._loss([(side, np.square(error)) for side, error in errors])

    @cached_property
    def log_loss(self) -> Loss:
        of_the_truth = [(ranking.positives, ranking.positives.values) for ranking in self.probabilities.values()]
        if self.positive is not None:
            negatives = self.probabilities[self.positive].negatives
            of_the_truth.append((negatives, 1 - negatives.values))
        return self._loss([(side, log_losses(probabilities)) for side, probabilities in of_the_truth])

    def at(self, threshold: float) -> Self:
        """The same two-class predictions, labelled by `probability > threshold`."""
        ((positive, ranking),) = self.probabilities.items()
        counts, totals, squares = self.counts.copy(), self.totals.copy(), self.squares.copy()
        for actual, side in ((positive, ranking.positives), (1 - positive, ranking.negatives)):
            for label, bounds in ((positive, (threshold, np.inf)), (1 - positive, (-np.inf, threshold))):
                cell, rows = (actual, label), side.between(*bounds)
                counts[cell], totals[cell], squares[cell] = len(rows), rows.total, rows.squares
        return replace(self, counts=counts, totals=totals, squares=squares)

    def _loss(self, losses: Sequence[tuple[Sample, Floats]]) -> Loss:
        total = float(self.totals.sum())
        return Loss(
            sum(side.weighted_sum(loss) for side, loss in losses) / total,
            sum(side.weighted_sum(loss, loss) for side, loss in losses) / total,
        )


def ranking_values(predictions: Predictions, j: int) -> Floats:
    """(n,) values that order the rows for class j: an SVM's scores, else the probabilities.

    Where some probabilities have rounded, they are worked out again from the log-odds. The most extreme give way to the
    log-odds themselves, which lie on the same side of [0, 1]. So the values of different refits can still be pooled.
    """
    if predictions.scores is not None:
        return predictions.scores
    if predictions.log_odds is None or not _have_rounded(predictions):
        return predictions.probabilities[:, j]
    log_odds = np.clip(predictions.log_odds if j else -predictions.log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    return np.where(np.abs(log_odds) > _SATURATED, log_odds, sigmoid(log_odds))


def log_losses(of_the_truth: Floats) -> Floats:
    losses: Floats = -np.log(np.maximum(of_the_truth, _SMALLEST_PROBABILITY))
    return losses


def _have_rounded(predictions: Predictions) -> bool:
    """The extreme rows show it. Calibration may have moved a rounded probability away from 0 and 1 again."""
    log_odds = predictions.log_odds
    if log_odds is None or not len(log_odds):
        return False
    return any(
        abs(log_odds[row]) > _SATURATED
        or not math.isclose(1 / (1 + math.exp(-log_odds[row])), predictions.probabilities[row, 1], abs_tol=1e-15)
        for row in (log_odds.argmin(), log_odds.argmax())
    )
