"""Testing whether a working model errs within cells: the bands of a ratio, or the table of two features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.numerics.arithmetic import sigmoid
from oddsmith.scoring.inputs.features import Feature
from oddsmith.training.building.working_model import (
    MAX_MOVE,
    RIDGE,
    WorkingModel,
    log_loss,
    quantities,
    sample_by_class,
)

SCAN_CELLS = 2 * 10**8  # rows times pairs, in a first look at every pair
FEWEST_SCAN_ROWS = 1000  # of each class
MOST_SCANNED = 400  # features, whose pairs grow with their square
SHORTLIST = 60
QUANTILE_ROWS = 1000


class Gain(NamedTuple):
    """A drop in deviance, and its degrees of freedom."""

    deviance: float
    freedom: int

    @property
    def excess(self) -> float:
        return self.deviance - self.freedom

    def less(self, *parts: "Gain") -> "Gain":
        deviance, freedom = np.subtract(self, np.sum(parts, axis=0)).tolist()
        return Gain(max(deviance, 0), max(round(freedom), 1))

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(max(self.freedom, 1), max(self.deviance, 0)))


@dataclass(frozen=True, eq=False)
class Residuals:
    """Some `rows` of a working model, with their outcomes, weights and log-odds."""

    rows: Ints | slice
    positive: Mask
    weights: Floats
    log_odds: Floats

    @classmethod
    def of(cls, model: WorkingModel) -> Self:
        return cls(slice(None), model.outcomes.positive, model.outcomes.weights, model.log_odds)

    @cached_property
    def _derivatives(self) -> tuple[Floats, Floats]:
        p = sigmoid(self.log_odds)
        return self.weights * (self.positive - p), self.weights * p * (1 - p)

    def for_scanning(self, pairs: int) -> Self:
        """Returns as many rows as a look at so many pairs can afford, with the log-odds moved to suit the sample."""
        rows = sample_by_class(self.positive * 1, max(FEWEST_SCAN_ROWS, SCAN_CELLS // max(2 * pairs, 1)), seed=0)
        kept = np.bincount(self.positive[rows]) / np.bincount(self.positive)
        return type(self)(
            rows, self.positive[rows], self.weights[rows], self.log_odds[rows] + np.log(kept[1] / kept[0])
        )

    def rough_gain(self, cells: Ints) -> Gain:
        """Estimates the gain from an effect for each cell by Σ G² / (H + 1), which overstates it in a thin cell."""
        sums, variances = (np.bincount(cells, it) for it in self._derivatives)
        return Gain(float((sums**2 / (variances + RIDGE)).sum()), int(np.count_nonzero(variances)) - 1)

    def gain(self, cells: Ints) -> Gain:
        """Fits an effect for each cell, and measures what it gains."""
        effects = self._effects(cells)
        before, after = (log_loss(self.positive, self.weights, self.log_odds + it) for it in (0, effects[cells]))
        return Gain(
            float(2 * (before - after) - RIDGE * effects @ effects), int(np.count_nonzero(np.bincount(cells))) - 1
        )

    def given(self, cells: Ints) -> Self:
        """Returns what is left after an effect for each cell."""
        return replace(self, log_odds=self.log_odds + self._effects(cells)[cells])

    def _effects(self, cells: Ints) -> Floats:
        effects = np.zeros(cells.max() + 1)
        for _ in range(4):
            p = sigmoid(self.log_odds + effects[cells])
            gradient = np.bincount(cells, self.weights * (self.positive - p)) - RIDGE * effects
            effects += (gradient / (np.bincount(cells, self.weights * p * (1 - p)) + RIDGE)).clip(-MAX_MOVE, MAX_MOVE)
        return effects


def bands(values: Floats, count: int) -> Ints:
    """Returns each value's band among up to `count` of about equal rows. A heavy tie has its own, as do blanks."""
    sample = values[:: len(values) // QUANTILE_ROWS + 1]
    sample = np.sort(sample[~np.isnan(sample)])
    cuts = sample[np.arange(1, count) * len(sample) // count] if len(sample) else sample
    ties = np.nextafter(cuts[1:][cuts[1:] == cuts[:-1]], -np.inf)
    return np.searchsorted(np.unique(np.concatenate([cuts, ties, [np.inf]])), values)


def coarse_cells(feature: Feature, values: Floats, count: int) -> Ints:
    """Returns each value's band; or its level, where all but the commonest 2 × `count` share a cell."""
    if feature.levels is None:
        return bands(quantities(feature, values), count)
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    by_size: Ints = np.argsort(-counts, kind="stable").argsort()
    return by_size.clip(max=2 * count)[level]


def pairs_among(columns: Sequence[int]) -> list[tuple[int, int]]:
    """Returns the pairs to scan, of columns that are given strongest first."""
    return list(combinations(columns[:MOST_SCANNED], 2))
