"""Newton's method on the logistic likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.linear.likelihood import Derivatives, Likelihood
from oddsmith.classifiers.linear.separation import separating_direction
from oddsmith.errors import Notice

MAX_ITERATIONS = 100
WARM_ITERATIONS = 20
MAX_HALVINGS = 40
TOLERANCE = 1e-5  # on the last step's change to any row's log-odds; the error left is about its square
SUBSAMPLE_ROWS = 40_000
NOT_CONVERGED = Notice(
    code="not_converged",
    message="The fit stopped before it converged, so its coefficients and probabilities are approximate. "
    "Raise ridge, and look for extreme values and nearly collinear columns.",
)


class Solution(NamedTuple):
    """`separation` (K, q) is a direction in which the likelihood rises for ever, if one was found."""

    coefficients: Floats
    derivatives: Derivatives
    iterations: int
    converged: bool
    separation: Floats | None = None


def maximise(likelihood: Likelihood, seed: int, near: Floats | None = None) -> Solution:
    """`near` (K, q) is thought to be close to the optimum. If it leads nowhere, the fit starts afresh."""
    if near is not None:
        solution = newton(likelihood, near, WARM_ITERATIONS)
        if solution.converged or solution.separation is not None:
            return solution
    counts, totals = np.bincount(likelihood.y), np.bincount(likelihood.y, likelihood.copies)
    start = np.zeros(likelihood.shape)
    start[:, 0] = np.log(totals[:-1] / totals[-1])
    if len(likelihood.y) > 3 * SUBSAMPLE_ROWS:
        # A subsample's fit leaves about three passes over all rows. Rare classes go in whole.
        shares = np.minimum(SUBSAMPLE_ROWS / len(counts) / counts, 1)
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(likelihood.y)) < shares[likelihood.y])
        rough = newton(likelihood.subset(rows, 1 / shares[likelihood.y[rows]]), start, 15, tolerance=0.1)
        if rough.converged:
            start = rough.coefficients
    return newton(likelihood, start)


def newton(
    likelihood: Likelihood, start: Floats, iterations: int = MAX_ITERATIONS, tolerance: float = TOLERANCE
) -> Solution:
    coefficients, here = start, likelihood.derivatives(start)
    for iteration in range(1, iterations + 1):
        step = _step(likelihood, coefficients, here)
        gain = -float(np.vdot(here.gradient, step))
        if np.abs(step).max() < tolerance and _settled(likelihood, coefficients, step, tolerance):
            return Solution(coefficients + step, here._replace(loss=here.loss - gain / 2), iteration, True)
        if likelihood.ridge == 0 and gain < 1e-8 * (1 + here.loss):
            direction = separating_direction(likelihood, coefficients, step)
            if direction is not None:
                return Solution(coefficients, here, iteration, False, direction)
        for _ in range(MAX_HALVINGS):
            there = likelihood.derivatives(coefficients + step)
            if there.loss <= here.loss + 1e-12 * (1 + here.loss):
                break
            step = step / 2
        else:
            break
        coefficients, here = coefficients + step, there
    return Solution(coefficients, here, iteration, False)


def _settled(likelihood: Likelihood, coefficients: Floats, step: Floats, tolerance: float) -> bool:
    """Judged row by row, as one extreme value can hold the steps tiny while the fit is still far from the optimum."""
    moves = np.abs(likelihood.log_odds(step))
    return bool(moves.max() < tolerance or (moves < tolerance + 1e-8 * np.abs(likelihood.log_odds(coefficients))).all())


def _step(likelihood: Likelihood, coefficients: Floats, here: Derivatives) -> Floats:
    if likelihood.matrix_free:
        return _conjugate_gradients(likelihood.hessian_product(coefficients), here)
    balanced, scale = balance(here.hessian)
    step: Floats = np.linalg.solve(balanced, -here.gradient.ravel() / scale) / scale
    return step.reshape(coefficients.shape)


def balance(hessian: Floats) -> tuple[Floats, Floats]:
    """The Hessian scaled to a unit diagonal, and the scale. A nudge keeps it invertible under separation."""
    scale = np.sqrt(np.maximum(hessian.diagonal(), 1e-280))
    balanced = hessian / scale / scale[:, None]
    np.fill_diagonal(balanced, 1 + 1e-14)
    return balanced, scale


def _conjugate_gradients(product: Callable[[Floats], Floats], here: Derivatives) -> Floats:
    """Newton's step from products with the Hessian: rough when far from the optimum, and more exact near it."""
    from scipy.sparse.linalg import LinearOperator, cg

    shape, scale = here.gradient.shape, np.sqrt(here.hessian + 1e-300)
    balanced = LinearOperator(
        (scale.size, scale.size), lambda step: product((step / scale).reshape(shape)).ravel() / scale, dtype=np.float64
    )
    target = -here.gradient.ravel() / scale
    step: Floats = cg(balanced, target, rtol=np.clip(np.sqrt(np.linalg.norm(target)), 1e-3, 0.1), maxiter=250)[0]
    return (step / scale).reshape(shape)
