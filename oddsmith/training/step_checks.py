"""Refusing a step that does not fit its column or its classifier, and foreseeing the columns that steps will make."""

from collections.abc import Collection, Iterable, Mapping

from oddsmith.errors import Fault, InvalidError, Notice, listing, quote
from oddsmith.scoring.inputs.cells import Blanks
from oddsmith.scoring.inputs.levels import find_level
from oddsmith.scoring.recipe import EXPANSION_DEGREE, Recipe
from oddsmith.scoring.transforms.settings import TRAITS
from oddsmith.scoring.transforms.terms import Shape
from oddsmith.tabular.profile import Column
from oddsmith.training.roles import takes_levels


def check_steps(
    recipe: Recipe, columns: Mapping[str, Column], missing_values: Iterable[str], read: Collection[str]
) -> None:
    """`read` names the columns that expressions read, which may have special values without being features."""
    classifier, missing_values = recipe.classifier, list(missing_values)
    if classifier.takes_features and (recipe.degree > 1 or (recipe.tune and EXPANSION_DEGREE in recipe.tune.grid)):
        raise InvalidError("invalid_expansion", f"`{classifier.type}` takes no products of features. Remove `expand`.")
    for name, transform in recipe.transforms.items():
        if name not in columns or columns[name].distinct == 0:  # Only a policy declares it, or it has no values.
            continue
        if name not in (recipe.features or ()) and not (name in read and set(transform.steps) <= {"special"}):
            raise _refusal(name, "is no feature. Name it in `features` or `categorical`, or remove its steps")
        is_categorical = takes_levels(columns[name], recipe)
        if misfits := [step for step in transform.steps if TRAITS[step].for_levels != is_categorical]:
            holds, needs = ("levels", "numbers") if is_categorical else ("numbers", "levels")
            raise _refusal(name, f"holds {holds}, and `{misfits[0]}` is a step for {needs}")
        if transform.monotone and not classifier.takes_features:
            raise _refusal(
                name,
                f"is `monotone`, which `{classifier.type}` cannot promise. "
                "Use `additive`, `blend`, `boosted_trees` or `scorecard`",
            )
        if transform.groups:
            _check_groups(name, transform.groups, columns[name], recipe)
        blanked = Blanks.of_upload(columns[name], missing_values)
        if lost := list(filter(blanked.covers, transform.special or ())):
            raise _refusal(
                name,
                f"has {listing(lost)} as `special`, but the upload made that a missing value. Upload it again without",
            )


def _check_groups(name: str, groups: Iterable[Iterable[str]], column: Column, recipe: Recipe) -> None:
    if not is_scorecard(recipe):
        raise _refusal(name, "has `groups`, which are a scorecard's bins. For another type, group levels with `derive`")
    if column.levels is not None and len(column.levels) == column.distinct:
        named = [level for group in groups for level in group]
        if unknown := [
            it for it, code in zip(named, find_level(list(column.levels), named), strict=True) if code is None
        ]:
            raise _refusal(name, f"has no level {listing(unknown)}. Its levels are {listing(column.levels, 30)}")


def is_scorecard(recipe: Recipe) -> bool:
    return "scorecard" in (recipe.classifier.type, getattr(recipe.classifier, "form", None))


def ignored_steps(recipe: Recipe) -> list[Notice]:
    ignored = [
        f"`{step}` on {quote(name)}"
        for name, transform in recipe.transforms.items()
        for step in transform.steps
        if TRAITS[step].reshapes or (step == "clip" and transform.cuts)
    ]
    if not (ignored and recipe.classifier.takes_features):
        return []
    message = (
        f"`{recipe.classifier.type}` finds each feature's shape by itself, and takes `cuts` in the data's own units, "
        f"so these were not applied: {', '.join(ignored)}."
    )
    return [Notice(code="steps_ignored", message=message)]


def expected_shape(recipe: Recipe, name: str, levels: int | None, has_blanks: bool) -> Shape:
    """The most columns that a feature can give. `levels` is None for a number."""
    if recipe.classifier.takes_features:
        return Shape(1, has_powers=False)
    transform, blanks = recipe.transform_of(name), int(has_blanks and recipe.missing in ("auto", "indicate"))
    if levels is not None:
        levels = min(levels, int(min(1 / transform.pool, levels)) + 1) if transform.pool else levels
        return Shape(levels - 1 + blanks, has_powers=False, are_dummies=True)
    curve = transform.curve_columns
    return Shape((curve or 1) + blanks + len(transform.special or ()), has_powers=not curve)


def _refusal(name: str, complaint: str) -> InvalidError:
    message = f"{quote(name)} {complaint}."
    return InvalidError("invalid_transform", f"In `transforms`, {message}", [Fault(column=name, message=message)])
