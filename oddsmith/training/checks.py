"""Refusing, in its own words, each recipe that cannot work on its data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from math import prod

from oddsmith.errors import Fault, InvalidError, Notice, listing, quote
from oddsmith.limits import Limits
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.scoring.outcomes import PositiveClass, default_positive, require_bad_positive
from oddsmith.scoring.plan import check_threshold_applies, require_two_classes
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.transforms.terms import Shape, check_term_count, count_terms, prefers_codes
from oddsmith.tabular.profile import Column
from oddsmith.training.derived import check_derived, expressions_of
from oddsmith.training.policy_checks import check_policy, policy_expressions
from oddsmith.training.roles import (
    check_roles,
    check_weight_column,
    default_features,
    has_too_many_levels,
    takes_levels,
    with_sensitive_protected,
)
from oddsmith.training.step_checks import check_steps, expected_shape, is_scorecard

_LARGEST_VALUE = 1e100
_MOST_FRACTIONAL_CLASSES = 10
_MOST_DESIGN_CELLS = 2**29


def check(
    recipe: Recipe, columns: Sequence[Column], rows: int, limits: Limits, missing_values: Iterable[str] = ()
) -> Recipe:
    """Gives the recipe with its features resolved, unless the dataset's profile alone shows it to be wrong."""
    recipe, columns = with_sensitive_protected(recipe, columns), check_derived(recipe, columns)
    resolved = check_columns(recipe, columns, rows, limits, missing_values)
    if classes := next(column for column in columns if column.name == recipe.target).levels:
        check_direction(recipe, tuple(classes))
    if recipe.policy:
        check_policy(resolved, columns)
    return resolved


def check_columns(
    recipe: Recipe, columns: Sequence[Column], rows: int, limits: Limits, missing_values: Iterable[str]
) -> Recipe:
    """The part of `check` that a refit repeats. `columns` includes the derived ones."""
    by_name = {column.name: column for column in columns}
    with_steps = [name for name in recipe.transforms if not (recipe.policy and name in recipe.policy.columns)]
    require_columns([*recipe.columns, *recipe.categorical, *recipe.exclude, *recipe.protected, *with_steps], by_name)
    names = recipe.features or default_features(recipe, columns, limits)
    recipe = recipe.model_copy(update={"features": names})
    read = {
        name for it in (*expressions_of(recipe).values(), *policy_expressions(recipe.policy)) for name in it.columns
    }
    check_roles(recipe, names, read)
    if not inputs_behind(names, expressions_of(recipe)):
        raise InvalidError("no_usable_features", f"No feature ({listing(names)}) reads any of the dataset's columns.")
    check_weight_column(recipe, by_name)
    check_steps(recipe, by_name, missing_values, read)

    target = by_name[recipe.target]
    if target.name not in recipe.derive or target.min is not None or target.distinct is not None:
        _check_target(target, rows, limits)  # A derived column that is only foreseen has no values to check.
    if all(by_name[name].missing == rows for name in names):
        raise empty_column(names[0])
    for name in names:
        _check_feature(by_name[name], recipe, limits)
    _check_grid(recipe, limits)
    if target.levels is not None:
        check_classes(recipe, target.levels, limits)
        positive_class(recipe, tuple(target.levels))
    levels = {name: by_name[name].distinct or 1 if takes_levels(by_name[name], recipe) else None for name in names}
    shapes = [expected_shape(recipe, name, count, by_name[name].missing > 0) for name, count in levels.items()]
    check_size(recipe, target.levels, shapes, limits)
    return recipe


def require_columns(names: Iterable[str], present: Collection[str]) -> None:
    unknown = [name for name in dict.fromkeys(names) if name not in present]
    if not unknown:
        return
    by_case = {name.casefold(): name for name in present}
    close = get_close_matches(unknown[0][:200].casefold(), by_case, n=1)
    hint = f"Did you mean {quote(by_case[close[0]])}? " if close else ""
    raise InvalidError(
        "unknown_column",
        f"The dataset has no column {listing(unknown)}. {hint}Its columns are {listing(present, 30)}.",
        [Fault(column=name[:200], message="The dataset has no such column.") for name in unknown[:100]],
    )


