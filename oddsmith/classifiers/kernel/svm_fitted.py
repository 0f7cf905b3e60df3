"""Fitted support vector machines: one machine for two classes, or a committee of them for more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from math import exp, nextafter
from typing import Annotated

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.fitted import Fitted, Scores, Summary, SupportVectors
from oddsmith.classifiers.kernel.calibration import couple
from oddsmith.classifiers.kernel.kernels import Kernel
from oddsmith.classifiers.numerics.arithmetic import in_blocks, sigmoid, softmax
from oddsmith.classifiers.numerics.reporting import INTERCEPT, finite, named, own_coefficients
from oddsmith.sql import Query, SqlScore

EDGE = 1e-12  # keeps the threshold where probabilities exist on both sides of it


@dataclass(frozen=True, eq=False)
class SvmFitted(Fitted):
    """The kernel's vectors are the support vectors: class after class, `counts` of each, from design `positions`."""

    kernel: Kernel
    positions: Annotated[Ints, "vectors"]
    counts: Annotated[Ints, "classes"]

    def is_sound(self) -> bool:
        return bool(self.positions.min() >= 0 <= self.counts.min() and sum(self.counts.tolist()) == len(self.positions))

    def _support(self, alphas: Floats) -> SupportVectors:
        order = np.argsort(self.positions)
        return SupportVectors(
            self.positions[order], np.arange(len(self.counts)).repeat(self.counts)[order], alphas[order]
        )

    def _overview(self, classes: Sequence[str]) -> Summary:
        return self.kernel.summary() | {
            "support_vectors": dict(zip(classes, self.counts.tolist(), strict=True)),
            "total_support_vectors": len(self.positions),
        }

    @np.errstate(all="ignore")
    def _plane(self, coefficients: Floats, intercept: float, terms: Sequence[str], units: Floats | None) -> Summary:
        """A linear machine's weights, in the data's units, and its margin 1/‖β‖, on the encoded scale."""
        if self.kernel.name != "linear":
            return {}
        form = self.kernel.linear_form(coefficients, intercept)
        weights = named([INTERCEPT, *terms], own_coefficients(form, units))
        return {"weights": weights, "margin": finite(float(1 / np.linalg.norm(form[1:])))}


@dataclass(frozen=True, eq=False)
class FittedSvm(SvmFitted):
    """The score f(x) rises with the positive class, whose log-odds are slope·f(x) + offset."""

    form = "svm"
    coefficients: Annotated[Floats, "vectors"]
    intercept: float
    slope: float
    offset: float
    positive: int

    def is_sound(self) -> bool:
        return super().is_sound() and len(self.counts) == 2 and self.positive in (0, 1) and self.slope > 0

    @property
    def default_threshold(self) -> float:
        return self._probability_at_zero

    @cached_property
    def _probability_at_zero(self) -> float:
        return float(np.clip(sigmoid(np.array(self.offset)), EDGE, 1 - EDGE))

    def score(self, x: Floats) -> Scores:
        score = self.kernel.combine(x, self.coefficients) + self.intercept
        # Rounding and saturation flatten the sigmoid. Whatever they do, p > cut exactly when score > 0.
        cut = self.default_threshold
        if len(x) == 1:  # in plain floats, which take a fraction of NumPy's time
            one = 1 / (1 + exp(min(-self.slope * score.item() - self.offset, 700)))
            one = max(one, nextafter(cut, 1)) if score.item() > 0 else min(one, cut)
            return Scores(np.array([[1 - one, one] if self.positive else [one, 1 - one]]), score)
        p = sigmoid(self.slope * score + self.offset)
        p = np.where(score > 0, np.maximum(p, np.nextafter(cut, 1)), np.minimum(p, cut))
        return Scores(np.array([1 - p, p] if self.positive else [p, 1 - p]).T, score)

    def log_odds(self, x: Floats) -> Floats:
        of_positive = self.slope * (self.kernel.combine(x, self.coefficients) + self.intercept) + self.offset
        return of_positive if self.positive else -of_positive

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore | None:
        slope, offset = (self.slope, self.offset) if self.positive else (-self.slope, -self.offset)
        return self.kernel.sql(slope * self.coefficients, slope * self.intercept + offset, columns, query)

    @property
    def cost_per_row(self) -> int:
        return self.kernel.cost_per_row

    def log_odds_weights(self) -> tuple[float, Floats] | None:
        if self.kernel.name != "linear":
            return None
        form = self.slope * self.kernel.linear_form(self.coefficients, self.intercept)
        return float(form[0] + self.offset), form[1:]

    def support_vectors(self) -> SupportVectors:
        return self._support(np.abs(self.coefficients))

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        return {
            **self._overview(classes),
            "sigmoid": {"slope": self.slope, "offset": self.offset},
            **self._plane(self.coefficients, self.intercept, terms, units),
        }


