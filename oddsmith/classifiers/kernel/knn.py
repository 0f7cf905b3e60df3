"""K nearest neighbours, with every row tied at the k-th distance counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import dist, inf
from operator import mul
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Classifier, Fit, Guide, overflow
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted, RowScore, Scores, Summary
from oddsmith.classifiers.numerics.arithmetic import FAR, block_rows, in_blocks, middle, pull_in, slices
from oddsmith.classifiers.parameters import Count
from oddsmith.errors import InvalidError

TIE = (1 + 1e-9) ** 2  # on squared distances
FEW_CELLS = 1000
SLACK = 1e-8  # covers a tie and the rounding of the matrix product, relative to the squared lengths in it


@dataclass(frozen=True, eq=False)
class FittedKnn(Fitted):
    """The distinct training rows, and how often each occurs in each class."""

    form = "knn"
    counts_votes = True
    k: int
    points: Annotated[Floats, "points columns"]
    counts: Annotated[Ints, "points classes"]

    def is_sound(self) -> bool:
        counted = self.counts.min() >= 0 and self.counts.max() < 2**31 and self._copies.min() > 0
        return bool(counted and 1 <= self.k <= self._copies.sum() and np.abs(self._search[:-1]).max() <= FAR)

    @cached_property
    def _copies(self) -> Ints:
        copies: Ints = self.counts.sum(axis=1)
        return copies

    @cached_property
    def _centre(self) -> Floats:
        return middle(self.points)

    @cached_property
    def _unit(self) -> float:
        """A power of two near the data's spread: dividing by it is exact, and keeps squares in range."""
        spread = middle(np.abs(self.points - self._centre).max(axis=1))
        return float(np.ldexp(0.5, np.frexp(spread)[1]))

    @cached_property
    def _search(self) -> Floats:
        """(p + 1, points), such that [z, 1] @ it is the squared distance less ‖z‖²."""
        z = (self.points - self._centre) / self._unit
        return np.ascontiguousarray(np.vstack([-2 * z.T, np.einsum("np,np->n", z, z)]))

    def score(self, x: Floats) -> Scores:
        return Scores(in_blocks(self._shares, x, len(self.points)))

    def score_one(self, row: Sequence[float]) -> RowScore | None:
        """Count the votes in plain floats, except for a far outlier or among many candidates."""
        z = [(value - centre) / self._unit for value, centre in zip(row, self._centre.tolist(), strict=True)]
        if not (square := sum(map(mul, z, z))) <= FAR:
            return super().score_one(row)
        rough, (k, groups) = np.dot([*z, 1], self._search), self._grouping
        minima = np.minimum.reduce(rough[: len(rough) - len(rough) % groups].reshape(-1, groups))
        minima.partition(k - 1)
        bound = minima.item(k - 1)
        (point,) = (rough <= bound + SLACK * (abs(bound) + square)).nonzero()
        if len(point) * (len(row) + 10) > FEW_CELLS:
            return super().score_one(row)
        distances = [dist(row, near) for near in self.points.take(point, axis=0).tolist()]
        voters, seen, reach = [], 0, inf
        for distance, counts in sorted(zip(distances, self.counts.take(point, axis=0).tolist(), strict=True)):
            if distance > reach:
                break
            voters.append(counts)
            if (seen := seen + sum(counts)) >= self.k:
                reach = min(reach, TIE**0.5 * distance)
        return RowScore([sum(votes) / seen for votes in zip(*voters, strict=True)])

    @cached_property
    def _grouping(self) -> tuple[int, int]:
        """k, and a number of groups. The k-th least of their minima is no less than the k-th least of all points."""
        k = min(self.k, len(self.points))
        return k, min(len(self.points), max(512, 8 * k))

    def _shares(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            z = (x - self._centre) / self._unit
            if (near := pull_in(z)) is not z:
                x = np.where(near == z, x, near * self._unit + self._centre)
            row, point = self._candidates(near)
            distances = self._exact_distances(x, row, point)
        order = np.lexsort((distances, row))
        point, distances = point[order], distances[order]
        starts = row.searchsorted(np.arange(len(x)))
        copies = self._copies[point]
        seen = copies.cumsum()
        kth = distances[seen.searchsorted((seen - copies)[starts] + self.k)]
        votes = np.add.reduceat(self.counts[point] * (distances <= TIE * kth[row])[:, None], starts)
        shares: Floats = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def _candidates(self, z: Floats) -> tuple[Ints, Ints]:
        """Pairs of row (rising) and point that include all neighbours, found from quick but rounded distances."""
        rough = np.concatenate([z, np.ones((len(z), 1))], axis=1) @ self._search
        points, (k, groups) = len(self.points), self._grouping
        minima = rough[:, : points - points % groups].reshape(len(z), points // groups, groups).min(axis=1)
        minima.partition(k - 1, axis=1)
        bound = minima[:, k - 1]
        bound += SLACK * (np.abs(bound) + np.einsum("np,np->n", z, z))
        return np.divmod(np.flatnonzero(rough <= bound[:, None]), points)

    def _exact_distances(self, x: Floats, row: Ints, point: Ints) -> Floats:
        squares = np.empty(len(row))
        for block in slices(len(row), block_rows(x.shape[1])):
            gaps = (x[row[block]] - self.points[point[block]]) / self._unit
            squares[block] = np.einsum("np,np->n", gaps, gaps)
        return squares

    @property
    def cost_per_row(self) -> int:
        return self.points.size + 4 * len(self.points) + 100 * self.k

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        return {
            "k": self.k,
            "class_rows": dict(zip(classes, self.counts.sum(axis=0).tolist(), strict=True)),
            "distinct_rows": len(self.points),
        }


class Knn(Classifier, frozen=True):
    """Class shares among the k nearest training rows, by Euclidean distance."""

    guide = Guide(
        title="K nearest neighbours",
        choose_when="The boundary is irregular, there are many rows and few columns, and coarse probabilities will do.",
        cost="Nothing to fit, but each prediction visits every training row, so judging it is quadratic in rows.",
        carries_training_rows=True,
        max_rows=250_000,
    )
    forms = (FittedKnn,)
    type: Literal["knn"] = Field(default="knn", description="K nearest neighbours.")
    k: Count = Field(default=5, description="How many neighbours vote. Rows tied with the k-th all count.")

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        if self.k > (rows := sum(class_counts.values())):
            raise InvalidError(
                "k_too_large",
                f"k is {self.k}, but there are only {rows} rows to train on. Choose a k of at most {rows}.",
            )

    def _fit(self, design: Design) -> Fit:
        # Merging repeats keeps ties cheap: a table of dummies has thousands of rows at each distance.
        x, classes = np.ascontiguousarray(design.x), len(design.classes)
        as_bytes = x.view(np.dtype((np.void, x.itemsize * x.shape[1]))).ravel()
        _, first, point = np.unique(as_bytes, return_index=True, return_inverse=True)
        counts = np.bincount(point * classes + design.y, minlength=len(first) * classes).reshape(-1, classes)
        fitted = FittedKnn(self.k, x[first], counts)
        if not fitted.is_sound():
            raise overflow()
        return Fit(fitted, self, [])