def check_classes(recipe: Recipe, counts: Mapping[str, int], limits: Limits) -> None:
    _check_class_count(recipe.target, len(counts), limits, tuple(counts))
    if recipe.threshold is not None:
        check_threshold_applies(len(counts))
    for setting in ("grades", "policy", "select", "find_ratios"):
        if getattr(recipe, setting) and not (setting == "find_ratios" and recipe.is_automatic):
            require_two_classes(len(counts), setting)
    if any(transform.monotone for transform in recipe.transforms.values()):
        require_two_classes(len(counts), "monotone")
    if recipe.tune is None:
        return
    smallest = min(counts, key=counts.__getitem__)
    if counts[smallest] < recipe.tune.folds:
        raise InvalidError(
            "too_many_folds",
            f"Tuning asks for {recipe.tune.folds} folds, but class {quote(smallest)} has only {counts[smallest]} "
            "rows. Lower `tune.folds`.",
        )


def check_size(recipe: Recipe, counts: Mapping[str, int] | None, shapes: Sequence[Shape], limits: Limits) -> None:
    """Refuses a model too large for the limits or the data. A grid passes if any of its combinations suits the data."""
    candidates = (
        [recipe.with_settings(settings) for settings in recipe.tune.combinations()] if recipe.tune else [recipe]
    )
    refusals = []
    for candidate in candidates:
        terms = count_terms(shapes, candidate.degree)
        check_term_count(terms, candidate.degree, limits.max_terms)
        if counts is None:
            continue
        is_coded = candidate.degree == 1 and candidate.classifier.takes_codes and prefers_codes(shapes)
        built = sum(1 if shape.are_dummies else shape.columns for shape in shapes) if is_coded else terms
        if built > len(shapes) and built * sum(counts.values()) > _MOST_DESIGN_CELLS:
            raise InvalidError(
                "design_too_large",
                f"Dummies and products make {terms:,} columns, which on this many rows is over the limit of "
                f"{_MOST_DESIGN_CELLS:,} numbers. Use fewer rows, features or levels, or a lower degree.",
            )
        try:
            # Redundant columns may yet be dropped, so only the fit can tell that there are too many.
            candidate.classifier.check(counts, 1 if candidate.classifier.drops_redundant else max(terms, 1))
        except InvalidError as refusal:
            refusals.append(refusal)
    if len(refusals) == len(candidates):
        raise refusals[0]


def positive_class(recipe: Recipe, classes: tuple[str, ...]) -> tuple[int | None, list[Notice]]:
    if recipe.positive_class is not None:
        if len(classes) > 2:
            raise InvalidError(
                "positive_class_needs_two_classes",
                f"`positive_class` is for two classes, and {quote(recipe.target)} has {len(classes)}. Leave it out.",
            )
        code = LevelMatcher(classes).match(recipe.positive_class)
        if code is None:
            raise InvalidError(
                "unknown_class",
                f"`positive_class` is {quote(recipe.positive_class)}, but the classes are {listing(classes)}.",
            )
        return int(code), []
    if len(classes) > 2:
        return None, []
    index, is_assumed = default_positive(recipe.target, classes)
    message = (
        f"{quote(classes[index])} was taken as the positive class, being the last in order. "
        f"Set `positive_class` to confirm it, or to choose {quote(classes[1 - index])}."
    )
    return index, [Notice(code="positive_class_assumed", message=message)] * is_assumed


def check_direction(recipe: Recipe, classes: tuple[str, ...]) -> None:
    """Refuses points, grades and a policy unless the positive class is known to be the bad one."""
    asked = {"A scorecard": is_scorecard(recipe), "A scale of grades": recipe.grades, "A policy": recipe.policy}
    positive, assumed = positive_class(recipe, classes)
    for what, is_asked in asked.items():
        if is_asked and positive is not None:
            require_bad_positive(what, recipe.target, classes, PositiveClass(positive, bool(assumed)))


