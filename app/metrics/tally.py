"""Predictions set against the truth, reduced to what every metric and curve needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from app.arrays import Ints
from app.metrics.predictions import Predictions
from app.metrics.ranking import Ranking

Confusion = dict[str, dict[str, int]]
_SCORES = "scores"


@dataclass(frozen=True)
class Tally:
    """`counts` is (J, J), actual by predicted. `rows` counts distinct rows, which may each be judged many times.

    `probabilities` ranks each class against the rest; with two classes, only the positive one.
    """

    classes: tuple[str, ...]
    positive: int | None
    rows: int
    counts: Ints
    probabilities: dict[int, Ranking]
    scores: Ranking | None

    @classmethod
    def of(cls, classes: tuple[str, ...], positive: int | None, y: Ints, predictions: Predictions) -> Self:
        size = len(classes)
        counts = np.bincount(y.astype(np.int64) * size + predictions.labels, minlength=size * size).reshape(size, size)
        ranked = range(size) if positive is None else [positive]
        probabilities = {j: Ranking.of(predictions.probabilities[:, j], y == j) for j in ranked}
        scores = None if predictions.scores is None else Ranking.of(predictions.scores, y == positive)
        return cls(classes, positive, len(y), counts, probabilities, scores)

    @classmethod
    def pool(cls, parts: Sequence[Self], rows: int) -> Self:
        first = parts[0]
        if len(parts) == 1:
            return first
        return replace(
            first,
            rows=rows,
            counts=np.sum([part.counts for part in parts], axis=0),
            probabilities={j: Ranking.pool([part.probabilities[j] for part in parts]) for j in first.probabilities},
            scores=Ranking.pool(scores) if (scores := [part.scores for part in parts if part.scores]) else None,
        )

    @property
    def times_judged(self) -> float:
        return int(self.counts.sum()) / self.rows

    def ranking(self, j: int) -> Ranking:
        """What orders the rows for class j: an SVM's score, else the probability."""
        return self.scores or self.probabilities[j]

    def confusion(self) -> Confusion:
        return {
            actual: dict(zip(self.classes, row, strict=True))
            for actual, row in zip(self.classes, self.counts.tolist(), strict=True)
        }

    def at(self, threshold: float) -> Self:
        """The same two-class predictions, labelled by `probability > threshold`."""
        ((positive, ranking),) = self.probabilities.items()
        true_positives, false_positives = ranking.above(threshold)
        counts = np.empty_like(self.counts)
        counts[positive, positive], counts[1 - positive, positive] = true_positives, false_positives
        counts[:, 1 - positive] = self.counts.sum(axis=1) - counts[:, positive]
        return replace(self, counts=counts)

    def save(self, path: Path) -> None:
        rankings = {str(j): ranking for j, ranking in self.probabilities.items()}
        if self.scores:
            rankings[_SCORES] = self.scores
        arrays = {"rows": np.array(self.rows), "counts": self.counts}
        for name, ranking in rankings.items():
            arrays |= {f"{name}.positives": ranking.positives, f"{name}.negatives": ranking.negatives}
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path, classes: Sequence[str]) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            names = [key.removesuffix(".positives") for key in arrays if key.endswith(".positives")]
            rankings = {name: Ranking(arrays[f"{name}.positives"], arrays[f"{name}.negatives"]) for name in names}
            scores = rankings.pop(_SCORES, None)
            probabilities = {int(name): ranking for name, ranking in rankings.items()}
            positive = next(iter(probabilities)) if len(classes) == 2 else None
            return cls(tuple(classes), positive, int(arrays["rows"]), arrays["counts"], probabilities, scores)
