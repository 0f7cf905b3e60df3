"""A recipe's derived columns on a dataset: checking them against its profile, and working them out from its rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import MAX_FAULTS, InvalidError, quote
from oddsmith.scoring.expressions.compiler import Compiler
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.expressions.tree import Expression, columns_behind, expression_error, inputs_behind
from oddsmith.scoring.expressions.values import Value, levels_of
from oddsmith.scoring.inputs.features import EPOCH, Feature, FeatureType
from oddsmith.scoring.inputs.levels import find_level, spelling_code, with_levels
from oddsmith.scoring.inputs.rows import cell_fault
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


def expressions_of(recipe: Recipe) -> dict[str, Expression]:
    """Parses the recipe's derived columns."""
    return {
        name: parse(name, text).model_copy(update={"special": recipe.transform_of(name).special or ()})
        for name, text in recipe.derive.items()
    }


def check_derived(recipe: Recipe, columns: Sequence[Column]) -> list[Column]:
    """Gives the training dataset's columns and then the derived ones, unless an expression is at fault."""
    expressions = expressions_of(recipe)
    if taken := next((column.name for column in columns if column.name in expressions), None):
        cause = f"the dataset already has a column {quote(taken)}. Give this one another name"
        raise expression_error(taken, recipe.derive[taken], cause)
    foreseen = _with_foreseen(recipe, columns, expressions, expressions)
    for column in foreseen[len(columns) :]:
        if column.type == "date" and column.name in recipe.categorical:
            cause = "a derived date cannot be `categorical`. Make a number of it with DAYS or MONTHS"
            raise expression_error(column.name, recipe.derive[column.name], cause)
    return foreseen


def for_dataset(recipe: Recipe, present: Collection[str]) -> Recipe:
    """Lets a dataset's own column stand for a derived target whose sources it lacks, as a snapshot's does."""
    if recipe.target not in recipe.derive or recipe.target not in present:
        return recipe
    expressions = expressions_of(recipe)
    unknown = [name for name in expressions if not all(it in present for it in inputs_behind([name], expressions))]
    if recipe.target not in unknown:
        return recipe
    gone = set(unknown) & barred_columns(recipe).keys()
    return recipe.model_copy(update={"derive": {name: it for name, it in recipe.derive.items() if name not in gone}})


def with_foreseen(recipe: Recipe, columns: Sequence[Column], names: Iterable[str | None]) -> list[Column]:
    """Gives any dataset's columns, and then those of `names` that it lacks and that can be derived from it."""
    expressions, wanted = _derivable(recipe, [column.name for column in columns], names)
    foreseen = list(columns)
    for name in wanted:
        try:
            foreseen.append(_with_foreseen(recipe, columns, expressions, [name])[-1])
        except InvalidError:  # This dataset types its sources otherwise. Only what goes on to derive it must fail.
            foreseen.append(Column(name=name, type="numeric"))
    return foreseen


def with_derived(
    table: "Table", recipe: Recipe, names: Iterable[str | None] | None = None, missing_codes: Sequence[float] = ()
) -> "Table":
    """Adds to a table the derived columns, or those of `names`, that it lacks and that can be derived from it.

    `missing_codes` are a model's, which hold even in a table that was uploaded without them.
    """
    expressions, wanted = _derivable(recipe, table.columns, recipe.derive if names is None else names)
    if not wanted:
        return table
    inputs, values = read_inputs(table, recipe, inputs_behind(wanted, expressions))
    values[np.isin(values, missing_codes) & np.array([it.type == "numeric" for it in inputs], dtype=bool)] = np.nan
    compiler = Compiler(inputs, expressions)
    results = {name: compiler.column(name) for name in wanted}
    return table.beside(_as_table(results, compiler.program.run(values, [it.slot for it in results.values()])))


def target_columns(recipe: Recipe, present: Collection[str]) -> list[str]:
    """Names the columns by which a dataset tells the outcome: the target, or else those that it is derived from."""
    return [recipe.target] if recipe.target in present else inputs_behind([recipe.target], expressions_of(recipe))


def barred_columns(recipe: Recipe) -> dict[str, str]:
    """Names the columns that no model may read, each with the reason: they tell the outcome, or are protected."""
    expressions = expressions_of(recipe)
    barred = dict.fromkeys(recipe.protected, "is `protected`")
    barred |= dict.fromkeys(columns_behind([recipe.target], expressions), "goes into the target")
    barred[recipe.target] = "is the target"
    origins = {name: [it for it in columns_behind([name], expressions) if it in barred] for name in expressions}
    return {
        name: f"is derived from {quote(its[0])}, which {barred[its[0]]}" for name, its in origins.items() if its
    } | barred


def type_of(column: Column, recipe: Recipe) -> FeatureType:
    """Tells how an expression sees a column. An identifier is text, unless it is a feature."""
    if column.name in recipe.categorical:
        return "categorical"
    if column.type == "identifier":
        return "numeric" if column.name in (recipe.features or ()) else "categorical"
    return column.type


