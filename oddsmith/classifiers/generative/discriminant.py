"""What linear and quadratic discriminant analysis share: class moments, shrinkage, and priors without one row."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.arithmetic import Scaling
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.classifiers.numerics.normals import mean_and_scatter, triangular_root
from oddsmith.classifiers.parameters import BayesClassifier, Number
from oddsmith.errors import InvalidError, listing

# Where leaving a row out keeps less than this share of a covariance's determinant, the closed form loses its digits.
MIN_REMAINDER = 1e-6
# Where a column keeps less than this share of its spread beside the others, cross-products lose too many digits.
MIN_OWN_SPREAD = 1e-3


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
        if self.shrinkage == 0:
            return scatter * float(np.sqrt(1 / degrees_of_freedom))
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
    scaling, found = Scaling.of(design.x), None
    if design.coded is not None:
        scaling = scaling.among_dummies(design.coded)
        found = _pooled_from_codes(design, design.coded, scaling) if pooled else None
    means, scatters = found or _by_rotations(design, scaling, pooled=pooled)
    squares = np.sum([np.square(scatter).sum(axis=0) for scatter in scatters], axis=0)
    if (telling := squares == 0).any():
        raise InvalidError(
            "singular_covariance",
            f"{listing(design.terms[k] for k in np.flatnonzero(telling))} is constant within every class, so it gives "
            "the class away and has no spread that shrinkage could use. Leave it out, or use logistic with ridge.",
        )
    deviations = np.sqrt(squares / (len(design.y) - len(design.classes)))
    return Moments(scaling, means, scatters, deviations)


def _by_rotations(design: Design, scaling: Scaling, *, pooled: bool) -> tuple[Floats, list[Floats]]:
    means, scatters = np.empty((len(design.classes), len(design.terms))), []
    for j in range(len(design.classes)):
        means[j], scatter = mean_and_scatter(design.matrix, np.flatnonzero(design.y == j), scaling)
        scatters.append(scatter)
        if pooled and j > 0:
            scatters = [triangular_root(*scatters)]
    return means, scatters


def _pooled_from_codes(design: Design, matrix: CodedMatrix, scaling: Scaling) -> tuple[Floats, list[Floats]] | None:
    """The same from counts and grouped sums, or None for columns so nearly collinear that they need rotations."""
    centre, scale = scaling.of_dense(matrix).centre, np.append(1, scaling.scale)
    means, within, total = [], np.zeros((matrix.columns, matrix.columns)), np.zeros(matrix.columns)
    for j, count in enumerate(design.counts):
        products = matrix.take(np.flatnonzero(design.y == j)).cross_products(np.ones(count), centre)
        products /= np.outer(scale, scale)
        means.append(products[0, 1:] / count)
        within += products[1:, 1:] - np.outer(means[-1], products[0, 1:])
        total += products.diagonal()[1:]
    try:
        root = np.linalg.cholesky(within).T.astype(np.float64)
    except np.linalg.LinAlgError:
        return None
    return (np.array(means), [root]) if (root.diagonal() > MIN_OWN_SPREAD * np.sqrt(total)).all() else None
