"""Normal densities: estimating the classes' means and covariances, and scoring rows under them.

A covariance is held as its triangular root R, with Σ = RᵀR, found by QR. Squaring the data to form Σ would
lose half the digits on nearly collinear columns, such as the powers of a year.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.fitted import Plain
from oddsmith.classifiers.numerics.arithmetic import Scaling, block_rows, slices
from oddsmith.classifiers.numerics.coded import Matrix
from oddsmith.errors import InvalidError
from oddsmith.sql import Query

RANK_TOLERANCE = 1e-7
MAX_COVARIANCE_CELLS = 20_000_000


def triangular_root(*parts: Floats) -> Floats:
    """Upper triangular R (p, p), with RᵀR the sum of each part's AᵀA."""
    columns = parts[0].shape[1]
    root = np.linalg.qr(np.vstack(parts), mode="r")
    return np.vstack([root, np.zeros((columns - len(root), columns))])


def mean_and_scatter(x: Matrix, rows: Ints, scaling: Scaling) -> tuple[Floats, Floats]:
    """The mean (p,) of some rows, scaled, and the root (p, p) of their sums of squares about it."""
    columns = x.shape[1]
    # Measured from one of the rows, a column that is constant among them is exactly zero.
    origin = scaling.apply_to_training(x[rows[:1]])[0]
    root = np.empty((0, columns + 1))
    for block in slices(len(rows), max(block_rows(columns), 4 * columns)):
        z = scaling.apply_to_training(x[rows[block]]) - origin
        root = triangular_root(root, np.column_stack([np.ones(len(z)), z]))
    return origin + root[0, 1:] / root[0, 0], root[1:, 1:]


def first_dependent(root: Floats) -> int | None:
    """The first column that is constant, or a combination of earlier ones, whatever the units."""
    dependent = np.abs(root.diagonal()) <= RANK_TOLERANCE * np.linalg.norm(root, axis=0)
    return int(dependent.argmax()) if dependent.any() else None


def refuse_wide_covariances(count: int, columns: int) -> None:
    if count * columns**2 > MAX_COVARIANCE_CELLS:
        raise InvalidError(
            "too_many_terms",
            f"{count} covariances of {columns:,} columns pass the limit of {MAX_COVARIANCE_CELLS:,} entries. "
            "Use fewer features, or lda, which has one covariance.",
        )


@dataclass(frozen=True, eq=False)
class Normals(Plain):
    """Several normal distributions over scaled rows."""

    scaling: Scaling
    means: Annotated[Floats, "normals columns"]
    roots: Annotated[Floats, "normals columns columns"]

    def is_sound(self) -> bool:
        return not np.tril(self.roots, -1).any() and bool(self.roots.diagonal(axis1=1, axis2=2).all())

    @cached_property
    def _whiteners(self) -> Floats:
        return np.ascontiguousarray(np.linalg.inv(self.roots).transpose(0, 2, 1), dtype=np.float64)

    @cached_property
    def half_log_determinants(self) -> Floats:
        halves: Floats = np.log(np.abs(self.roots.diagonal(axis1=1, axis2=2))).sum(axis=1)
        return halves

    def squared_distances(self, x: Floats) -> Floats:
        """Mahalanobis distances (normals, n), squared."""
        z = np.ascontiguousarray(self.scaling.apply(x).T)
        white = self._whiteners @ (z - self.means[:, :, None])
        squares: Floats = np.einsum("kpn,kpn->kn", white, white)
        return np.fmin(squares, 1e300)

    def log_densities(self, x: Floats) -> Floats:
        """(normals, n), up to one constant."""
        return -0.5 * self.squared_distances(x) - self.half_log_determinants[:, None]

    def log_densities_sql(self, columns: Sequence[str], query: Query) -> list[str]:
        """An expression for each of `log_densities`."""
        centred, densities = self.scaling.centred_sql(columns, query), []
        for whitener, mean, half in zip(self._whiteners, self.means, self.half_log_determinants, strict=True):
            white = [  # the whitener is lower triangular
                query.linear(-row @ mean, (row / self.scaling.scale)[:used], centred[:used])
                for used, row in enumerate(whitener, 1)
            ]
            densities.append(query.linear(-half, [-0.5] * len(white), [f"power({it}, 2)" for it in white]))
        return densities

    def encoded_means(self) -> Floats:
        return self.means * self.scaling.scale + self.scaling.centre
