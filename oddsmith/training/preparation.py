"""From a table and a recipe to cases: those to train on, or those to judge a model by."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import MAX_FAULTS, InvalidError, Notice, listing, quote
from oddsmith.limits import Limits
from oddsmith.scoring.expressions.compiler import Compiler
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.scoring.inputs.rows import cell_fault, refusal
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.values import Labels
from oddsmith.training import checks, derived, roles
from oddsmith.training.cases import Cases, Derivation
from oddsmith.training.incomplete import usable_rows
from oddsmith.training.step_checks import expected_shape, ignored_steps

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


def prepare(table: "Table", recipe: Recipe, limits: Limits) -> tuple[Cases, list[Notice]]:
    """Gives the rows that a recipe trains on, with every candidate feature. Classes and levels are those rows'."""
    derived.check_derived(recipe, list(table.columns.values()))
    table = derived.with_derived(table, recipe)
    columns = list(table.columns.values())
    passed_over = [] if recipe.features else roles.left_out(recipe, columns, limits)
    recipe = checks.check_columns(recipe, columns, len(table), limits, table.missing_values)
    if table.columns[recipe.target].strays:
        derived.read_numbers(table, recipe.target)
    target = table.labels(recipe.target)
    names, unfilled = _with_values(table, recipe.features or [], target)
    values = np.empty((len(table), len(names)), order="F")
    levels = [
        derived.read_values(table, name, out, as_levels=roles.takes_levels(table.columns[name], recipe))
        for name, out in zip(names, values.T, strict=True)
    ]

    rows, warnings = usable_rows(table, recipe, names, values, target)
    values = _keep_rows(values, rows)
    y = target.codes[rows].astype(np.int64)
    classes = _renumber(y, target.levels)
    features = tuple(_describe(recipe, *column, limits) for column in zip(names, values.T, levels, strict=True))
    cases = Cases(features, values, y, classes, None, rows, weights=read_weights(table, recipe, rows))

    checks.check_classes(recipe, cases.class_counts(), limits)
    shapes = [
        expected_shape(
            recipe, feature.name, len(feature.levels) if feature.levels else None, bool(np.isnan(column).any())
        )
        for feature, column in zip(features, values.T, strict=True)
    ]
    checks.check_size(recipe, cases.class_counts(), shapes, limits)
    positive, assumed = checks.positive_class(recipe, classes)
    groups = _groups(table, recipe.group_column, rows) if recipe.group_column else None
    cases = replace(cases, positive=positive, groups=groups, derivation=_derivation(table, recipe, cases, limits))
    return cases, passed_over + unfilled + warnings + assumed + ignored_steps(recipe)


def cases_to_judge(table: "Table", model: Model) -> tuple[Cases, list[Notice]]:
    """Another dataset's rows, read as the model reads any. They have weights if the dataset has the model's column."""
    model = model.deciding_by(policy=None)
    recipe, schema = model.recipe, model.schema
    checks.require_columns([*derived.target_columns(recipe, table.columns), *schema.names], table.columns)
    table = derived.with_derived(table, recipe, [recipe.target, recipe.weight_column], model.reading.missing_codes)
    y = schema.read_classes(table, recipe.target, model.classes)
    read = schema.read_table(table, keep_incomplete=True)
    target, required = Labels(y.astype(np.int32), model.classes), [not it.accepts_missing for it in model.features]
    rows, warnings = usable_rows(table, recipe, model.feature_names, read.checked(), target, required=required)
    weights = read_weights(table, recipe, rows)
    derivation = None if model.lineage.is_direct else Derivation(model.inputs, read.inputs[rows], model.derived)
    values = _keep_rows(read.values, rows)
    cases = Cases(model.features, values, y[rows], model.classes, model.positive, rows, None, weights, derivation)
    if recipe.weight_column is not None and weights is None:
        message = f"These rows have no column {quote(recipe.weight_column)}, so each counts once, unlike in training."
        warnings.append(Notice(code="weights_absent", message=message))
    return cases, reading_warnings(schema, table) + warnings


