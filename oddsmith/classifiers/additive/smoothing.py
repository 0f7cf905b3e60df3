"""Fitting an additive model: Newton's method, with the priors' variances re-estimated between steps.

The coefficients are one vector: the intercept, then each term's.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.additive.terms import Kind, Term, place
from oddsmith.classifiers.numerics.arithmetic import sigmoid, slices
from oddsmith.classifiers.numerics.folds import MANY_ROWS
from oddsmith.classifiers.whole_features import CHANCE_DEVIANCE
from oddsmith.parallel import parallel_map

MAX_STEPS = 30
MAX_HALVINGS = 30
UPDATES_PER_STEP = 2
TOLERANCE = 0.01  # on a step's root mean square change to the rows' log-odds
BLOCK_ROWS = 20_000
DENSE_ROWS = 1000
DENSE_SHARE = 0.1  # of filled cells, from which a dense product beats a sparse one
MAX_MOVE = 3  # of a row's log-odds in one step; an overshoot would mislead the next estimate of the variances
VARIANCE_RANGE = (1e-7, 25)

USUAL_VARIANCE: dict[Kind, float] = {"trend": 0.1, "bend": 0.01, "steps": 0.01, "levels": 0.1, "codes": 0.5}
# In degrees of freedom: how hard a variance is pulled toward its kind's, and that toward the usual one.
PULL = 2.0
USUAL_PULL = 0.1


class Smoothed(NamedTuple):
    """Each term's slots' `heights` and effective `degrees_of_freedom`; all zero if no better than chance.

    `held_out` (n,) are the rows' log-odds, each about as if that row had been left out of the fit.
    """

    intercept: float
    heights: list[Floats]
    degrees_of_freedom: list[float]
    converged: bool
    held_out: Floats


class _Likelihood:
    """Rows are held as sparse weights on the slots: one or two numbers for a feature, however many slots it has."""

    def __init__(self, terms: Sequence[Term], x: Floats, positive: Mask, weights: Floats) -> None:
        self._terms, self._y, self.weights = terms, positive, weights
        self._heights = sparse.block_diag([[[1.0]], *(sparse.csr_array(term.heights) for term in terms)], format="csr")
        self._blocks = [(rows, self._on_slots(x[rows])) for rows in slices(len(x), BLOCK_ROWS)]

    def _on_slots(self, x: Floats) -> sparse.csr_array:
        places: list[Ints] = [np.zeros(len(x), dtype=np.int64)]
        shares: list[Floats] = [np.ones(len(x))]
        start = 1
        for term, column in zip(self._terms, x.T, strict=True):
            slot, before = place(term.slots, term.joined, column)
            places += [start + slot - 1, start + slot]
            shares += [before, 1 - before]
            start += len(term.slots)
        starts = np.arange(len(x) + 1, dtype=np.int32) * len(places)
        cells = np.array(shares, dtype=np.float32).T.ravel(), np.array(places, dtype=np.int32).T.ravel(), starts
        block = sparse.csr_array(cells, shape=(len(x), start))
        block.eliminate_zeros()
        return block

    def log_odds(self, coefficients: Floats) -> Floats:
        heights = self._heights @ coefficients
        return np.concatenate([block @ heights for _, block in self._blocks])

    def loss(self, log_odds: Floats) -> float:
        return float(self.weights @ np.logaddexp(0, np.where(self._y, -log_odds, log_odds)))

    def derivatives(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The gradient (k,) and Hessian (k, k) of the loss."""
        p = sigmoid(log_odds)
        residuals, variances = self.weights * (p - self._y), self.weights * p * (1 - p)

        def of_block(part: tuple[slice, sparse.csr_array]) -> Floats:
            rows, block = part
            data = block.data * np.sqrt(variances[rows]).repeat(np.diff(block.indptr))
            scaled = sparse.csr_array((data, block.indices, block.indptr), shape=block.shape)
            if scaled.nnz < DENSE_SHARE * math.prod(scaled.shape):
                return np.asarray((scaled.T.tocsr() @ scaled).toarray())
            return sum((it.T @ it for it in _dense_parts(scaled)), np.zeros(1))

        gradient = np.sum([residuals[rows] @ block for rows, block in self._blocks], axis=0)
        hessian = sum(parallel_map(of_block, self._blocks), np.zeros(1))
        return gradient @ self._heights, self._heights.T @ hessian @ self._heights

    def left_out(self, log_odds: Floats, posterior: Floats, freedom: float) -> Floats:
        """Return each row's log-odds after one Newton step that takes the row out of the fit."""
        p = sigmoid(log_odds)
        information = self.weights * p * (1 - p)
        if len(p) >= MANY_ROWS:  # No one row matters, so the average variance serves.
            variances = np.full(len(p), freedom / information.sum())
        else:
            on_slots = self._heights @ posterior @ self._heights.T
            parts = (it for _, block in self._blocks for it in _dense_parts(block))
            variances = np.concatenate([np.einsum("ij,ij->i", it @ on_slots, it) for it in parts])
        rest = np.maximum(1 - variances * information, 0.1)
        moved: Floats = log_odds + variances * self.weights * (p - self._y) / rest
        return moved


def _dense_parts(block: sparse.csr_array) -> Iterator[Floats]:
    return (block[rows].toarray().astype(np.float64, copy=False) for rows in slices(block.shape[0], DENSE_ROWS))


