"""Refusing an evaluation that cannot work, before anything is fitted."""

from collections.abc import Collection, Mapping

from app.errors import InvalidError, quote
from app.evaluation.methods import Bootstrap, CrossValidation, Resampling
from app.limits import Limits
from app.modelling.recipe import Recipe
from app.modelling.training.checks import require_columns

MOST_POOLED = 50_000_000
_OUT_OF_BAG = 0.368


def check_column(name: str, recipe: Recipe, present: Collection[str]) -> None:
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
        _check_size(method.fold_count * method.repeats, "folds times repeats", method.repeats, class_counts, limits)
    if isinstance(method, Bootstrap):
        _check_size(
            method.samples,
            "bootstrap samples",
            _OUT_OF_BAG * min(method.samples, limits.max_samples),
            class_counts,
            limits,
        )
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


def _check_size(refits: int, noun: str, times_judged: float, class_counts: Mapping[str, int], limits: Limits) -> None:
    if refits > limits.max_samples:
        raise InvalidError(
            "too_many_samples", f"There are {quote(refits)} {noun}; the limit is {limits.max_samples:,}. Use fewer."
        )
    pooled = times_judged * sum(class_counts.values()) * (len(class_counts) if len(class_counts) > 2 else 1)
    if pooled > MOST_POOLED:
        raise InvalidError(
            "too_many_samples",
            f"{refits:,} {noun} would pool about {pooled:,.0f} probabilities; the limit is {MOST_POOLED:,}. "
            "Use fewer: on this many rows, a few are enough.",
        )
