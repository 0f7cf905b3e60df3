"""The gap in one metric between models that were judged on the same rows, with its paired interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.evaluation.intervals import Interval, normal, percentiles
from oddsmith.evaluation.resampling import Round
from oddsmith.metrics.influence import WITHIN_CLASSES, influence
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.sample import covariance_of_means

_WIDEST_GAP = {"gini": 2.0, "brier": 2.0, "log_loss": math.inf}


@dataclass
class Paired:
    """One metric of M models, round by round. A model for which it is undefined in a round has NaN there."""

    metric: str
    positive: int | None
    bootstrapped: bool
    _values: list[Floats] = field(default_factory=list)
    _covariances: list[Floats] = field(default_factory=list)

    def add(self, found: Round, predictions: Sequence[Predictions], values: Sequence[float | None]) -> None:
        """`values` are the metric's in this round. A bootstrap needs only those."""
        self._values.append(np.array(values, dtype=np.float64))
        y, weights = found.y, np.ones(len(found.y)) if found.weights is None else found.weights
        samples = [y == j for j in np.unique(y)] if self.metric in WITHIN_CLASSES else [np.full(len(y), True)]
        if self.bootstrapped or min(rows.sum() for rows in samples) < 2:
            return
        influences = np.full((len(values), len(y)), np.nan)
        for model, value in enumerate(values):
            if value is not None:
                influences[model] = influence(self.metric, y, predictions[model], self.positive, found.weights)
        if found.groups is None:
            parts = [
                covariance_of_means(influences[:, rows], weights[rows]) * (weights[rows].sum() / weights.sum()) ** 2
                for rows in samples
            ]
            covariance = np.sum(parts, axis=0)
        else:  # The groups are what was sampled.
            for rows in samples:
                influences[:, rows] -= np.average(influences[:, rows], axis=1, weights=weights[rows], keepdims=True)
            covariance = np.atleast_2d(np.cov([np.bincount(found.groups, it * weights) for it in influences]))
            covariance *= (found.groups.max() + 1) / weights.sum() ** 2
        self._covariances.append(covariance)

    def interval(self, estimate: float, model: int, best: int) -> Interval | None:
        """For the figure of `model` less that of `best`. None if too few rows were judged."""
        if self.bootstrapped:
            gaps = _defined([values[model] - values[best] for values in self._values])
            return percentiles(gaps) if len(gaps) > 1 else None
        variances = _defined([c[model, model] + c[best, best] - 2 * c[model, best] for c in self._covariances])
        widest = _WIDEST_GAP.get(self.metric, 1.0)
        return normal(estimate, sum(variances) / len(variances), -widest, widest) if variances else None


def _defined(numbers: Sequence[float]) -> list[float]:
    return [number for number in numbers if math.isfinite(number)]
