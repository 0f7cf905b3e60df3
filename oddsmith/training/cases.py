"""Labelled rows as arrays, ready to fit on or to judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import MAX_FAULTS, InvalidError, Notice, quote
from oddsmith.limits import Limits
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.scoring.inputs.rows import cell_fault, refusal
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.values import Labels
from oddsmith.training import checks, roles
from oddsmith.training.incomplete import usable_rows
from oddsmith.training.step_checks import expected_shape, ignored_steps

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


@dataclass(frozen=True, eq=False)
class Cases:
    features: tuple[Feature, ...]
    values: Floats
    """(n, features): each number, or each level's index; NaN where missing."""
    y: Ints
    """(n,) indices into `classes`."""
    classes: tuple[str, ...]
    positive: int | None
    rows: Ints
    """(n,) each case's position in its dataset."""
    groups: Ints | None = None
    """(n,) cases that share a value are never parted by an inner fold."""
    weights: Floats | None = None
    """(n,) positive sampling weights, in any unit."""

    def __len__(self) -> int:
        return len(self.y)

    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(self.y, minlength=len(self.classes)).tolist(), strict=True))

    def take(self, indices: Ints) -> Self:
        """Some of the cases. An index may repeat; its copies then form a group."""
        rows = self.rows[indices]
        has_copies = np.bincount(indices, minlength=1).max() > 1
        groups = self.groups[indices] if self.groups is not None else rows if has_copies else None
        values = self.values.T.take(indices, axis=1).T
        weights = None if self.weights is None else self.weights[indices]
        return replace(self, values=values, y=self.y[indices], rows=rows, groups=groups, weights=weights)

    def grouped_by(self, groups: Ints) -> Self:
        """The same cases, with these (n,) groups kept together as well as any they already have."""
        if self.groups is None:
            return replace(self, groups=groups)
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        theirs = groups + self.groups.max() + 1
        size = theirs.max() + 1
        links = coo_array((np.ones(len(self)), (self.groups, theirs)), shape=(size, size))
        return replace(self, groups=connected_components(links, directed=False)[1][self.groups])


def prepare(table: "Table", recipe: Recipe, limits: Limits) -> tuple[Cases, list[Notice]]:
    """The rows that a recipe trains on. Classes and levels are those left once incomplete rows are dropped."""
    columns = list(table.columns.values())
    passed_over = [] if recipe.features else roles.left_out(recipe, columns, limits)
    recipe = checks.check(recipe, columns, len(table), limits, table.missing_values)
    names = recipe.features or []
    if table.columns[recipe.target].strays:
        _numbers(table, recipe.target)
    target = table.labels(recipe.target)

    values = np.empty((len(table), len(names)), order="F")
    levels: list[tuple[str, ...] | None] = []
    for index, name in enumerate(names):
        if roles.takes_levels(table.columns[name], recipe):
            labels = table.labels(name)
            values[:, index] = np.where(labels.codes < 0, np.nan, labels.codes)
            levels.append(labels.levels)
        else:
            values[:, index] = _numbers(table, name)
            levels.append(None)

    rows, warnings = usable_rows(table, recipe, values, target)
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
    return replace(cases, positive=positive, groups=groups), passed_over + warnings + assumed + ignored_steps(recipe)


def cases_to_judge(table: "Table", model: Model) -> tuple[Cases, list[Notice]]:
    """Another dataset's rows, read as the model reads any. They have weights if the dataset has the model's column."""
    recipe, schema = model.recipe, model.schema
    checks.require_columns([recipe.target, *schema.names], table.columns)
    y = schema.read_classes(table, recipe.target, model.classes)
    values = schema.read_table(table, keep_incomplete=True).checked()
    rows, warnings = usable_rows(table, recipe, values, Labels(y.astype(np.int32), model.classes))
    weights = read_weights(table, recipe, rows)
    cases = Cases(
        model.features, _keep_rows(values, rows), y[rows], model.classes, model.positive, rows, weights=weights
    )
    if recipe.weight_column is not None and weights is None:
        message = f"These rows have no column {quote(recipe.weight_column)}, so each counts once, unlike in training."
        warnings.append(Notice(code="weights_absent", message=message))
    return cases, reading_warnings(schema, table) + warnings


def _numbers(table: "Table", name: str) -> Floats:
    numbers = table.numbers(name)
    if numbers.strays:
        faults = [
            cell_fault(row, table.lines, name, f"{quote(numbers.strays[row])} is not a number.")
            for row in sorted(numbers.strays)[:MAX_FAULTS]
        ]
        raise InvalidError(
            "stray_value",
            f"Column {quote(name)} is numeric, but on line {faults[0].line} {faults[0].message} Correct it "
            f"({len(numbers.strays):,} such in all), upload again with it among the `missing_values`, "
            "or list the column under `categorical`.",
            faults,
        )
    return numbers.values


def _keep_rows(values: Floats, rows: Ints) -> Floats:
    """Compacts a column-major matrix within its own memory, as it may be most of what the process holds."""
    if len(rows) == len(values):
        return values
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
    special = recipe.transform_of(name).special or ()
    if (np.isnan(column) | np.isin(column, special)).all():
        raise checks.empty_column(name)
    if levels is None:
        checks.check_magnitude(name, float(np.nanmin(column)), float(np.nanmax(column)))
    else:
        levels = _renumber(column, levels)
        checks.check_levels(recipe, name, len(levels), limits)
    return Feature.of(name, column, levels, special)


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