class _Prior:
    """Each term's coefficients are normal, with a covariance that is the sum of its shapes, each times a variance."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = terms
        ends = accumulate((term.heights.shape[1] for term in terms), initial=1)
        self.parts = [slice(start, end) for start, end in pairwise(ends)]
        self._kinds = np.array([shape.kind for term in terms for shape in term.shapes])
        self._usual = np.array([USUAL_VARIANCE[shape.kind] for term in terms for shape in term.shapes])
        self._variances = self._usual

    def precision(self, smoothing: float = 1) -> Floats:
        variances, size = iter(self._variances), self.parts[-1].stop
        precision = np.zeros((size, size))
        for term, part in zip(self._terms, self.parts, strict=True):
            if term.shapes:
                covariance = np.sum([next(variances) * shape.covariance for shape in term.shapes], axis=0)
                precision[part, part] = smoothing * np.linalg.inv(covariance)
        return precision

    def update(self, hessian: Floats, target: Floats) -> None:
        """One Fellner–Schall step: a variance becomes its shape's sum of squares over its degrees of freedom.

        Each is pulled toward that of all the shapes of its kind, so that a feature with little evidence borrows from
        the others.
        """
        precision = self.precision()
        posterior = _inverse(hessian + precision)
        pulls, figures = precision @ (posterior @ target), []
        for term, part in zip(self._terms, self.parts, strict=True):
            own = precision[part, part]
            learnt = own - own @ posterior[part, part] @ own
            figures += [
                (pulls[part] @ it.covariance @ pulls[part], np.vdot(learnt, it.covariance)) for it in term.shapes
            ]
        squares, freedom = np.maximum(np.reshape(figures, (-1, 2)), 0).T * [self._variances**2, self._variances]
        alike = self._kinds == self._kinds[:, None]
        pooled = (alike @ squares + USUAL_PULL * self._usual) / (alike @ freedom + USUAL_PULL)
        self._variances = np.clip((squares + PULL * pooled) / (freedom + PULL), *VARIANCE_RANGE)


def smooth(terms: Sequence[Term], x: Floats, positive: Mask, weights: Floats, smoothing: float) -> Smoothed:
    likelihood, prior = _Likelihood(terms, x, positive, weights), _Prior(terms)
    coefficients = np.zeros(prior.parts[-1].stop)
    coefficients[0] = np.log(weights[positive].sum() / weights[~positive].sum())
    signs = np.zeros(len(coefficients))
    for term, part in zip(terms, prior.parts, strict=True):
        signs[part][: term.steps] = term.monotone
    log_odds = likelihood.log_odds(coefficients)
    base_rate, base_loss = float(coefficients[0]), likelihood.loss(log_odds)
    doubt = np.diag(np.concatenate([[0], *(term.doubt for term in terms)]))
    for _ in range(MAX_STEPS):
        gradient, hessian = likelihood.derivatives(log_odds)
        target = hessian @ coefficients - gradient
        for _ in range(UPDATES_PER_STEP):
            prior.update(hessian + doubt, target)
        precision = prior.precision(smoothing) + doubt
        posterior = _inverse(hessian + precision)
        step = _with_signs(posterior @ target, posterior, signs) - coefficients
        moves = likelihood.log_odds(step)
        size = _step_size(likelihood, precision, coefficients, step, log_odds, moves)
        coefficients, log_odds = coefficients + size * step, log_odds + size * moves
        if converged := bool(np.average(np.square(moves), weights=weights) < TOLERANCE**2):
            break
    freedom = np.einsum("ij,ji->i", posterior, hessian)
    # Akaike's estimate of the gain on new rows.
    if 2 * (base_loss - likelihood.loss(log_odds) - freedom[1:].sum()) < CHANCE_DEVIANCE:
        flat = [np.zeros(len(term.slots)) for term in terms]
        return Smoothed(base_rate, flat, [0.0] * len(terms), True, np.full(len(x), base_rate))
    return Smoothed(
        float(coefficients[0]),
        [term.heights @ coefficients[part] for term, part in zip(terms, prior.parts, strict=True)],
        [float(freedom[part].sum()) for part in prior.parts],
        converged,
        likelihood.left_out(log_odds, posterior, float(freedom.sum())),
    )


def _inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, in a third of the general method's time."""
    upper = linalg.lapack.dpotri(linalg.cholesky(matrix, check_finite=False))[0]
    inverse: Floats = upper + np.triu(upper, 1).T
    return inverse


def _with_signs(best: Floats, posterior: Floats, signs: Floats) -> Floats:
    """The likeliest coefficients of a normal posterior among those with `signs` (k,), where 0 leaves one free."""
    held = np.flatnonzero(signs)
    if (best[held] * signs[held] >= 0).all():
        return best
    whitener = np.linalg.inv(np.linalg.cholesky(posterior[np.ix_(held, held)]))
    allowed = signs[held] * optimize.nnls(whitener * signs[held], whitener @ best[held], maxiter=30 * len(held))[0]
    moved: Floats = best + posterior[:, held] @ (whitener.T @ (whitener @ (allowed - best[held])))
    moved[held] = allowed
    return moved


def _step_size(
    likelihood: _Likelihood, precision: Floats, coefficients: Floats, step: Floats, log_odds: Floats, moves: Floats
) -> float:
    """The share of a step to take: at most `MAX_MOVE`, and halved until it does not raise the penalised loss."""

    def loss(size: float) -> float:
        there = coefficients + size * step
        return likelihood.loss(log_odds + size * moves) + float(there @ precision @ there) / 2

    here, sizes = loss(0), MAX_MOVE / max(np.abs(moves).max(), MAX_MOVE) * 0.5 ** np.arange(MAX_HALVINGS)
    return next((size for size in sizes.tolist() if loss(size) <= here), 0)
