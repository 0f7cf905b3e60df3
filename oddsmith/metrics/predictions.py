"""A model's answers for some rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask


class Predictions(NamedTuple):
    labels: Ints
    """(n,) indices into the model's classes."""
    probabilities: Floats
    """(n, classes)"""
    scores: Floats | None
    """(n,) for a two-class SVM, rising with the positive class."""
    points: Ints | None = None
    """(n,) for a scorecard."""
    log_odds: Floats | None = None
    """(n,) of the second of two classes against the first, from `Model.predict_ranked`.

    They keep the order of rows whose probabilities round to 0 or 1.
    """

    @staticmethod
    def by_threshold(probabilities: Floats, positive: int | None, threshold: float | None) -> "Predictions":
        return Predictions(label_by_threshold(probabilities, positive, threshold), probabilities, None)

    @staticmethod
    def join(parts: Sequence["Predictions"]) -> "Predictions":
        fields: list[Any] = [
            None if any(array is None for array in arrays) else np.concatenate(arrays)
            for arrays in zip(*parts, strict=True)
        ]
        return Predictions(*fields)

    def take(self, rows: Ints) -> "Predictions":
        fields: list[Any] = [None if array is None else array.take(rows, axis=0) for array in self]
        return Predictions(*fields)

    def overflowed(self) -> Mask:
        """The rows that have no answer, as their numbers are too large for the model's arithmetic."""
        finite: Mask = np.isfinite(self.probabilities.sum(axis=1))
        return ~(finite if self.scores is None else finite & np.isfinite(self.scores))


def label_by_threshold(probabilities: Floats, positive: int | None, threshold: float | None) -> Ints:
    """Positive exactly when its probability is above the threshold; above two classes, the likeliest."""
    if positive is None or threshold is None:
        likeliest: Ints = probabilities.argmax(axis=1)
        return likeliest
    if len(probabilities) == 1:  # NumPy would take longer over this than over the probability.
        return np.array([positive if probabilities.item(positive) > threshold else 1 - positive])
    return (probabilities[:, 1] > threshold if positive else probabilities[:, 0] <= threshold).astype(np.int64)
