"""What linear and quadratic discriminant analysis share: class moments, shrinkage, and priors without one row."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field

from app.arrays import Floats
from app.classifiers.base import Design
from app.classifiers.numerics.arithmetic import Scaling
from app.classifiers.numerics.normals import mean_and_scatter, triangular_root
from app.classifiers.parameters import BayesClassifier, Number
from app.errors import InvalidError, listing

# Where leaving a row out keeps less than this share of a covariance's determinant, the closed form loses its digits.
MIN_REMAINDER = 1e-6


class Moments(NamedTuple):
    """Of scaled rows: `means` (J, p), the roots `scatters` of the classes' (or the pooled) sums of squares, and
    the pooled standard `deviations` (p,)."""

    scaling: Scaling
    means: Floats
    scatters: list[Floats]
    deviations: Floats


class Discriminant(BayesClassifier, frozen=True):
    has_closed_leave_one_out = True
    shrinkage: Number = Field(
        default=0,
        ge=0,
        le=1,
        description="How far each covariance moves toward the diagonal of the pooled one. "
        "Above 0, the fit works with more columns than rows.",
    )

    @property
    def standardizes(self) -> bool:
        return False

    @property
    def drops_redundant(self) -> bool:
        return self.shrinkage == 0

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        refuse_single_rows(class_counts)

    def _covariance_root(self, scatter: Floats, degrees_of_freedom: int, moments: Moments) -> Floats:
        """The root of (1 − s)·Σ + s·D."""
        diagonal = np.sqrt(self.shrinkage) * moments.deviations
        return triangular_root(np.sqrt((1 - self.shrinkage) / degrees_of_freedom) * scatter, np.diag(diagonal))

    def _log_priors_without_each_row(self, design: Design) -> Floats:
        """(J, n) or (J, 1), up to a constant."""
        if self.priors is not None:
            return np.log(self.class_priors(design))[:, None]
        logs: Floats = np.log(design.counts[:, None] - (design.y == np.arange(len(design.classes))[:, None]))
        return logs


def refuse_single_rows(class_counts: Mapping[str, int]) -> None:
    if max(class_counts.values()) < 2:
        raise InvalidError(
            "class_too_small", "Every class has one row, so no spread can be estimated. Add rows, or use knn."
        )


def class_moments(design: Design, *, pooled: bool) -> Moments:
    scaling = Scaling.of(design.x)
    means, scatters = np.empty((len(design.classes), len(design.terms))), []
    for j in range(len(design.classes)):
        means[j], scatter = mean_and_scatter(design.x, np.flatnonzero(design.y == j), scaling)
        scatters.append(scatter)
        if pooled and j > 0:
            scatters = [triangular_root(*scatters)]
    squares = np.sum([np.square(scatter).sum(axis=0) for scatter in scatters], axis=0)
    if (telling := squares == 0).any():
        raise InvalidError(
            "singular_covariance",
            f"{listing(design.terms[k] for k in np.flatnonzero(telling))} is constant within every class, so it gives "
            "the class away and has no spread that shrinkage could use. Leave it out, or use logistic with ridge.",
        )
    deviations = np.sqrt(squares / (len(design.y) - len(design.classes)))
    return Moments(scaling, means, scatters, deviations)
