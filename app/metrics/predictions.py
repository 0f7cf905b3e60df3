"""A model's answers for some rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints, Mask


class Predictions(NamedTuple):
    labels: Ints
    """(n,) indices into the model's classes."""
    probabilities: Floats
    """(n, classes)"""
    scores: Floats | None
    """(n,) for a two-class SVM, rising with the positive class."""

    @staticmethod
    def by_threshold(probabilities: Floats, positive: int | None, threshold: float | None) -> "Predictions":
        """Positive exactly when its probability is above the threshold; above two classes, the likeliest."""
        if positive is None or threshold is None:
            return Predictions(probabilities.argmax(axis=1), probabilities, None)
        is_second = probabilities[:, 1] > threshold if positive else probabilities[:, 0] <= threshold
        return Predictions(is_second.astype(np.int64), probabilities, None)

    @staticmethod
    def join(parts: Sequence["Predictions"]) -> "Predictions":
        labels, probabilities, scores = zip(*parts, strict=True)
        joined_scores = None if scores[0] is None else np.concatenate(scores)
        return Predictions(np.concatenate(labels), np.concatenate(probabilities), joined_scores)

    def overflowed(self) -> Mask:
        """The rows that have no answer, as their numbers are too large for the model's arithmetic."""
        finite: Mask = np.isfinite(self.probabilities.sum(axis=1))
        return ~(finite if self.scores is None else finite & np.isfinite(self.scores))
