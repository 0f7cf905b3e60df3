"""Sorted values with optional sampling weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Floats, Ints


@dataclass(frozen=True)
class Sample:
    """`values` (n,) are rising, and `weights` are in their order. Without weights, every row weighs 1."""

    values: Floats
    weights: Floats | None = None

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> Self:
        """Takes `values` over, and may sort them in place."""
        if weights is None:
            values.sort()  # Several times faster than finding the order.
            return cls(values)
        order = values.argsort()
        return cls(values[order], weights[order])

    @classmethod
    def pool(cls, parts: Sequence["Sample"]) -> Self:
        weights = [part.weights for part in parts if part.weights is not None]
        return cls.of(np.concatenate([part.values for part in parts]), np.concatenate(weights) if weights else None)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def total(self) -> float:
        """Σ w"""
        return len(self) if self.weights is None else float(self._running_weight[-1])

    @property
    def squares(self) -> float:
        """Σ w²"""
        return len(self) if self.weights is None else float(self.weights @ self.weights)

    def weighted_sum(self, x: Floats, times: Floats | None = None) -> float:
        """Σ w·x, or Σ w·x·times, for (n,) amounts in the rows' order."""
        if times is None:
            return float(x.sum() if self.weights is None else self.weights @ x)
        return float(x @ (times if self.weights is None else self.weights * times))

    def rows_up_to(self, bounds: ArrayLike) -> Ints:
        return self.values.searchsorted(np.asarray(bounds, dtype=np.float64), "right")

    def weight_of_first(self, rows: Ints) -> Floats:
        return rows.astype(np.float64) if self.weights is None else self._running_weight[rows]

    def between(self, low: float, high: float) -> Self:
        """The rows with low < value ≤ high."""
        rows = slice(*self.rows_up_to([low, high]))
        return type(self)(self.values[rows], None if self.weights is None else self.weights[rows])

    @cached_property
    def _running_weight(self) -> Floats:
        return np.cumulative_sum(np.ones(len(self)) if self.weights is None else self.weights, include_initial=True)


def sums_by_code(codes: Ints, amounts: Floats, size: int = 0) -> Floats:
    """The sum of the (n,) amounts for each code from 0."""
    return np.bincount(codes, amounts, size).astype(np.float64, copy=False)


def effective_size(total: float, squares: float) -> float:
    """Kish's (Σ w)² / Σ w²: the number of unweighted rows that would be as informative."""
    return total / squares * total if squares else 0.0


def covariance_of_means(amounts: Floats, weights: Floats | None) -> Floats:
    """(k, k) for the weighted means of (k, n) amounts: their covariance over Kish's n. It needs n ≥ 2."""
    size = amounts.shape[1] if weights is None else effective_size(weights.sum(), np.square(weights).sum())
    return np.atleast_2d(np.cov(amounts, aweights=weights)) / size