@dataclass(frozen=True, eq=False)
class FittedOneVersusAll(SvmFitted):
    """Machine j sets class j against the rest. The highest score wins."""

    form = "svm_ova"
    coefficients: Annotated[Floats, "vectors classes"]
    intercepts: Annotated[Floats, "classes"]
    slopes: Annotated[Floats, "classes"]
    offsets: Annotated[Floats, "classes"]

    def is_sound(self) -> bool:
        return super().is_sound() and len(self.counts) > 2

    def score(self, x: Floats) -> Scores:
        scores = self.kernel.combine(x, self.coefficients) + self.intercepts
        return Scores(softmax(-np.logaddexp(0, -(self.slopes * scores + self.offsets))), labels=scores.argmax(axis=1))

    @property
    def cost_per_row(self) -> int:
        return self.kernel.cost_per_row + self.coefficients.size

    def support_vectors(self) -> SupportVectors:
        return self._support(np.abs(self.coefficients).max(axis=1))

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        machines = [
            {"class": name, "against": None, "support_vectors": int(np.count_nonzero(coefficients))}
            | self._plane(coefficients, intercept, terms, units)
            for name, coefficients, intercept in zip(classes, self.coefficients.T, self.intercepts, strict=True)
        ]
        return self._overview(classes) | {"multiclass": "ova", "machines": machines}


@dataclass(frozen=True, eq=False)
class FittedOneVersusOne(SvmFitted):
    """Machine (i, j) sets class i against class j, and its score is minus that of (j, i). Most victories win.

    `coefficients[v, j]` is vector v's alpha in the machine of its own class against j.
    """

    form = "svm_ovo"
    coefficients: Annotated[Floats, "vectors classes"]
    intercepts: Annotated[Floats, "classes classes"]
    slopes: Annotated[Floats, "classes classes"]
    offsets: Annotated[Floats, "classes classes"]

    def is_sound(self) -> bool:
        return super().is_sound() and len(self.counts) > 2

    @cached_property
    def _members(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise([0, *self.counts.cumsum()])]

    def score(self, x: Floats) -> Scores:
        answers = in_blocks(self._probabilities_and_winner, x, len(self.positions) + self.intercepts.size)
        return Scores(answers[:, :-1], labels=answers[:, -1].astype(np.int64))

    def _probabilities_and_winner(self, x: Floats) -> Floats:
        values = self.kernel.values(x)
        pulls = np.stack([values[:, own] @ self.coefficients[own] for own in self._members], axis=1)
        scores = pulls - pulls.transpose(0, 2, 1) + self.intercepts
        victories = np.where(np.tri(len(self.counts), dtype=bool), scores > 0, scores >= 0).sum(axis=2)
        return np.column_stack([couple(sigmoid(self.slopes * scores + self.offsets)), victories.argmax(axis=1)])

    @property
    def cost_per_row(self) -> int:
        return self.kernel.vectors.size + self.kernel.cost_per_row + self.coefficients.size + len(self.counts) ** 3

    def support_vectors(self) -> SupportVectors:
        return self._support(self.coefficients.max(axis=1))

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        machines = []
        for i, j in combinations(range(len(classes)), 2):
            signed, first, second = np.zeros(len(self.positions)), self._members[i], self._members[j]
            signed[first], signed[second] = self.coefficients[first, j], -self.coefficients[second, i]
            machines.append(
                {"class": classes[i], "against": classes[j], "support_vectors": int(np.count_nonzero(signed))}
                | self._plane(signed, self.intercepts[i, j], terms, units)
            )
        return self._overview(classes) | {"multiclass": "ovo", "machines": machines}
