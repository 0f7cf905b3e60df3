"""The logistic log-likelihood and its derivatives, summed over blocks of rows so that nothing of full size is copied.

Coefficients are (K, q): for each class but the last, its log-odds against the last, on the q columns of a `Basis`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, Self, TypeVar

import numpy as np

from app.arrays import Floats, Ints
from app.classifiers.numerics.arithmetic import BLOCK_CELLS, BLOCKS_PER_TASK, Scaling, slices, thinned
from app.classifiers.numerics.normals import first_dependent, mean_and_scatter
from app.parallel import parallel_map

Result = TypeVar("Result")

MAX_CONDITION = 1e6
MAX_CACHED_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Basis:
    """Columns on which Newton's method is well conditioned: [1, z], or for nearly collinear data [1, z] @ rotation."""

    scaling: Scaling
    rotation: Floats | None = None

    @classmethod
    def of(cls, x: Floats, ridge: float) -> Self:
        scaling = Scaling.of(x)
        if ridge > 0:
            return cls(Scaling(scaling.centre, np.hypot(scaling.scale, np.sqrt(ridge / len(x)))))
        sample = scaling.apply(thinned(x, max(1000, 4 * x.shape[1])))
        sample = sample[:, np.ptp(sample, axis=0) > 0]
        spectrum = np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(sample.T))) if sample.size else np.ones(1)
        if spectrum[0] * MAX_CONDITION > spectrum[-1]:
            return cls(scaling)
        mean, scatter = mean_and_scatter(x, np.arange(len(x)), scaling)
        if first_dependent(scatter) is not None:
            return cls(scaling)
        rotation = np.eye(len(mean) + 1)
        rotation[1:, 1:] = np.linalg.inv(scatter) * np.sqrt(len(x))
        rotation[0, 1:] = -mean @ rotation[1:, 1:]
        return cls(scaling, rotation)

    def columns(self, x: Floats) -> Floats:
        """(q, n): transposed, so that weighting the rows runs along memory."""
        z = np.empty((x.shape[1] + 1, len(x)))
        z[0], z[1:] = 1, x.T
        z[1:] -= self.scaling.centre[:, None]
        z[1:] *= 1 / self.scaling.scale[:, None]
        return z if self.rotation is None else self.rotation.T @ z

    def unrotate(self, coefficients: Floats) -> Floats:
        """Coefficients (q, k) on these columns, as coefficients on [1, z]."""
        return coefficients if self.rotation is None else self.rotation @ coefficients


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
        block = self._two_classes if self.classes == 2 else self._many_classes
        total = self.over_blocks(lambda z, rows: block(coefficients, z, rows), Derivatives.plus)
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

    def _two_classes(self, coefficients: Floats, z: Floats, rows: slice) -> Derivatives:
        sign = 1.0 - 2 * self.y[rows]
        margin = coefficients[0] @ z * sign
        # Written in exp(−|margin|), the terms keep their digits however certain the fit becomes.
        root_odds = np.exp(-0.5 * np.abs(margin))
        odds = root_odds * root_odds
        likelier = 1 / (1 + odds)
        losses = np.log1p(odds) - np.minimum(margin, 0)
        residuals = np.maximum(odds, margin < 0) * likelier * sign
        spread = root_odds * likelier
        if self.copies is not None:
            copies = self.copies[rows]
            losses, residuals, spread = losses * copies, residuals * copies, spread * np.sqrt(copies)
        weighted = z * spread
        return Derivatives(losses.sum(), -(z @ residuals)[None], weighted @ weighted.T)

    def _many_classes(self, coefficients: Floats, z: Floats, rows: slice) -> Derivatives:
        copies = np.ones(z.shape[1]) if self.copies is None else self.copies[rows]
        logs, own = log_probabilities(coefficients, z), (self.y[rows], np.arange(z.shape[1]))
        p = np.exp(logs)
        others = (1 - np.eye(self.classes)) @ p  # 1 − p, without cancellation
        residuals = p.copy()
        residuals[own] = -others[own]
        loss, gradient = -float(logs[own] @ copies), (residuals[:-1] * copies) @ z.T
        variances = (p * others * copies)[:-1]
        if self.matrix_free:
            return Derivatives(loss, gradient, (variances @ np.square(z).T).ravel())
        weighted = ((p[:-1] * np.sqrt(copies))[:, None] * z).reshape(coefficients.size, -1)
        hessian = -(weighted @ weighted.T)
        for block, variance in zip(slices(coefficients.size, len(z)), variances, strict=True):
            hessian[block, block] = (z * variance) @ z.T
        return Derivatives(loss, gradient, hessian)

    def hessian_product(self, coefficients: Floats) -> Callable[[Floats], Floats]:
        """Multiplies a direction (K, q) by the Hessian at `coefficients`, without forming it."""
        coupling, diagonal = self._penalty_factors
        scaling, p = self.basis.scaling, np.empty((self.classes - 1, len(self.y)))

        def keep_probabilities(z: Floats, rows: slice) -> None:
            p[:, rows] = np.exp(log_probabilities(coefficients, z)[:-1])

        self.over_blocks(keep_probabilities, lambda _first, _second: None)

        def product(direction: Floats) -> Floats:
            # Straight on x: rounding here can only slow the search, as the gradient alone decides where it ends.
            moves = self.log_odds(direction)
            moves -= np.einsum("kn,kn->n", p, moves)
            moves *= p if self.copies is None else p * self.copies
            totals = moves.sum(axis=1, keepdims=True)
            slopes = (moves @ self.x - totals * scaling.centre) / scaling.scale
            image: Floats = np.hstack([totals, slopes]) + coupling @ direction * diagonal
            return image

        return product

    def log_odds(self, coefficients: Floats) -> Floats:
        """(K, n), by one quick product with x that loses digits to a large offset."""
        on_x = self.basis.scaling.unscale(self.basis.unrotate(coefficients.T))
        log_odds: Floats = on_x[1:].T @ self.x.T
        log_odds += on_x[0, :, None]
        return log_odds


def log_probabilities(coefficients: Floats, z: Floats) -> Floats:
    """(J, n), from columns z (q, n)."""
    logs: Floats = np.vstack([coefficients @ z, np.zeros(z.shape[1])])
    logs -= logs.max(axis=0)
    logs -= np.log(np.exp(logs).sum(axis=0))
    return logs
