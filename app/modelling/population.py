"""What a stored model remembers of its training rows, so that it can explain and detect drift without them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from app.arrays import Floats

MOST_BACKGROUND_ROWS = 32
_DECILES = np.arange(1, 10) / 10
_LEAST_SHARE = 1e-4


class Distribution(BaseModel, frozen=True, allow_inf_nan=False):
    """The share of rows in each bin. Bins are closed on the right, and there is one more than there are edges."""

    edges: list[float]
    shares: list[float]
    missing: float = 0
    """The share with no value, which `shares` leaves out."""

    @classmethod
    def of(cls, column: Floats, levels: Sequence[str] | None = None, missing: float = 0) -> Self:
        """By deciles, or by level if the column (n,) indexes `levels`. Its values share what `missing` leaves."""
        values = np.sort(column[~np.isnan(column)])
        if levels is None:
            edges, repeats = np.unique(np.quantile(values, _DECILES), return_counts=True)
            # A value that spans several deciles gets its own bin; else a column of nearly all ones would have one bin.
            edges = np.union1d(edges, np.nextafter(edges[repeats > 1], -np.inf))
        else:
            edges = np.arange(len(levels) - 1, dtype=np.float64)
        counts = np.diff(values.searchsorted(edges, "right"), prepend=0, append=len(values))
        return cls(edges=edges.tolist(), shares=(counts / len(values) * (1 - missing)).tolist(), missing=missing)

    def stability_index(self, values: Floats, missing: int = 0, new: int = 0) -> float:
        """The PSI of these values, together with counts of missing values and of new levels."""
        counts = np.bincount(np.searchsorted(self.edges, values), minlength=len(self.shares))
        actual = np.maximum(np.append(counts, [missing, new]) / (len(values) + missing + new), _LEAST_SHARE)
        expected = np.maximum([*self.shares, self.missing, 0], _LEAST_SHARE)
        return float((actual - expected) @ np.log(actual / expected))


class Population(BaseModel, frozen=True, allow_inf_nan=False):
    term_means: list[float]
    """The mean of each column of the design matrix."""
    background: list[list[float]]
    """Averages of groups of similar rows, one value per feature."""
    background_weights: list[float]
    features: list[Distribution]
    probabilities: list[Distribution]
    """Of each class."""

    def describes(self, features: int, terms: int, classes: int) -> bool:
        return (
            (len(self.features), len(self.term_means), len(self.probabilities)) == (features, terms, classes)
            and 0 < len(self.background) == len(self.background_weights) <= MOST_BACKGROUND_ROWS
            and all(len(row) == features for row in self.background)
            and all(len(bins.shares) == len(bins.edges) + 1 for bins in (*self.features, *self.probabilities))
        )


def steady(probabilities: Floats) -> Floats:
    """Rounded, so that equal rows share a bin even where a matrix product differs in its last bits."""
    return probabilities.astype(np.float32).astype(np.float64)
