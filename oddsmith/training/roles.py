"""Which of a dataset's columns are features, and which have another role."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from oddsmith.classifiers.catalogue import CLASSIFIERS
from oddsmith.errors import InvalidError, Notice, listing, quote
from oddsmith.limits import Limits
from oddsmith.scoring.choices import Selected
from oddsmith.scoring.expressions.tree import columns_behind
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training.building.sensitive import sensitive_subject
from oddsmith.training.derived import barred_columns, expressions_of

_COLUMNS_SHOWN = 50
_OBJECTIONS = {"identifier": "is an identifier or free text", "date": "holds dates", "empty": "is empty"}


def takes_levels(column: Column, recipe: Recipe) -> bool:
    return column.type == "categorical" or column.name in recipe.categorical


def has_too_many_levels(recipe: Recipe, name: str, levels: int, limits: Limits) -> bool:
    return levels > limits.max_levels and recipe.transform_of(name).pool is None


def default_features(recipe: Recipe, columns: Sequence[Column], limits: Limits) -> list[str]:
    return [column.name for column in _candidates(recipe, columns) if not _objection(recipe, column, limits)]


def left_out(recipe: Recipe, columns: Sequence[Column], limits: Limits) -> list[Notice]:
    """Says which columns the default choice of features passed over unasked."""
    objections = ((column.name, _objection(recipe, column, limits)) for column in _candidates(recipe, columns))
    if not (passed_over := [f"{quote(name)} ({objection})" for name, objection in objections if objection]):
        return []
    message = (
        f"Identifiers, dates, free text, empty columns and those with over {limits.max_levels:,} levels are not used "
        f"as features: {', '.join(passed_over[:_COLUMNS_SHOWN])}. To use one, name it in `features` (numbers) or "
        "`categorical` (levels), and `pool` its rare levels in `transforms` if they are many."
    )
    return [Notice(code="columns_left_out", message=message)]


def named_features(recipe: Recipe) -> set[str]:
    """Returns the features that the user vouches for, which `auto` takes even if they seem sensitive or to leak."""
    return {*(recipe.features or ()), *(recipe.select.keep if recipe.select else ())}


def with_sensitive_protected(recipe: Recipe, columns: Sequence[Column]) -> Recipe:
    """For `auto`, protects each column whose name is sensitive, unless a named feature or the target rests on it."""
    if not recipe.is_automatic:
        return recipe
    needed = [*named_features(recipe), *recipe.columns]
    exempt = {*needed, *columns_behind(needed, expressions_of(recipe)), *recipe.protected}
    names = [*(column.name for column in columns), *recipe.derive]
    found = [name for name in names if sensitive_subject(name) and name not in exempt]
    return recipe.model_copy(update={"protected": [*recipe.protected, *found]})


def never_tried(recipe: Recipe, columns: Sequence[Column], limits: Limits) -> tuple[Selected, ...]:
    """Says why `auto` did not try some columns: they are protected, or their type does not suit a feature."""
    barred, reasons = barred_columns(recipe), {}
    for name in (name for name, why in barred.items() if why.endswith("`protected`")):
        subject = sensitive_subject(name)
        reasons[name] = f"It {barred[name]}" + (f", and its name suggests {subject}." if subject else ".")
    for column in () if recipe.features else _candidates(recipe, columns):
        if objection := _objection(recipe, column, limits):
            reasons[column.name] = f"It {_OBJECTIONS.get(objection, f'has {objection}')}."
    return tuple(Selected(feature=name, kept=False, reason=reason) for name, reason in reasons.items())


def check_roles(recipe: Recipe, names: Sequence[str], read: Collection[str]) -> None:
    """`names` are the features, and `read` the columns that expressions read."""
    if not names:
        raise InvalidError(
            "no_usable_features",
            f"The dataset has no numeric or categorical column besides {listing([recipe.target, *recipe.protected])}. "
            "Name the columns to use in `features`, or set their `types` when uploading.",
        )
    if recipe.target in names:
        raise InvalidError(
            "target_among_features",
            f"The target {quote(recipe.target)} is among the `features`, which gives the answer away. Remove it.",
        )
    if protected := [name for name in names if name in recipe.protected]:
        raise InvalidError(
            "protected_feature", f"`features` names {listing(protected)}, which is `protected`. Remove it from one."
        )
    if barred := [(name, why) for name, why in barred_columns(recipe).items() if name in names]:
        name, why = barred[0]
        code = "protected_feature" if why.endswith("`protected`") else "target_among_features"
        raise InvalidError(code, f"`features` names {quote(name)}, which {why}. Remove it.")
    if recipe.target in recipe.protected:
        raise InvalidError("protected_target", f"The target {quote(recipe.target)} cannot be `protected`.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidError("repeated_feature", f"`features` names {listing(repeated)} more than once.")
    if unused := [name for name in recipe.categorical if name not in (*names, *read, *_set_aside(recipe))]:
        raise InvalidError(
            "categorical_not_a_feature", f"`categorical` names {listing(unused)}, which `features` does not."
        )
    if unknown := [name for name in (recipe.select.keep if recipe.select else ()) if name not in names]:
        raise InvalidError("keep_not_a_feature", f"`select.keep` names {listing(unknown)}, which is no feature.")
    if recipe.select and len(set(recipe.select.keep)) > (recipe.select.max_features or len(names)):
        raise InvalidError("too_many_kept", "`select.keep` names more features than `select.max_features` allows.")
    if recipe.group_column in (recipe.target, *names):
        raise InvalidError(
            "group_column_in_use",
            f"The group column {quote(recipe.group_column)} is also a feature or the target. Give it one role.",
        )


def check_weight_column(recipe: Recipe, columns: Mapping[str, Column]) -> None:
    if recipe.weight_column is None:
        return
    if not recipe.classifier.takes_weights:
        able = [kind.model_fields["type"].default for kind in CLASSIFIERS if kind.takes_weights]
        raise InvalidError(
            "weights_not_supported",
            f"`{recipe.classifier.type}` cannot be fitted with a `weight_column`. Use one of {listing(able)}.",
        )
    column = columns[recipe.weight_column]
    if column.name == recipe.target or column.type == "date":
        raise InvalidError(
            "invalid_weight", f"{quote(column.name)} is the target or holds dates, so it cannot be the `weight_column`."
        )


def _set_aside(recipe: Recipe) -> set[str | None]:
    return {recipe.group_column, recipe.weight_column, *recipe.exclude, *barred_columns(recipe)}


def _candidates(recipe: Recipe, columns: Sequence[Column]) -> list[Column]:
    set_aside = _set_aside(recipe)
    return [column for column in columns if column.name not in set_aside and column.default_feature]


def _objection(recipe: Recipe, column: Column, limits: Limits) -> str | None:
    """Why a column is no default feature."""
    if column.distinct == 0:
        return "empty"
    if column.name in recipe.categorical or column.type == "numeric":
        return None
    if column.type != "categorical":
        return column.type
    is_unwieldy = has_too_many_levels(recipe, column.name, column.distinct or 0, limits)
    return f"{column.distinct:,} levels" if is_unwieldy else None