def check_levels(recipe: Recipe, name: str, count: int, limits: Limits) -> None:
    if has_too_many_levels(recipe, name, count, limits):
        raise InvalidError(
            "too_many_levels",
            f"Column {quote(name)} has {count:,} levels; the limit is {limits.max_levels:,}. "
            "Merge the rare ones with a `pool` step in `transforms`, or leave it out.",
        )


def check_magnitude(name: str, low: float, high: float) -> None:
    extreme = max(low, high, key=abs)
    if abs(extreme) > _LARGEST_VALUE or 0 < abs(extreme) < 1 / _LARGEST_VALUE:
        raise InvalidError(
            "value_too_large" if abs(extreme) > 1 else "value_too_small",
            f"Column {quote(name)} reaches {extreme:g}; a feature's scale must lie between {1 / _LARGEST_VALUE:g} "
            f"and {_LARGEST_VALUE:g}. Change its units, or if that stands for no value, add it to "
            "`extra_missing_values`.",
        )


def empty_column(name: str) -> InvalidError:
    return InvalidError("empty_column", f"Column {quote(name)} has no values to learn from. Leave it out.")


def _check_target(target: Column, rows: int, limits: Limits) -> None:
    if target.missing == rows:
        raise empty_column(target.name)
    distinct = target.distinct
    if target.type == "numeric":
        fractional = any(end is not None and not float(end).is_integer() for end in (target.min, target.max))
        most = min(_MOST_FRACTIONAL_CLASSES, limits.max_classes) if fractional else limits.max_classes
        if distinct is None or distinct > most or 2 < distinct == rows - target.missing:
            raise InvalidError(
                "continuous_target",
                f"The target {quote(target.name)} looks continuous: it has {distinct or 'very many'} different "
                f"numbers. A classifier predicts classes, {limits.max_classes} at most: group the values into bands, "
                "or if they are class codes, upload the column with `types` as `categorical`.",
            )
    if distinct is not None and not target.strays:
        _check_class_count(target.name, distinct, limits, tuple(target.levels or ()))


def _check_class_count(target: str, count: int, limits: Limits, classes: tuple[str, ...]) -> None:
    if count < 2:
        named = f", {listing(classes)}," if classes else ""
        raise InvalidError(
            "one_class",
            f"The target {quote(target)} has only one class{named} in the usable rows. Training needs at least two.",
        )
    if count > limits.max_classes:
        raise InvalidError(
            "too_many_classes",
            f"The target {quote(target)} has {count:,} classes; the limit is {limits.max_classes}. "
            "Merge classes, or check that this is the column you meant.",
        )


def _check_feature(column: Column, recipe: Recipe, limits: Limits) -> None:
    if takes_levels(column, recipe):
        check_levels(recipe, column.name, column.distinct or 0, limits)
    elif column.type == "date":
        raise InvalidError(
            "unusable_feature",
            f"Column {quote(column.name)} holds dates. Use `derive` to make a number of it, such as "
            "MONTHS(opened, applied), or list it under `categorical`.",
        )
    elif column.min is not None and column.max is not None:
        check_magnitude(column.name, column.min, column.max)


def _check_grid(recipe: Recipe, limits: Limits) -> None:
    if recipe.tune is None:
        return
    size = prod(len(values) for values in recipe.tune.grid.values())
    if size > limits.max_grid_size:
        shown = f"{size:,}" if size < 10**9 else "over a billion"
        raise InvalidError(
            "grid_too_large",
            f"The grid has {shown} combinations; the limit is {limits.max_grid_size}. Try fewer values.",
        )
    if recipe.tune.folds > limits.max_folds:
        raise InvalidError("too_many_folds", f"`tune.folds` is {recipe.tune.folds}; the limit is {limits.max_folds}.")