def _with_values(table: "Table", names: Sequence[str], target: Labels) -> tuple[list[str], list[Notice]]:
    """Leaves out the features that are blank wherever the outcome is known, as a rare column of a snapshot may be."""
    labelled = target.codes >= 0
    empty = [name for name in names if table.columns[name].missing and not table.filled(name)[labelled].any()]
    if len(empty) == len(names):
        raise checks.empty_column(names[0])
    message = f"Left out for having no values to learn from: {listing(empty, 50)}."
    return [name for name in names if name not in empty], [Notice(code="empty_features", message=message)] * bool(empty)


def _derivation(table: "Table", recipe: Recipe, cases: Cases, limits: Limits) -> Derivation | None:
    if not (expressions := derived.expressions_of(recipe)):
        return None
    features = {feature.name: feature for feature in cases.features}
    names = [name for name in features if name in expressions]
    inputs, values = derived.read_inputs(table, recipe, inputs_behind(names, expressions))
    values, compiler = _keep_rows(values, cases.rows), Compiler(inputs, expressions)
    for name in names:
        compiler.column(name)
    for index, (column, own) in enumerate(zip(inputs, values.T, strict=True)):
        if column.name in features:
            inputs[index], own[:] = cases.column(column.name)
        else:
            compared = compiler.compared.get(column.name, [])
            inputs[index] = derived.without_unnamed_levels(column, own, compared, limits.max_levels)
    return Derivation(tuple(inputs), values, expressions)


def _keep_rows(values: Floats, rows: Ints) -> Floats:
    """Compacts a column-major matrix within its own memory, as it may be most of what the process holds."""
    if len(rows) == len(values) or not values.size:
        return values[: len(rows)]
    kept = values.reshape(-1, order="F")[: len(rows) * values.shape[1]].reshape((len(rows), -1), order="F")
    for index in range(values.shape[1]):
        kept[:, index] = values[rows, index]
    return kept


def _renumber(codes: Floats | Ints, levels: Sequence[str]) -> tuple[str, ...]:
    """The levels that occur. `codes` is changed in place to index them."""
    present = codes >= 0
    old = codes[present].astype(np.int64)
    used = np.bincount(old, minlength=len(levels)) > 0
    codes[present] = (np.cumsum(used) - 1)[old]
    return tuple(levels[index] for index in np.flatnonzero(used).tolist())


def _describe(recipe: Recipe, name: str, column: Floats, levels: tuple[str, ...] | None, limits: Limits) -> Feature:
    if (is_blank := np.isnan(column)).all():
        raise checks.empty_column(name)
    if levels is None:
        checks.check_magnitude(name, float(np.nanmin(column)), float(np.nanmax(column)))
    else:
        levels = _renumber(column, levels)
        checks.check_levels(recipe, name, len(levels), limits)
    tolerances = {
        "accepts_missing": bool(is_blank.any()) if recipe.missing == "auto" else recipe.imputes,
        "accepts_unseen": recipe.unseen == "average",
    }
    return Feature.of(name, column, levels, recipe.transform_of(name).special or ()).model_copy(update=tolerances)


def read_weights(table: "Table", recipe: Recipe, rows: Ints) -> Floats | None:
    if (name := recipe.weight_column) is None or name not in table.columns:
        return None
    numbers = table.numbers(name)
    weights = numbers.values[rows]
    faults = []
    for row in rows[~(weights > 0)][:MAX_FAULTS].tolist():
        weight = numbers.values[row]
        found = quote(numbers.strays[row]) if row in numbers.strays else "blank" if np.isnan(weight) else f"{weight:g}"
        faults.append(cell_fault(row, table.lines, name, f"A weight must be a number above 0, and this is {found}."))
    if faults:
        raise refusal(faults, "invalid_weight")
    weights /= weights.max()  # So that no unit can make their sum overflow.
    return weights


def _groups(table: "Table", name: str, rows: Ints) -> Ints:
    groups = table.labels(name).codes[rows].astype(np.int64)
    if (groups < 0).any():
        raise InvalidError(
            "missing_group",
            f"The group column {quote(name)} has missing values. Give every row a group.",
            [
                cell_fault(row, table.lines, name, "The value is missing.")
                for row in rows[groups < 0][:MAX_FAULTS].tolist()
            ],
        )
    return groups