def outline(name: str, kind: FeatureType, levels: Iterable[str] = ()) -> Feature:
    """Describes a column of which little more than its type is known."""
    if kind == "categorical":
        return Feature(name=name, type=kind, levels=tuple(levels), typical="")
    return Feature(name=name, type=kind, typical=EPOCH.isoformat() if kind == "date" else 0)


def outline_of(column: Column, recipe: Recipe) -> Feature:
    """Describes a column as far as its dataset's profile tells expressions how to read it."""
    described = outline(column.name, type_of(column, recipe), column.levels or ())
    is_flag = described.type == "numeric" and {column.min, column.max} <= {0, 1} and column.distinct in (1, 2)
    return described.model_copy(update={"min": 0, "max": 1}) if is_flag else described


def read_inputs(table: "Table", recipe: Recipe, names: Sequence[str]) -> tuple[list[Feature], Floats]:
    """Describes some columns for expressions to read, and gives their values (n, names)."""
    inputs, values = [], np.empty((len(table), len(names)), order="F")
    for name, out in zip(names, values.T, strict=True):
        kind = type_of(table.columns[name], recipe)
        if kind == "date":
            out[:] = table.days(name)
            inputs.append(Feature.of_dates(name, out))
        else:
            levels = read_values(table, name, out, as_levels=kind == "categorical")
            inputs.append(Feature.of(name, out, levels, recipe.transform_of(name).special or ()))
    return inputs, values


def read_values(table: "Table", name: str, out: Floats, *, as_levels: bool) -> tuple[str, ...] | None:
    """Fills `out` (n,) with a column's numbers, or with codes of the levels that are returned."""
    if as_levels:
        labels = table.labels(name)
        out[:] = np.where(labels.codes < 0, np.nan, labels.codes)
        return labels.levels
    out[:] = read_numbers(table, name)
    return None


def read_numbers(table: "Table", name: str) -> Floats:
    numbers = table.numbers(name)
    if numbers.strays:
        faults = [
            cell_fault(row, table.lines, name, f"{quote(numbers.strays[row])} is not a number.")
            for row in sorted(numbers.strays)[:MAX_FAULTS]
        ]
        place = f"in row {faults[0].row}" if faults[0].line is None else f"on line {faults[0].line}"
        raise InvalidError(
            "stray_value",
            f"Column {quote(name)} is used as a number, but {place} {faults[0].message} Correct it "
            f"({len(numbers.strays):,} such in all), upload again with it among the `extra_missing_values`, "
            "or list the column under `categorical`.",
            faults,
        )
    return numbers.values


def recode_to(column: Feature, values: Floats, levels: Sequence[str]) -> Feature:
    """Describes a categorical input by other levels. `values` (n,) is changed in place to index them."""
    own = column.levels or ()
    found = zip(own, find_level(levels, own), strict=True)
    codes = np.array([spelling_code(level) if code is None else code for level, code in found])
    is_known = values >= 0
    values[is_known] = codes[values[is_known].astype(np.int64)]
    return Feature.of(column.name, values, tuple(levels))


def without_unnamed_levels(column: Feature, values: Floats, compared: Sequence[str], most: int) -> Feature:
    """Of a column with over `most` levels, such as job titles, a model keeps only those that expressions name."""
    return recode_to(column, values, with_levels((), compared)) if len(column.levels or ()) > most else column


def _derivable(
    recipe: Recipe, present: Collection[str], names: Iterable[str | None]
) -> tuple[dict[str, Expression], list[str]]:
    expressions = {name: it for name, it in expressions_of(recipe).items() if name not in present}
    wanted = [name for name in dict.fromkeys(names) if name is not None and name in expressions]
    return expressions, [name for name in wanted if all(it in present for it in inputs_behind([name], expressions))]


def _with_foreseen(
    recipe: Recipe, columns: Sequence[Column], expressions: Mapping[str, Expression], names: Collection[str]
) -> list[Column]:
    """A foreseen column has only its name and type."""
    if not names:
        return list(columns)
    compiler = Compiler([outline_of(it, recipe) for it in columns], expressions)
    return [*columns, *(Column(name=name, type=_column_type(compiler.column(name))) for name in names)]


def _column_type(value: Value) -> FeatureType:
    return "categorical" if value.type == "condition" else "numeric" if value.type == "null" else value.type


def _as_table(results: Mapping[str, Value], values: Floats) -> "Table":
    import polars as pl

    from oddsmith.tabular.ingest import from_frame
    from oddsmith.tabular.options import ReadOptions

    columns = []
    for (name, result), column in zip(results.items(), values.T, strict=True):
        series = pl.Series(name, column, nan_to_null=True)
        if _column_type(result) == "categorical":
            series = pl.Series(name, levels_of(result), dtype=pl.String).gather(series.cast(pl.Int64))
        columns.append(series.cast(pl.Int32).cast(pl.Date) if result.type == "date" else series)
    types = [f"{name}:{_column_type(result)}" for name, result in results.items()]
    return from_frame(pl.DataFrame(columns), ReadOptions.model_validate({"types": types, "missing_values": []}))[0]
