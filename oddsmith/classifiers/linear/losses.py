"""Each row's part of the logistic loss, and of its derivatives with respect to the row's log-odds."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints


def two_class_terms(log_odds: Floats, y: Ints, copies: Floats | None) -> tuple[Floats, Floats, Floats]:
    """From the first class's log-odds (n,): the losses, minus their slopes, and the roots of their curvatures."""
    sign = 1.0 - 2 * y
    margin = log_odds * sign
    # Written in exp(−|margin|), the terms keep their digits however certain the fit becomes.
    root_odds = np.exp(-0.5 * np.abs(margin))
    odds = root_odds * root_odds
    likelier = 1 / (1 + odds)
    losses = np.log1p(odds) - np.minimum(margin, 0)
    residuals = np.maximum(odds, margin < 0) * likelier * sign
    spread = root_odds * likelier
    if copies is None:
        return losses, residuals, spread
    return losses * copies, residuals * copies, spread * np.sqrt(copies)


class ClassTerms(NamedTuple):
    """The arrays are (K, n), for every class but the last. All but `p` count a row's copies."""

    loss: float
    residuals: Floats
    variances: Floats
    p: Floats


def class_terms(log_odds: Floats, y: Ints, copies: Floats) -> ClassTerms:
    logs, own = log_probabilities(log_odds), (y, np.arange(len(y)))
    p = np.exp(logs)
    others = (1 - np.eye(len(p))) @ p  # 1 − p, without cancellation
    residuals = p.copy()
    residuals[own] = -others[own]
    return ClassTerms(-float(logs[own] @ copies), residuals[:-1] * copies, (p * others * copies)[:-1], p[:-1])


def log_probabilities(log_odds: Floats) -> Floats:
    """(J, n), from the log-odds (K, n) against the last class."""
    logs: Floats = np.vstack([log_odds, np.zeros(log_odds.shape[1])])
    logs -= logs.max(axis=0)
    logs -= np.log(np.exp(logs).sum(axis=0))
    return logs
