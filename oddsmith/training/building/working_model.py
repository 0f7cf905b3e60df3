"""A quick model on binned features, which tells the searches what each candidate would add."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.design import Predictor
from oddsmith.classifiers.numerics.arithmetic import sigmoid
from oddsmith.classifiers.scorecard.binning import Outcomes, bin_feature
from oddsmith.classifiers.scorecard.evidence import evidence_of
from oddsmith.scoring.inputs.features import Feature
from oddsmith.training.cases import Cases

Singles = NDArray[np.float32]

SEARCH_ROWS = 25_000  # of each class
MAX_BINS = 8
RIDGE = 1.0
MAX_MOVE = 3.0  # of a row's log-odds in one Newton step
MAX_STEPS = 25
TOLERANCE = 0.02  # on the largest such move


def sample_by_class(y: Ints, most: int, seed: int) -> Ints:
    """Draws up to `most` rows of each class. In log-odds that moves only the intercept, so they need no weights."""
    random = np.random.default_rng(seed)
    return np.sort(np.concatenate([random.permutation(np.flatnonzero(y == k))[:most] for k in (0, 1)]))


def rows_to_search(cases: Cases, seed: int) -> Cases:
    """Samples two-class cases, and scales their weights so that the likelihood claims only the evidence they hold.

    Weights are taken relative to their class's mean, then divided by the design effect of the weights and the groups.
    """
    if np.bincount(cases.y).max() > SEARCH_ROWS:
        cases = cases.take(sample_by_class(cases.y, SEARCH_ROWS, seed))
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    weights = weights * (np.bincount(cases.y) / np.bincount(cases.y, weights))[cases.y]
    errors = cases.y - cases.y.mean()
    by_row = weights * errors
    by_group = by_row if cases.groups is None else np.bincount(cases.groups, by_row)
    return replace(cases, weights=weights * (by_row @ errors) / max(by_group @ by_group, by_row @ by_row))


def outcomes_of(cases: Cases) -> Outcomes:
    return Outcomes(cases.y == cases.positive, np.ones(len(cases)) if cases.weights is None else cases.weights, 1.0)


def quantities(feature: Feature, column: Floats) -> Floats:
    """Returns a numeric column with its special values blank."""
    return np.where(np.isin(column, feature.special), np.nan, column) if feature.special else column


def centred_ranks(feature: Feature, column: Floats) -> Singles:
    """Returns each number's rank from −1 to 1, and 0 for a blank, a special value or one of over two levels."""
    ranks = np.zeros(len(column), dtype=np.float32)
    if len(feature.levels or ()) <= 2:
        known = ~np.isnan(quantities(feature, column))
        _, index, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        ranks[known] = ((2 * counts.cumsum() - counts) / len(index) - 1)[index]
    return ranks


def correlations(columns: Singles) -> Floats:
    """Returns the sizes of the correlations (p, p) of columns (p, n). A constant one has none."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred[np.ptp(columns, axis=1) == 0] = 0
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-20
    sizes: Floats = np.abs(centred @ centred.T).astype(np.float64)
    return sizes


def log_loss(positive: Mask, weights: Floats, log_odds: Floats) -> float:
    return float(weights @ np.logaddexp(0, np.where(positive, -log_odds, log_odds)))


class Candidate(NamedTuple):
    """A feature's `values` (n,), the `risk` (n,) of their bins in log-odds, and their `ranks` (n,).

    `freedom` is how many figures the bins took from the outcomes, the search for them included.
    """

    feature: Feature
    values: Floats
    risk: Singles
    ranks: Singles
    freedom: int


def candidate_of(feature: Feature, values: Floats, outcomes: Outcomes, monotone: int = 0) -> Candidate:
    predictor = Predictor(feature.name, feature.levels, feature.special, monotone=monotone)
    binning = bin_feature(predictor, values, outcomes, MAX_BINS)
    risk = -evidence_of(predictor, binning).weights.astype(np.float32)[binning.bins(values)]
    distinct, bins = len(np.unique(values)), int(binning.counts.any(axis=1).sum())
    freedom = distinct - 1 if feature.levels else min(distinct - 1, bins - 1 + binning.slots.ordinary)
    return Candidate(feature, values, risk, centred_ranks(feature, values), freedom)


class WorkingModel:
    """A logistic regression on the risk of each included candidate's bins and, if it is `smooth`, on its ranks too."""

    def __init__(self, outcomes: Outcomes, *, smooth: bool) -> None:
        self.outcomes = outcomes
        self.smooth = smooth
        self._x = np.ones((1, len(outcomes.positive)))
        self._coefficients = np.zeros(1)
        self._fit()

    def include(self, candidate: Candidate) -> None:
        added = [candidate.risk, candidate.ranks] if self.smooth and candidate.ranks.any() else [candidate.risk]
        self._x = np.vstack([self._x, *added])
        self._coefficients = np.append(self._coefficients, np.zeros(len(added)))
        self._fit()

    @property
    def loss(self) -> float:
        return log_loss(self.outcomes.positive, self.outcomes.weights, self.log_odds)

    def scores(self, columns: Singles) -> tuple[Floats, Floats]:
        """Returns the score (p,) of each of the columns (p, n), and its variance given those that are included."""
        variances = self.variances.astype(np.float32)
        shared = (self._x.astype(np.float32) * variances) @ columns.T
        explained = (shared * np.linalg.solve(self._hessian, shared)).sum(axis=0)
        alone = np.einsum("pn,pn,n->p", columns, columns, variances)
        scores = (columns @ self.residuals.astype(np.float32)).astype(np.float64)
        return scores, np.maximum(alone - explained, 0) + RIDGE

    def _fit(self) -> None:
        positive, weights = self.outcomes.positive, self.outcomes.weights
        penalty = np.append(1e-9, np.full(len(self._x) - 1, RIDGE))
        for _ in range(MAX_STEPS):
            self.log_odds = self._coefficients @ self._x
            p = sigmoid(self.log_odds)
            self.residuals, self.variances = weights * (positive - p), weights * p * (1 - p)
            scaled = self._x * np.sqrt(self.variances)
            self._hessian = scaled @ scaled.T + np.diag(penalty)
            step = np.linalg.solve(self._hessian, self._x @ self.residuals - penalty * self._coefficients)
            if (move := np.abs(step @ self._x).max()) < TOLERANCE:
                break
            self._coefficients += step * min(1, MAX_MOVE / move)
