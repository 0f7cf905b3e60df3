"""How well a probability or a score puts one class above the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.metrics.sample import Sample, covariance_of_means


class Areas(NamedTuple):
    auc: float
    ks: float
    average_precision: float


@dataclass(frozen=True)
class Ranking:
    """The values given to the positive rows and to the negative rows. Every curve and area is a binary search away."""

    positives: Sample
    negatives: Sample

    @classmethod
    def of(cls, values: Floats, is_positive: Mask, weights: Floats | None = None) -> Self:
        sides = is_positive, ~is_positive
        return cls(*(Sample.of(values[rows], None if weights is None else weights[rows]) for rows in sides))

    @classmethod
    def pool(cls, parts: Sequence["Ranking"]) -> Self:
        return cls(Sample.pool([part.positives for part in parts]), Sample.pool([part.negatives for part in parts]))

    def __len__(self) -> int:
        return len(self.positives) + len(self.negatives)

    @property
    def has_both(self) -> bool:
        return len(self.positives) > 0 and len(self.negatives) > 0

    @property
    def total(self) -> float:
        return self.positives.total + self.negatives.total

    @property
    def squares(self) -> float:
        return self.positives.squares + self.negatives.squares

    @property
    def positive_share(self) -> float:
        return self.positives.total / self.total

    @property
    def mean(self) -> float:
        return sum(side.weighted_sum(side.values) for side in (self.positives, self.negatives)) / self.total

    def levels(self) -> Floats:
        """The distinct values, rising."""
        return np.unique(np.concatenate([self.positives.values, self.negatives.values]))

    def between(self, low: float, high: float) -> Self:
        """The rows with low < value ≤ high."""
        return type(self)(self.positives.between(low, high), self.negatives.between(low, high))

    def rows_above(self, thresholds: ArrayLike) -> tuple[Ints, Ints]:
        """The true and the false positives of the rule `value > threshold`, for each threshold."""
        true, false = (len(side) - side.rows_up_to(thresholds) for side in (self.positives, self.negatives))
        return true, false

    def above(self, thresholds: ArrayLike) -> tuple[Floats, Floats]:
        """The weights of `rows_above`."""
        true, false = (
            side.total - side.weight_of_first(side.rows_up_to(thresholds)) for side in (self.positives, self.negatives)
        )
        return true, false

    def called_with_each_positive(self) -> tuple[Floats, Floats]:
        """The weights of the true and the false positives when each positive row is the lowest one called."""
        positives, negatives = self.positives, self.negatives
        return (
            positives.total - positives.weight_of_first(positives.values.searchsorted(positives.values, "left")),
            negatives.total - negatives.weight_of_first(self._beaten[0]),
        )

    def areas(self) -> Areas:
        """All three change only at a positive row. They need rows on both sides."""
        positives, negatives = self.positives, self.negatives
        true, false = self.called_with_each_positive()
        beaten = sum(positives.weighted_sum(negatives.weight_of_first(rows)) for rows in self._beaten)
        return Areas(
            auc=min(beaten / (2 * positives.total * negatives.total), 1.0),
            ks=float((true / positives.total - false / negatives.total).max()),
            average_precision=min(positives.weighted_sum(true / (true + false)) / positives.total, 1.0),
        )

    def placements(self) -> tuple[Floats, Floats]:
        """DeLong's components, for the sorted positives and the sorted negatives.

        Each is the share of the other class that the row is rightly ordered against. Ties count half.
        """
        positives, negatives = self.positives, self.negatives
        beaten, beaten_or_tied = map(negatives.weight_of_first, self._beaten)
        weights = None if positives.weights is None else np.tile(positives.weights, 2)
        passed = np.bincount(np.concatenate(self._beaten), weights, len(negatives) + 1)[:-1].cumsum()
        return (beaten + beaten_or_tied) / (2 * negatives.total), 1 - passed / (2 * positives.total)

    def auc_variance(self) -> float | None:
        """DeLong's, which needs two rows on each side."""
        if min(len(self.positives), len(self.negatives)) < 2:
            return None
        sides = zip(self.placements(), (self.positives, self.negatives), strict=True)
        return sum(covariance_of_means(placements[None], side.weights).item() for placements, side in sides)

    @cached_property
    def _beaten(self) -> tuple[Ints, Ints]:
        """For each positive row, the negative rows below it, and those below or level with it."""
        positives, negatives = self.positives.values, self.negatives.values
        below = negatives.searchsorted(positives, "left")
        is_tied = len(negatives) > 0 and (negatives.take(below, mode="clip") == positives).any()
        return below, negatives.searchsorted(positives, "right") if is_tied else below
