"""Training two-class support vector machines with libsvm, each with a sigmoid fitted on held-out scores."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.base import overflow
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.kernel.calibration import carries_signal, fit_sigmoid
from oddsmith.classifiers.kernel.kernels import Kernel
from oddsmith.classifiers.numerics.folds import assign_folds
from oddsmith.parallel import parallel_map

TOLERANCE = 1e-4
MAX_ITERATIONS = 2_000_000
MAX_ROW_VISITS = 10**10  # an iteration visits up to every row
FOLDS, FOLDS_ON_MANY_ROWS, MANY_ROWS = 5, 3, 20_000
CACHE_MIB = 200


class Contest(NamedTuple):
    """What one machine must tell apart: some `rows` of the design, and which of them are on its positive side."""

    rows: Ints
    is_positive: Mask

    def where(self, kept: Mask) -> "Contest":
        return Contest(self.rows[kept], self.is_positive[kept])


class Hyperplane(NamedTuple):
    """f(x) = intercept + Σ coefficients·K(x, row), over the design's rows at `support`. A coefficient is ±alpha."""

    support: Ints
    coefficients: Floats
    intercept: float
    converged: bool


class Machine(NamedTuple):
    """`held_out` is false if a class was too small to be held out, so that the sigmoid saw training scores."""

    plane: Hyperplane
    slope: float
    offset: float
    has_signal: bool
    held_out: bool


@dataclass(frozen=True, eq=False)
class Trainer:
    """`kernel` has every row of the design as a vector; `costs` (n,) bounds each row's alpha."""

    design: Design
    kernel: Kernel
    costs: Floats

    def train(self, contests: Sequence[Contest]) -> list[Machine]:
        return list(parallel_map(self._machine, contests))

    def scores(self, plane: Hyperplane, rows: Ints) -> Floats:
        kernel = replace(self.kernel, vectors=self.kernel.vectors[plane.support])
        return kernel.combine(self.design.x[rows], plane.coefficients) + plane.intercept

    def _machine(self, contest: Contest) -> Machine:
        groups = None if self.design.groups is None else self.design.groups[contest.rows]
        folds = FOLDS if len(contest.rows) <= MANY_ROWS else FOLDS_ON_MANY_ROWS
        fold = assign_folds(contest.is_positive.astype(np.int64), folds, self.design.seed, groups)
        usable = [k for k in np.unique(fold) if len(np.unique(contest.is_positive[fold != k])) == 2]
        plane, *refits = parallel_map(self._solve, [contest, *(contest.where(fold != k) for k in usable)])
        scores = np.empty(len(fold))
        for k, refit in zip(usable, refits, strict=True):
            scores[fold == k] = self.scores(refit, contest.rows[fold == k])
        seen = ~np.isin(fold, usable)
        scores[seen] = self.scores(plane, contest.rows[seen])
        slope, offset = fit_sigmoid(scores, contest.is_positive)
        return Machine(plane, slope, offset, carries_signal(scores, contest.is_positive), not seen.any())

    def _solve(self, contest: Contest) -> Hyperplane:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import SVC

        warnings.filterwarnings("ignore", category=ConvergenceWarning)  # reported as a notice instead
        solver = SVC(
            kernel={"linear": "linear", "polynomial": "poly", "radial": "rbf"}[self.kernel.name],
            gamma=self.kernel.gamma or 1,
            degree=self.kernel.degree or 1,
            coef0=1,
            tol=TOLERANCE,
            cache_size=CACHE_MIB,
            max_iter=min(MAX_ITERATIONS, MAX_ROW_VISITS // len(contest.rows)),
            random_state=0,
        )
        try:
            solver.fit(self.kernel.vectors[contest.rows], contest.is_positive, sample_weight=self.costs[contest.rows])
        except ValueError as error:  # raised for coefficients that are not finite
            raise overflow() from error
        support = contest.rows[solver.support_]
        return Hyperplane(support, solver.dual_coef_[0], float(solver.intercept_[0]), solver.fit_status_ == 0)
