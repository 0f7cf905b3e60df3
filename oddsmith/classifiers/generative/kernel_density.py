"""Bayes' rule on kernel density estimates: each class is the mean of normal bumps on its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Fit, Guide, overflow
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted, Scores, Summary
from oddsmith.classifiers.numerics.arithmetic import FAR, in_blocks, middle, pull_in, second_against_first, softmax
from oddsmith.classifiers.numerics.distances import Distances
from oddsmith.classifiers.numerics.reporting import named
from oddsmith.classifiers.parameters import BayesClassifier, Positive

# Farther out than this many times the data's extent, rounding would make all training rows equally distant.
REACH = 1e7


@dataclass(frozen=True, eq=False)
class FittedKernelDensity(Fitted):
    """`points` are the training rows less `centre`, class after class."""

    form = "kernel_density"
    centre: Annotated[Floats, "columns"]
    points: Annotated[Floats, "points columns"]
    counts: Annotated[Ints, "classes"]
    bandwidths: Annotated[Floats, "classes"]
    priors: Annotated[Floats, "classes"]

    def is_sound(self) -> bool:
        positive = min(self.counts.min(), self.bandwidths.min() - 1 / FAR, self.priors.min()) > 0
        in_range = self._reach < FAR * min(1, self.bandwidths.min())
        return bool(positive and in_range and sum(self.counts.tolist()) == len(self.points))

    @cached_property
    def _reach(self) -> float:
        return REACH * float(np.abs(self.points).max() + self.bandwidths.max())

    @cached_property
    def _bumps(self) -> list[Distances]:
        classes = np.split(self.points, self.counts.cumsum()[:-1])
        return [Distances(rows, 0.5 / width**2) for rows, width in zip(classes, self.bandwidths, strict=True)]

    @cached_property
    def _log_weights(self) -> Floats:
        weights: Floats = np.log(self.priors / self.counts) - len(self.centre) * np.log(self.bandwidths)
        return weights

    def score(self, x: Floats) -> Scores:
        return Scores(in_blocks(self._probabilities, x, len(self.points)))

    def log_odds(self, x: Floats) -> Floats:
        return second_against_first(self._logs, x, len(self.points))

    def _probabilities(self, x: Floats) -> Floats:
        return softmax(self._logs(x))

    def _logs(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            centred = pull_in(x - self.centre, self._reach)
        logs = np.empty((len(x), len(self.counts)))
        for j, bumps in enumerate(self._bumps):
            exponents = bumps.exponents(centred)
            nearest = exponents.max(axis=1)
            exponents -= nearest[:, None]
            logs[:, j] = nearest + np.log(np.exp(exponents, out=exponents).sum(axis=1))
        return logs + self._log_weights

    @property
    def cost_per_row(self) -> int:
        return self.points.size + 20 * len(self.points)

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        return {
            "priors": named(classes, self.priors),
            "bandwidths": named(classes, self.bandwidths),
            "class_rows": dict(zip(classes, self.counts.tolist(), strict=True)),
        }


class KernelDensity(BayesClassifier, frozen=True):
    """Each class density is the mean of normal bumps, one on each of its rows."""

    guide = Guide(
        title="Kernel density classifier",
        choose_when="There are few columns and the classes have shapes that no normal fits. A smooth cousin of knn "
        "that takes priors.",
        cost="Nothing to fit, but each prediction visits every training row, so judging it is quadratic in rows.",
        carries_training_rows=True,
        max_rows=150_000,
    )
    forms = (FittedKernelDensity,)
    type: Literal["kernel_density"] = Field(default="kernel_density", description="Kernel density classifier.")
    bandwidth: Positive | None = Field(
        default=None,
        description="Each bump's standard deviation, on the encoded scale. "
        "By default, for each class, its rows to the power −1 / (columns + 4).",
    )

    def _fit(self, design: Design) -> Fit:
        centre = middle(design.x)
        scott = design.counts.astype(np.float64) ** (-1 / (len(centre) + 4))
        fitted = FittedKernelDensity(
            centre=centre,
            points=design.x[np.argsort(design.y, kind="stable")] - centre,
            counts=design.counts,
            bandwidths=scott if self.bandwidth is None else np.full_like(scott, self.bandwidth),
            priors=self.class_priors(design),
        )
        if not fitted.is_sound():
            raise overflow()
        return Fit(fitted, self.with_priors(design), [])
