"""Refitting a two-class logistic regression on resamples: Newton's method on row weights, from the full fit.

So near the optimum it needs no line search and no likelihood. A refit that does not settle at once is declined.
"""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.linear.coded_likelihood import CodedLikelihood
from oddsmith.classifiers.linear.likelihood import Likelihood
from oddsmith.classifiers.linear.newton import balance

MAX_CELLS = 2_000_000  # On more, a plain fit starts from a subsample, is as quick, and copies nothing.
_ITERATIONS = 12
_FEW_COLUMNS = 6
_TOLERANCE = 2e-4  # on the last step's change to any row's log-odds; the error left is about half its square
_MIN_EIGENVALUE = 1e-8
_CODED_TOLERANCE = 1e-7
_SLOWEST_RATE = 0.3  # of a step to the one before
_REFRESHES = 4


class Reweighting:
    def __init__(self, likelihood: Likelihood, coefficients: Floats) -> None:
        self._weights = likelihood.copies
        self._sign = 1.0 - 2 * likelihood.y
        # Signed, so that a row's margin is the log-odds of its own class.
        self._z = likelihood.basis.columns(likelihood.x) * self._sign
        self._margins = coefficients[0] @ self._z
        with np.errstate(over="ignore"):
            self._doubts = _doubts(self._margins)
        # A matrix product with so few columns is slower than a pass over each pair's products.
        self._products: Floats | None = None
        if (columns := len(self._z)) <= _FEW_COLUMNS:
            left, right = np.triu_indices(columns)
            self._products, self._pair_of = self._z[left] * self._z[right], np.empty((columns, columns), np.int64)
            self._pair_of[left, right] = self._pair_of[right, left] = range(len(left))

    @np.errstate(all="ignore")
    def __call__(self, copies: Floats, rows: Ints | slice) -> Floats | None:
        """From each row's copies (n,) to the probabilities (rows, 2)."""
        z, margins, doubts = self._z, self._margins, self._doubts
        if self._weights is not None:
            copies = copies * self._weights
        for _ in range(_ITERATIONS):
            residuals = copies * doubts
            hessian = self._hessian(residuals * (1 - doubts))
            try:
                moves = np.linalg.solve(hessian, z @ residuals) @ z
            except np.linalg.LinAlgError:
                return None
            margins = margins + moves
            if np.abs(moves).max() < _TOLERANCE:
                return _probabilities(margins[rows] * self._sign[rows]) if _identified(hessian) else None
            doubts = _doubts(margins)
        return None

    def _hessian(self, variances: Floats) -> Floats:
        if self._products is None:
            return (self._z * variances) @ self._z.T
        return (self._products @ variances)[self._pair_of]


class CodedReweighting:
    """With many columns a Hessian costs many gradients, so one is kept for as long as the steps shrink quickly.

    The first is the full fit's, corrected for the rows whose copies differ.
    """

    def __init__(self, likelihood: CodedLikelihood, coefficients: Floats) -> None:
        self._likelihood, self._sign = likelihood, 1.0 - 2 * likelihood.y
        self._weights = np.ones(len(likelihood.y)) if likelihood.copies is None else likelihood.copies
        self._margins = likelihood.log_odds(coefficients)[0] * self._sign
        with np.errstate(over="ignore"):
            doubts = _doubts(self._margins)
        self._variances = self._weights * doubts * (1 - doubts)
        self._hessian = likelihood.cross_products(self._variances)

    @np.errstate(all="ignore")
    def __call__(self, copies: Floats, rows: Ints | slice) -> Floats | None:
        likelihood, margins, weights = self._likelihood, self._margins, copies * self._weights
        hessian = self._hessian
        if len(changed := np.flatnonzero(copies != 1)):
            difference = (self._variances * (copies - 1))[changed]
            hessian = hessian + likelihood.subset(changed, copies[changed]).cross_products(difference)
        # Against the full fit's curvature, so that the rounding left of a level without rows is not taken for some.
        scale = np.sqrt(self._hessian.diagonal())
        solve, last, refreshes = _solver(hessian, scale), np.inf, 0
        doubts = _doubts(margins)
        while solve is not None and refreshes <= _REFRESHES:
            step = solve(likelihood.sums((weights * doubts * self._sign)[None])[0])
            moves = likelihood.log_odds(step[None])[0]
            margins, size = margins + moves * self._sign, np.abs(moves).max()
            if size < _CODED_TOLERANCE:
                return _probabilities(margins[rows] * self._sign[rows])
            doubts, slow, last = _doubts(margins), not size < _SLOWEST_RATE * last, size
            if slow:
                solve = _solver(likelihood.cross_products(weights * doubts * (1 - doubts)), scale)
                last, refreshes = np.inf, refreshes + 1
        return None


def _solver(hessian: Floats, scale: Floats) -> Callable[[Floats], Floats] | None:
    """None where the rows leave a column constant or collinear, which the plain recipe would drop."""
    from scipy.linalg import lapack  # only a fit needs it, and SciPy stays out of the API process

    root, failure = lapack.dpotrf(hessian / scale / scale[:, None])
    if failure or not root.diagonal().min() ** 2 > _MIN_EIGENVALUE:
        return None
    return lambda gradient: lapack.dpotrs(root, gradient / scale)[0] / scale


def _doubts(margins: Floats) -> Floats:
    """The probability of the other class, which keeps its digits however certain the fit becomes."""
    doubts: Floats = np.exp(margins)
    doubts += 1
    return np.reciprocal(doubts, out=doubts)


def _probabilities(log_odds_of_first: Floats) -> Floats:
    """(n, 2). Neither is taken from 1, since the smaller one's digits rank the most certain rows."""
    odds = np.exp(log_odds_of_first)
    probabilities: Floats = 1 / (1 + np.array([1 / odds, odds]).T)
    return probabilities


def _identified(hessian: Floats) -> bool:
    """False where the rows leave a column constant or collinear, which the plain recipe would drop."""
    return bool(hessian.diagonal().all() and np.linalg.eigvalsh(balance(hessian)[0])[0] > _MIN_EIGENVALUE)
