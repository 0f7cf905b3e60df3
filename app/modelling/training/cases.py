"""Labelled rows as arrays, ready to fit on or to judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.errors import MAX_FAULTS, InvalidError, Notice, listing, quote
from app.limits import Limits
from app.modelling.inputs.cells import LevelMatcher, cell_fault
from app.modelling.inputs.features import Feature
from app.modelling.inputs.reading import Binder
from app.modelling.model import Model
from app.modelling.recipe import Recipe
from app.modelling.training import checks

if TYPE_CHECKING:
    from app.tabular.table import Table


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
        return replace(self, values=values, y=self.y[indices], rows=rows, groups=groups)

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
    left_out = [] if recipe.features else checks.left_out(recipe, columns)
    recipe = checks.check(recipe, columns, len(table), limits)
    names = recipe.features or []
    if table.columns[recipe.target].strays:
        _numbers(table, recipe.target)
    target = table.labels(recipe.target)
    values = np.empty((len(table), len(names)), order="F")
    levels: list[tuple[str, ...] | None] = []
    for index, name in enumerate(names):
        if checks.takes_levels(table.columns[name], recipe):
            labels = table.labels(name)
            values[:, index] = np.where(labels.codes < 0, np.nan, labels.codes)
            levels.append(labels.levels)
        else:
            values[:, index] = _numbers(table, name)
            levels.append(None)

    rows, warnings = _usable_rows(table, recipe, names, values, target.codes < 0)
    values = _keep_rows(values, rows)
    y = target.codes[rows].astype(np.int64)
    classes = _renumber(y, target.levels)
    features = tuple(_describe(names[index], column, levels[index], limits) for index, column in enumerate(values.T))
    cases = Cases(features, values, y, classes, None, rows)
    checks.check_classes(recipe, cases.class_counts(), limits)
    checks.check_size(recipe, cases.class_counts(), [len(f.levels) if f.levels else None for f in features], limits)
    positive, assumed = checks.positive_class(recipe, classes)
    groups = _groups(table, recipe.group_column, rows) if recipe.group_column else None
    return replace(cases, positive=positive, groups=groups), left_out + warnings + assumed


def cases_to_judge(table: "Table", model: Model) -> tuple[Cases, list[Notice]]:
    """Another dataset's rows, coded as the model's own were. A class or level it never saw is refused."""
    recipe, names = model.recipe, [feature.name for feature in model.features]
    checks.require_columns([recipe.target, *names], table.columns)
    target = table.labels(recipe.target)
    matcher = LevelMatcher(model.classes)
    codes = matcher.recode(target.levels)
    unseen = [level for level, code in zip(target.levels, codes, strict=True) if np.isnan(code)]
    if unseen:
        raise InvalidError(
            "unseen_class",
            f"{quote(recipe.target)} holds {listing(unseen)}, but the model's classes are {listing(model.classes)}. "
            "Remove or relabel those rows.",
        )
    values = Binder(model).checked_table(table, allow_missing=True)
    rows, warnings = _usable_rows(table, recipe, names, values, target.codes < 0)
    y = codes[target.codes[rows]].astype(np.int64)
    return Cases(model.features, _keep_rows(values, rows), y, model.classes, model.positive, rows), warnings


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


def _usable_rows(
    table: "Table", recipe: Recipe, names: Sequence[str], values: Floats, unlabelled: Mask
) -> tuple[Ints, list[Notice]]:
    missing = np.isnan(values)
    missing[unlabelled] = False
    counts = {name: count for name, count in zip(names, missing.sum(axis=0).tolist(), strict=True) if count}
    warnings = []
    if counts and recipe.missing == "error":
        cells = np.argwhere(missing)[:MAX_FAULTS].tolist()
        raise InvalidError(
            "missing_values",
            f"Values are missing: {_by_column(counts)}. Fill them in, or set `missing` to `drop` or `impute`.",
            [cell_fault(row, table.lines, names[index], "The value is missing.") for row, index in cells],
        )
    if counts and recipe.missing == "impute":
        message = f"Missing values were filled with the training median or commonest level: {_by_column(counts)}."
        warnings.append(Notice(code="values_imputed", message=message))
        counts = {}
    dropped = unlabelled | missing.any(axis=1) if counts else unlabelled
    advice = " Set `missing` to `impute` when training to keep the rows that have a target." if counts else ""
    if unlabelled.any():
        counts = {recipe.target: int(unlabelled.sum())} | counts
    if dropped.all():
        raise InvalidError("no_complete_rows", f"No row is complete. Missing values: {_by_column(counts)}.{advice}")
    if counts:
        message = f"{dropped.sum():,} of {len(table):,} rows were dropped for missing values: {_by_column(counts)}."
        warnings.append(Notice(code="rows_dropped", message=message + advice))
    return np.flatnonzero(~dropped), warnings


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


def _describe(name: str, column: Floats, levels: tuple[str, ...] | None, limits: Limits) -> Feature:
    if np.isnan(column).all():
        raise checks.empty_column(name)
    if levels is None:
        checks.check_magnitude(name, float(np.nanmin(column)), float(np.nanmax(column)))
    else:
        levels = _renumber(column, levels)
        checks.check_levels(name, len(levels), limits)
    return Feature.of(name, column, levels)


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


def _by_column(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} in {quote(name)}" for name, count in counts.items())
