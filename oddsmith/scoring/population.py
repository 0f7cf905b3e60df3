"""What a stored model remembers of its training rows, so that it can explain and detect drift without them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.transforms.chain import Chain
from oddsmith.scoring.transforms.steps.pool import Pool

MOST_BACKGROUND_ROWS = 32
_DECILES = np.arange(1, 10) / 10
_EVERY_SECOND_PERCENTILE = np.linspace(0, 1, 51)


class Distribution(BaseModel, frozen=True, allow_inf_nan=False):
    """The share of rows in each bin. Bins are closed on the right, and there is one more than there are edges."""

    edges: list[float]
    shares: list[float]
    missing: float = 0
    """The share with no value, which `shares` leaves out."""
    percentiles: list[float] = []
    """Of a numeric feature's ordinary values: every second one, from 0 to 100. Format 1 has none."""

    @classmethod
    def of(
        cls,
        column: Floats,
        levels: Sequence[str] | None = None,
        missing: float = 0,
        special: Sequence[float] = (),
        weights: Floats | None = None,
    ) -> Self:
        """A column's (n,) shares by decile, or by level if it indexes `levels`. They add up to 1 − `missing`."""
        is_known, percentiles = ~np.isnan(column), []
        if weights is None:
            values = np.sort(column[is_known])
        else:
            order = np.argsort(column)[: is_known.sum()]
            values, weights = column[order], weights[order]
        if levels is None:
            deciles, spread = np.split(_ordinary_quantiles(values, special, weights), [len(_DECILES)])
            edges, repeats = np.unique(deciles, return_counts=True)
            # A value that spans several deciles gets its own bin; else a column of nearly all ones would have one bin.
            alone = np.append(edges[repeats > 1], special)
            edges, percentiles = np.unique([*edges, *alone, *np.nextafter(alone, -np.inf)]), spread.tolist()
        else:
            edges = np.arange(len(levels) - 1, dtype=np.float64)
        ends = np.append(values.searchsorted(edges, "right"), len(values))
        totals = np.diff(ends if weights is None else np.append(0, weights.cumsum())[ends], prepend=0)
        shares = totals / (totals.sum() or 1) * (1 - missing)
        return cls(edges=edges.tolist(), shares=shares.tolist(), missing=missing, percentiles=percentiles)

    def share_of(self, value: float) -> float:
        """The share of the bin that holds a value."""
        return self.shares[int(np.searchsorted(self.edges, value))]


class Population(BaseModel, frozen=True, allow_inf_nan=False):
    term_means: list[float]
    """The mean of each column of the design matrix."""
    background: list[list[float]]
    """Averages of groups of similar rows, one value per feature."""
    background_weights: list[float]
    features: list[Distribution]
    probabilities: list[Distribution]
    """Of each class, before any calibration."""
    positive_share: float | None = Field(default=None, ge=0, le=1)
    """Weighted, with two classes. Format 1 has none."""
    is_weighted: bool = False
    """Whether the distributions are of sampling weights. Before format 3 they never are."""

    def describes(self, features: int, terms: int, classes: int) -> bool:
        return (
            (len(self.features), len(self.term_means), len(self.probabilities)) == (features, terms, classes)
            and 0 < len(self.background) == len(self.background_weights) <= MOST_BACKGROUND_ROWS
            and all(len(row) == features for row in self.background)
            and all(len(bins.shares) == len(bins.edges) + 1 for bins in (*self.features, *self.probabilities))
        )


def _ordinary_quantiles(values: Floats, special: Sequence[float], weights: Floats | None) -> Floats:
    """The deciles, and then every second percentile. All are 0 for a column of only special values."""
    shares, ordinary = (
        np.append(_DECILES, _EVERY_SECOND_PERCENTILE),
        ~np.isin(values, special) if special else slice(None),
    )
    if not len(values := values[ordinary]):
        return np.zeros_like(shares)
    if weights is None:
        return np.quantile(values, shares)
    return np.quantile(values, shares, weights=weights[ordinary], method="inverted_cdf")


def round_for_binning(probabilities: Floats) -> Floats:
    """In single precision, equal rows share a bin even where a matrix product differs in its last bits."""
    return probabilities.astype(np.float32).astype(np.float64)


def as_binned(feature: Feature, chain: Chain, values: Floats) -> tuple[Floats, Sequence[str] | None]:
    """A feature's values (n,) and levels as its distribution counts them: with rare levels pooled, if they are."""
    pool = next((step for step in chain.steps if isinstance(step, Pool)), None)
    return (pool.apply(values), pool.levels_after(feature.levels)) if pool else (values, feature.levels)
