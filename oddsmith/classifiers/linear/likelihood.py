"""The logistic log-likelihood and its derivatives, summed over blocks of rows so that nothing of full size is copied.

Coefficients are (K, q): for each class but the last, its log-odds against the last, on the q columns of a `Basis`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.linear.basis import Basis
from oddsmith.classifiers.linear.losses import class_terms, log_probabilities, two_class_terms
from oddsmith.classifiers.numerics.arithmetic import BLOCK_CELLS, BLOCKS_PER_TASK, slices
from oddsmith.parallel import parallel_map

Result = TypeVar("Result")

MAX_CACHED_CELLS = 2_000_000


class Derivatives(NamedTuple):
    """Of the loss. `hessian` is (K·q, K·q), or only its diagonal (K·q,) for a problem solved without it."""

    loss: float
    gradient: Floats
    hessian: Floats

    def plus(self, other: "Derivatives") -> "Derivatives":
        return Derivatives(self.loss + other.loss, self.gradient + other.gradient, self.hessian + other.hessian)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """−log-likelihood + ridge·Σβ², with row i counted `copies[i]` times."""

    x: Floats
    y: Ints
    classes: int
    basis: Basis
    ridge: float = 0
    copies: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.classes - 1, self.x.shape[1] + 1

    @property
    def matrix_free(self) -> bool:
        """Many classes times many columns make a Hessian too costly, and a penalised fit needs none."""
        return self.ridge > 0 and self.classes > 2 and self.shape[0] * self.shape[1] > 200

    def subset(self, rows: Ints, copies: Floats) -> "Likelihood":
        """Some rows, each counted `copies` times as often as here."""
        copies = copies if self.copies is None else copies * self.copies[rows]
        return Likelihood(self.x.take(rows, axis=0), self.y[rows], self.classes, self.basis, self.ridge, copies)

    @cached_property
    def _blocks(self) -> list[slice]:
        width = self.shape[1] * (1 if self.matrix_free else self.shape[0])
        return slices(len(self.y), max(1024, BLOCK_CELLS // width))

    @cached_property
    def _columns(self) -> Floats | None:
        return self.basis.columns(self.x) if self.x.size <= MAX_CACHED_CELLS else None

    def over_blocks(
        self, function: Callable[[Floats, slice], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """Combines `function(columns (q, rows), rows)` over the blocks, always in the same order."""
        cached = self._columns

        def results(task: slice) -> Iterator[Result]:
            for rows in self._blocks[task]:
                yield function(self.basis.columns(self.x[rows]) if cached is None else cached[:, rows], rows)

        tasks = slices(len(self._blocks), max(BLOCKS_PER_TASK, len(self._blocks) // 8))
        return reduce(combine, parallel_map(lambda task: reduce(combine, results(task)), tasks))

    def derivatives(self, coefficients: Floats) -> Derivatives:
        total = self._unpenalised(coefficients)
        if self.ridge == 0:
            return total
        coupling, diagonal = self._penalty_factors
        pull = coupling @ coefficients * diagonal
        hessian = (
            np.kron(coupling.diagonal(), diagonal) if self.matrix_free else np.kron(coupling, np.diag(diagonal))
        ).astype(np.float64)
        return total.plus(Derivatives(self.penalty(coefficients), pull, hessian))

    def penalty(self, coefficients: Floats) -> float:
        coupling, diagonal = self._penalty_factors
        return 0.5 * float(np.vdot(coefficients, coupling @ coefficients * diagonal))

    @cached_property
    def _penalty_factors(self) -> tuple[Floats, Floats]:
        """The penalty's Hessian, as the Kronecker factors (K, K) and diagonal (q,).

        The J vectors of a multinomial sum to zero at the optimum, so each is its contrast less the contrasts' mean.
        """
        coupling = np.eye(self.classes - 1) - (1 / self.classes if self.classes > 2 else 0)
        return coupling, np.concatenate([[0], 2 * np.square(np.sqrt(self.ridge) / self.basis.scaling.scale)])

    def _unpenalised(self, coefficients: Floats) -> Derivatives:
        block = self._two_classes if self.classes == 2 else self._many_classes
        return self.over_blocks(lambda z, rows: block(coefficients, z, rows), Derivatives.plus)

    def _two_classes(self, coefficients: Floats, z: Floats, rows: slice) -> Derivatives:
        copies = None if self.copies is None else self.copies[rows]
        losses, residuals, spread = two_class_terms(coefficients[0] @ z, self.y[rows], copies)
        weighted = z * spread
        return Derivatives(losses.sum(), -(z @ residuals)[None], weighted @ weighted.T)

    def _many_classes(self, coefficients: Floats, z: Floats, rows: slice) -> Derivatives:
        copies = np.ones(z.shape[1]) if self.copies is None else self.copies[rows]
        loss, residuals, variances, p = class_terms(coefficients @ z, self.y[rows], copies)
        gradient = residuals @ z.T
        if self.matrix_free:
            return Derivatives(loss, gradient, (variances @ np.square(z).T).ravel())
        weighted = ((p * np.sqrt(copies))[:, None] * z).reshape(coefficients.size, -1)
        hessian = -(weighted @ weighted.T)
        for block, variance in zip(slices(coefficients.size, len(z)), variances, strict=True):
            hessian[block, block] = (z * variance) @ z.T
        return Derivatives(loss, gradient, hessian)

    def score_scatter(self, coefficients: Floats) -> Floats:
        """Σ sᵢsᵢᵀ (K·q, K·q), where sᵢ is row i's weighted part of the gradient: the filling of a sandwich."""

        def block(z: Floats, rows: slice) -> Floats:
            copies = np.ones(z.shape[1]) if self.copies is None else self.copies[rows]
            residuals = class_terms(coefficients @ z, self.y[rows], copies).residuals
            scores = (residuals[:, None] * z).reshape(coefficients.size, -1)
            scatter: Floats = scores @ scores.T
            return scatter

        return self.over_blocks(block, np.add)

    def hessian_product(self, coefficients: Floats) -> Callable[[Floats], Floats]:
        """Multiplies a direction (K, q) by the Hessian at `coefficients`, without forming it."""
        coupling, diagonal = self._penalty_factors
        p = np.exp(log_probabilities(self.log_odds(coefficients))[:-1])

        def product(direction: Floats) -> Floats:
            # Straight on x: rounding here can only slow the search, as the gradient alone decides where it ends.
            moves = self.log_odds(direction)
            moves -= np.einsum("kn,kn->n", p, moves)
            moves *= p if self.copies is None else p * self.copies
            image: Floats = self.sums(moves) + coupling @ direction * diagonal
            return image

        return product

    def sums(self, weights: Floats) -> Floats:
        """`weights` (K, n) times the columns of a basis without rotation, as (K, q)."""
        totals, scaling = weights.sum(axis=1, keepdims=True), self.basis.scaling
        return np.hstack([totals, (weights @ self.x - totals * scaling.centre) / scaling.scale])

    def moves(self, direction: Floats) -> Iterator[tuple[Floats, Floats, slice]]:
        """For each block of rows: how a direction (K, q) moves their log-odds, and the sum of its terms' sizes."""
        for rows in self._blocks:
            z = self.basis.columns(self.x[rows]) if self._columns is None else self._columns[:, rows]
            yield direction @ z, np.abs(direction) @ np.abs(z), rows

    def log_odds(self, coefficients: Floats) -> Floats:
        """(K, n), by one quick product with x that loses digits to a large offset."""
        on_x = self.basis.scaling.unscale(self.basis.unrotate(coefficients.T))
        log_odds: Floats = on_x[1:].T @ self.x.T
        log_odds += on_x[0, :, None]
        return log_odds
