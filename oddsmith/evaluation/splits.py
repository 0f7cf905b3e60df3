"""Which rows each refit learns from, and which it is judged on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.classifiers.numerics.folds import assign_folds
from oddsmith.errors import InvalidError, listing, quote
from oddsmith.evaluation.checks import check_both_sides, check_fold_count
from oddsmith.evaluation.methods import Bootstrap, CrossValidation, Holdout, OutOfTime, Resampling
from oddsmith.limits import Limits
from oddsmith.training.cases import Cases, column_codes

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class Split(NamedTuple):
    copies: Ints
    """(n,) how many times the refit learns from each case."""
    judged: Ints
    """The positions of the cases that it is judged on. A case may be neither learnt from nor judged."""

    @staticmethod
    def judging_the_rest(copies: Ints) -> "Split":
        return Split(copies, np.flatnonzero(copies == 0))


@dataclass(frozen=True)
class Splits:
    """The training and held-out rows of every refit. `draw(i)` is the split of refit i.

    A round is `per_round` refits in a row that judge no row twice: a repeat of a cross-validation, or one sample.
    """

    noun: str
    rounds: int
    per_round: int
    draw: Callable[[int], Split]
    groups: Ints | None = None
    """(n,) the groups that these splits keep together, and so inner folds must too."""

    def __len__(self) -> int:
        return self.rounds * self.per_round


def split(method: Resampling, cases: Cases, table: "Table | None", limits: Limits) -> Splits:
    """The cases' table is needed if the method names a column."""
    if isinstance(method, Holdout):
        return _holdout(method, cases)
    if isinstance(method, Bootstrap):
        return _bootstrap(method, cases)
    if isinstance(method, OutOfTime):
        assert table is not None
        return _out_of_time(method, cases, table)
    if isinstance(method, CrossValidation):
        column = None if table is None or method.column is None else column_codes(method.column, table, cases)
        return _cross_validation(method, cases, column, limits)
    positions = np.arange(len(cases))
    return Splits("left-out row", 1, len(cases), lambda row: Split.judging_the_rest((positions != row) * 1))


def _out_of_time(method: OutOfTime, cases: Cases, table: "Table") -> Splits:
    dates = table.dates(method.date_column)[cases.rows]
    known = dates[~np.isnat(dates)]
    if not len(known):
        raise InvalidError("no_rows_on_one_side", f"No usable row has a date in {quote(method.date_column)}.")
    check_both_sides(method, known.min().item(), known.max().item())
    is_earlier, is_later = dates < np.datetime64(method.from_), dates >= np.datetime64(method.from_)
    if absent := [
        name for name, rows in zip(cases.classes, _members(cases), strict=True) if not is_earlier[rows].any()
    ]:
        raise InvalidError(
            "class_too_small",
            f"No row before {method.from_} belongs to {listing(absent)}, so the refit could not learn that class. "
            "Choose a later date.",
        )
    only = Split(is_earlier * 1, np.flatnonzero(is_later))
    return Splits("the earlier rows", 1, 1, lambda _: only)


def _holdout(method: Holdout, cases: Cases) -> Splits:
    random = np.random.default_rng(method.seed)
    members = _members(cases)
    # Rounding the running total keeps the whole as near to the fraction as each class is.
    shares = np.diff(np.rint(np.cumsum([0, *map(len, members)]) * method.fraction)).astype(int)
    copies = np.ones(len(cases), dtype=np.int64)
    for rows, held_out in zip(members, shares, strict=True):
        copies[random.choice(rows, min(max(held_out, 1), len(rows) - 1), replace=False)] = 0
    return Splits("the holdout", 1, 1, lambda _: Split.judging_the_rest(copies))


def _bootstrap(method: Bootstrap, cases: Cases) -> Splits:
    members = _members(cases)

    def draw(sample: int) -> Split:
        random = np.random.default_rng([method.seed, sample])
        drawn = np.concatenate([rows[random.integers(len(rows), size=len(rows))] for rows in members])
        return Split.judging_the_rest(np.bincount(drawn, minlength=len(cases)))

    return Splits("bootstrap sample", method.samples, 1, draw)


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

    def draw(index: int) -> Split:
        return Split.judging_the_rest((assignments[index // count] != index % count) * 1)

    return Splits("fold", len(assignments), count, draw, None if method.group_column is None else column)


def _check_classes_are_spread(cases: Cases, folds: Ints, column: str) -> None:
    if confined := [name for name, rows in zip(cases.classes, _members(cases), strict=True) if not np.ptp(folds[rows])]:
        raise InvalidError(
            "class_in_one_fold",
            f"{quote(column)} puts every row of {listing(confined)} in one fold, so the refit for that fold could "
            "not learn the class. Use a column that spreads each class over at least two folds.",
        )


def _members(cases: Cases) -> list[Ints]:
    return [np.flatnonzero(cases.y == j) for j in range(len(cases.classes))]
