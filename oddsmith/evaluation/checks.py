"""Refusing an evaluation that cannot work, before anything is fitted."""

from collections.abc import Collection, Mapping
from datetime import date

from oddsmith.errors import InvalidError, quote
from oddsmith.evaluation.methods import Bootstrap, CrossValidation, LeaveOneOut, OutOfTime, Resampling
from oddsmith.evaluation.refits import may_have_closed_form
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training.checks import require_columns

MOST_POOLED = 50_000_000
_OUT_OF_BAG = 0.368
_FIRST_BARE_DATE, _LAST_BARE_DATE = 1900_01, 2099_12_31


def check_method(
    method: Resampling,
    recipe: Recipe,
    columns: Mapping[str, Column],
    class_counts: Mapping[str, int] | None,
    limits: Limits,
) -> None:
    """As far as the training dataset's profile and the classes' sizes, if they are known, can show."""
    if isinstance(method, OutOfTime):
        _check_dates(method, columns)
    elif method.column is not None:
        _check_column(method.column, recipe, columns)
    if isinstance(method, CrossValidation) and method.fold_column is not None:
        check_fold_count(columns[method.fold_column].distinct or 0, limits)
    if class_counts is not None:
        check_resampling(method, class_counts, limits)
        if isinstance(method, LeaveOneOut) and not may_have_closed_form(recipe):
            check_leave_one_out(sum(class_counts.values()), limits)


def check_both_sides(method: OutOfTime, earliest: date, latest: date) -> None:
    if not earliest < method.from_ <= latest:
        lack = (
            f"before {method.from_} to learn from" if method.from_ <= earliest else f"from {method.from_} on to judge"
        )
        raise InvalidError(
            "no_rows_on_one_side",
            f"There are no rows {lack}: {quote(method.date_column)} runs from {earliest} to {latest}. "
            "Choose a date between those.",
        )


def check_may_hold_dates(column: Column) -> None:
    """Cells such as 20180131 and 2018Q1 can be read as dates, though they do not make a column's type `date`."""
    if column.type == "numeric":
        plausible = _FIRST_BARE_DATE <= (column.min or 0) <= (column.max or 0) <= _LAST_BARE_DATE
    else:
        plausible = all(any(map(str.isdigit, level)) for level in column.levels or ())
    if not plausible:
        raise InvalidError(
            "not_a_date",
            f"{quote(column.name)} is {column.type}, not dates. Choose a column with cells such as 2018-01-31.",
        )


def _check_dates(method: OutOfTime, columns: Mapping[str, Column]) -> None:
    require_columns([method.date_column], columns)
    column = columns[method.date_column]
    check_may_hold_dates(column)
    if column.earliest and column.latest:
        check_both_sides(method, column.earliest, column.latest)


def _check_column(name: str, recipe: Recipe, present: Collection[str]) -> None:
    """A fold column or a group column."""
    require_columns([name], present)
    if name == recipe.target or name in (recipe.features or ()):
        raise InvalidError(
            "fold_column_in_use",
            f"The fold or group column {quote(name)} is also {'the target' if name == recipe.target else 'a feature'}"
            " of the model. Choose another column, or train with `features` that leave it out.",
        )


def check_resampling(method: Resampling, class_counts: Mapping[str, int], limits: Limits) -> None:
    smallest = min(class_counts, key=class_counts.__getitem__)
    fewest = class_counts[smallest]
    if isinstance(method, CrossValidation) and method.fold_column is None:
        check_fold_count(method.fold_count, limits)
        if method.fold_count > fewest:
            raise InvalidError(
                "too_many_folds",
                f"There are {method.fold_count} folds, but the class {quote(smallest)} has only {fewest} rows, and "
                "every fold needs one. Use fewer `folds`, or `leave_one_out`.",
            )
    refits, noun, _ = _size(method)
    if refits > limits.max_samples:
        raise InvalidError(
            "too_many_samples",
            f"There are {quote(refits)} {noun}; the limit is {limits.max_samples:,}. Use fewer.",
        )
    check_pooling(method, class_counts)
    if fewest < 2:
        raise InvalidError(
            "class_too_small",
            f"The class {quote(smallest)} has too few rows ({fewest}) to be both learnt from and held out. "
            "Merge it with another class, or evaluate on a `test` dataset.",
        )


def check_fold_count(folds: int, limits: Limits) -> None:
    if folds > limits.max_folds:
        raise InvalidError(
            "too_many_folds", f"There are {quote(folds)} folds; the limit is {limits.max_folds}. Use fewer."
        )


def check_leave_one_out(rows: int, limits: Limits) -> None:
    """For a model that has to be refitted for each row."""
    if rows > limits.max_refits:
        raise InvalidError(
            "too_many_refits",
            f"Leave-one-out would refit this model {rows:,} times; the limit is {limits.max_refits:,}. "
            "Use `cross_validation`, which estimates the same thing.",
        )


def check_pooling(method: Resampling, class_counts: Mapping[str, int], segmentations: int = 0) -> None:
    """Every prediction is held in memory, once for all the rows and once for each column that segments them."""
    refits, noun, times_judged = _size(method)
    per_row = (len(class_counts) if len(class_counts) > 2 else 1) * (1 + segmentations)
    if (pooled := times_judged * sum(class_counts.values()) * per_row) > MOST_POOLED:
        raise InvalidError(
            "too_many_samples",
            f"{refits:,} {noun} would pool about {pooled:,.0f} probabilities; the limit is {MOST_POOLED:,}. "
            "Use fewer: on this many rows, a few are enough.",
        )


def _size(method: Resampling) -> tuple[int, str, float]:
    """The refits that the request sets, what they are called, and how often they judge each row."""
    if isinstance(method, Bootstrap):
        return method.samples, "bootstrap samples", _OUT_OF_BAG * min(method.samples, MOST_POOLED)
    if isinstance(method, CrossValidation) and method.fold_column is None:
        return method.fold_count * method.repeats, "folds times repeats", method.repeats
    return 0, "refits", 0
