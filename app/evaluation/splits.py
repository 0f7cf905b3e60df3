"""Which rows each refit learns from, and which it is judged on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Ints
from app.classifiers.numerics.folds import assign_folds
from app.errors import InvalidError, listing, quote
from app.evaluation.checks import check_fold_count
from app.evaluation.methods import Bootstrap, CrossValidation, Holdout, Resampling
from app.limits import Limits
from app.modelling.training.cases import Cases
from app.tabular.values import Labels


@dataclass(frozen=True)
class Splits:
    """`weights(i)` is (n,): how many times refit i learns from each row. It is judged on the rows that have 0.

    A round is `per_round` refits in a row that judge no row twice: a repeat of a cross-validation, or one sample.
    """

    noun: str
    rounds: int
    per_round: int
    weights: Callable[[int], Ints]

    def __len__(self) -> int:
        return self.rounds * self.per_round


def split(method: Resampling, cases: Cases, column: Ints | None, limits: Limits) -> Splits:
    """`column` is (n,): each row's fold or group, if the method names a column."""
    if isinstance(method, Holdout):
        return _holdout(method, cases)
    if isinstance(method, Bootstrap):
        return _bootstrap(method, cases)
    if isinstance(method, CrossValidation):
        return _cross_validation(method, cases, column, limits)
    positions = np.arange(len(cases))
    return Splits("left-out row", 1, len(cases), lambda row: (positions != row).astype(np.int64))


def column_codes(name: str, labels: Labels, cases: Cases) -> Ints:
    """(n,) the cases' values in a fold or group column, numbered from 0."""
    codes = labels.codes[cases.rows]
    if missing := int((codes < 0).sum()):
        raise InvalidError(
            "missing_fold",
            f"The fold or group column {quote(name)} is empty in {missing:,} of the rows to judge. "
            "Give every row a value.",
        )
    return np.unique(codes, return_inverse=True)[1]


def _holdout(method: Holdout, cases: Cases) -> Splits:
    random = np.random.default_rng(method.seed)
    members = _members(cases)
    # Rounding the running total keeps the whole as near to the fraction as each class is.
    shares = np.diff(np.rint(np.cumsum([0, *map(len, members)]) * method.fraction)).astype(int)
    weights = np.ones(len(cases), dtype=np.int64)
    for rows, held_out in zip(members, shares, strict=True):
        weights[random.choice(rows, min(max(held_out, 1), len(rows) - 1), replace=False)] = 0
    return Splits("holdout", 1, 1, lambda _: weights)


def _bootstrap(method: Bootstrap, cases: Cases) -> Splits:
    members = _members(cases)

    def weights(sample: int) -> Ints:
        random = np.random.default_rng([method.seed, sample])
        drawn = np.concatenate([rows[random.integers(len(rows), size=len(rows))] for rows in members])
        return np.bincount(drawn, minlength=len(cases))

    return Splits("bootstrap sample", method.samples, 1, weights)


def _cross_validation(method: CrossValidation, cases: Cases, column: Ints | None, limits: Limits) -> Splits:
    count = method.fold_count
    distinct = len(cases) if column is None else int(column.max()) + 1
    if column is not None and method.fold_column is not None:
        count, assignments = distinct, [column]
        check_fold_count(count, limits)
    elif distinct < count:
        raise InvalidError(
            "too_many_folds",
            f"There are {count} folds, but {quote(method.column)} has only {distinct} groups. Use fewer `folds`.",
        )
    else:
        seeds = np.random.SeedSequence(method.seed).generate_state(method.repeats).tolist()
        assignments = [assign_folds(cases.y, count, seed, column) for seed in seeds]
    if column is not None:
        for folds in assignments:
            _check_classes_are_spread(cases, folds, str(method.column))
    return Splits("fold", len(assignments), count, lambda i: (assignments[i // count] != i % count).astype(np.int64))


def _check_classes_are_spread(cases: Cases, folds: Ints, column: str) -> None:
    if confined := [name for name, rows in zip(cases.classes, _members(cases), strict=True) if not np.ptp(folds[rows])]:
        raise InvalidError(
            "class_in_one_fold",
            f"{quote(column)} puts every row of {listing(confined)} in one fold, so the refit for that fold could "
            "not learn the class. Use a column that spreads each class over at least two folds.",
        )


def _members(cases: Cases) -> list[Ints]:
    return [np.flatnonzero(cases.y == j) for j in range(len(cases.classes))]
