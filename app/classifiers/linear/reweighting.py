"""Refitting a two-class logistic regression on resamples: Newton's method on row weights, from the full fit.

So near the optimum it needs no line search and no likelihood. A refit that does not settle at once is declined.
"""

import numpy as np

from app.arrays import Floats
from app.classifiers.linear.likelihood import Likelihood
from app.classifiers.linear.newton import balance

MAX_CELLS = 2_000_000  # On more, a plain fit starts from a subsample, is as quick, and copies nothing.
_ITERATIONS = 12
_TOLERANCE = 2e-4  # on the last step's change to any row's log-odds; the error left is about half its square
_MIN_EIGENVALUE = 1e-8


class Reweighting:
    def __init__(self, likelihood: Likelihood, coefficients: Floats) -> None:
        self._sign = 1.0 - 2 * likelihood.y
        # Signed, so that a row's margin is the log-odds of its own class.
        self._z = likelihood.basis.columns(likelihood.x) * self._sign
        self._margins = coefficients[0] @ self._z
        with np.errstate(over="ignore"):
            self._doubts = _doubts(self._margins)

    @np.errstate(all="ignore")
    def __call__(self, copies: Floats) -> Floats | None:
        """From each row's copies (n,) to every row's probabilities (n, 2)."""
        z, margins, doubts = self._z, self._margins, self._doubts
        for _ in range(_ITERATIONS):
            residuals = copies * doubts
            hessian = (z * (residuals * (1 - doubts))) @ z.T
            try:
                moves = np.linalg.solve(hessian, z @ residuals) @ z
            except np.linalg.LinAlgError:
                return None
            margins = margins + moves
            if np.abs(moves).max() < _TOLERANCE:
                second = _doubts(margins * self._sign)
                return np.array([1 - second, second]).T if _identified(hessian) else None
            doubts = _doubts(margins)
        return None


def _doubts(margins: Floats) -> Floats:
    """The probability of the other class, which keeps its digits however certain the fit becomes."""
    doubts: Floats = np.exp(margins)
    doubts += 1
    return np.reciprocal(doubts, out=doubts)


def _identified(hessian: Floats) -> bool:
    """False where the rows leave a column constant or collinear, which the plain recipe would drop."""
    return bool(hessian.diagonal().all() and np.linalg.eigvalsh(balance(hessian)[0])[0] > _MIN_EIGENVALUE)
