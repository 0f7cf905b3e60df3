"""A log's decisions as a stored table. For child processes: it brings polars into memory.

The table is written a page at a time and profiled a column at a time, so its width costs no memory.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.services.decisions.history import PROBABILITY, History, feature_column
from app.services.decisions.selection import Selection
from app.services.jobs.submission import Work
from oddsmith.errors import Notice, quote
from oddsmith.evaluation.outcome_bias import approved_only
from oddsmith.scoring.inputs.reading import ModelReading, NumberReading
from oddsmith.scoring.model import Model
from oddsmith.tabular.cells import Cells, coalesce
from oddsmith.tabular.inference.summary import summarise
from oddsmith.tabular.ingest import from_frame
from oddsmith.tabular.options import ColumnType, ReadOptions
from oddsmith.tabular.profile import Column, Profile, Reading
from oddsmith.tabular.table import Table
from oddsmith.tabular.typed import TypedColumn

_CLASH_PREFIX = "logged_"
_KEPT = "kept:"
_ROW_GROUP_ROWS = 2**16
_ID: tuple[ColumnType, pl.Expr] = ("identifier", pl.col("id"))
_ADDED: dict[str, tuple[ColumnType, pl.Expr]] = {
    "predicted_at": ("date", pl.col("predicted_at").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")),
    "model_version": ("numeric", pl.col("version")),
    "probability": ("numeric", pl.col("probability")),
    "label": ("categorical", pl.col("label")),
    "decision": ("categorical", pl.col("decision")),
}


class _Source(NamedTuple):
    """A column of the snapshot, and how to get its cells from a page of the history."""

    column: Column
    cells: pl.Expr


class _Kept(NamedTuple):
    """A further column that the log kept, with a cell for each decision."""

    column: Column
    cells: pl.Series
    warnings: list[Notice]


def write_snapshot(work: Work, selection: Selection, model: Model, path: Path) -> Profile:
    """Write each id's latest decision, oldest first.

    `model` names the target. It also lends its reading, so that a model trained on the table reads requests alike.
    """
    history, reading = History.of(work, selection), model.schema.reading
    ids = history.column("id")
    latest, outcomes = ids.is_last_distinct(), history.outcomes_of(ids)
    del ids
    kept = {
        name: _read_kept(history, name, model, work.scratch / f"kept-{j}") for j, name in enumerate(history.kept_names)
    }
    sources, warnings = _sources(history, model, kept)
    has_outcome = outcomes.filter(latest).is_not_null().to_numpy()
    warnings += approved_only(history.column("declined").filter(latest).to_numpy(), has_outcome)
    parts, rows = [], 0
    for number, page in enumerate(_latest_pages(history, latest, [outcomes, *(each.cells for each in kept.values())])):
        cells = page.select(source.cells.alias(str(j)) for j, source in enumerate(sources))
        typed = [TypedColumn(column, _as_cells(own)) for (column, _), own in zip(sources, cells, strict=True)]
        parts.append(work.scratch / f"part-{number}")
        Table.of(typed, len(page), None, reading.missing_values).write(parts[-1])
        rows += len(page)
    _join(parts, path)
    return Profile(
        rows=rows,
        columns=[_summarised(column, path) for column, _ in sources],
        reading=Reading(format="parquet", decimal=reading.decimal, missing_values=list(reading.missing_values)),
        warnings=warnings,
    )


def _sources(history: History, model: Model, kept: Mapping[str, _Kept]) -> tuple[list[_Source], list[Notice]]:
    """List the id, the inputs, the kept columns, the added ones and the target. Callers' columns keep their names."""
    target, reading = model.recipe.target, model.schema.reading
    inputs = [name for name in history.inputs if name != target]
    further = {name: each.column for name, each in kept.items() if name not in (target, *inputs)}
    probability, warnings = _probability(history, model)
    warnings += [warning for each in kept.values() for warning in each.warnings]
    taken, added = {target, *inputs, *further}, _ADDED | {"probability": ("numeric", probability)}

    def source(name: str, kind: ColumnType, cells: pl.Expr, *, is_feature: bool = True) -> _Source:
        if name in kept and name in inputs:  # Another version's rows have it as a kept column.
            cells = cells.fill_null(pl.col(_KEPT + name))
        return _Source(_read_as_by(reading, Column(name=name, type=kind, default_feature=is_feature)), cells)

    def own(wanted: str, kind: ColumnType, cells: pl.Expr) -> _Source:
        name = wanted
        while name in taken:
            name = _CLASH_PREFIX + name
        taken.add(name)
        if name != wanted:
            message = f"The name {quote(wanted)} is taken by another column, so the log's own is {quote(name)}."
            warnings.append(Notice(code="column_renamed", message=message))
        return source(name, kind, cells, is_feature=False)

    return [
        own(history.id_column, *_ID),
        *(source(name, *_input(history, name)) for name in inputs),
        *(_Source(column, pl.col(_KEPT + name)) for name, column in further.items()),
        *(own(name, *column) for name, column in added.items()),
        source(target, "categorical", pl.col("outcome").cast(pl.String)),
    ], warnings


def _probability(history: History, model: Model) -> tuple[pl.Expr, list[Notice]]:
    """Where versions differ in positive class, one class's throughout: the model's, or else the newest version's."""
    layouts = [layout for _, layout in sorted(history.layouts.items())]
    positives = [None if each.positive is None else each.classes[each.positive] for each in layouts]
    if len(set(positives)) == 1:
        return pl.col("probability"), []
    own = model.positive_class
    chosen = own if own and own in positives else [name for name in positives if name is not None][-1]
    message = (
        f"The versions differ in their positive class, so every row's probability is that of {quote(chosen)}. "
        "It is blank where a version has no such class."
    )
    return pl.col(PROBABILITY + chosen), [Notice(code="positive_classes_differ", message=message)]


def _read_as_by(reading: ModelReading, column: Column) -> Column:
    """Give a column the model's way of reading it. A model file of format 1, whose way is unknown, reads 12% as 12."""
    numbers = reading.numbers.get(column.name, NumberReading(decimal=reading.decimal))
    column.decimal, column.declared_missing = numbers.decimal, reading.declared_missing.get(column.name)
    column.percent = "fraction" if numbers.percent == "fraction" else "sign" if numbers.percent else None
    if column.type == "date" and (dates := reading.dates.get(column.name)):
        column.date_order, column.two_digit_years, column.date_serials = (
            dates.order,
            dates.two_digit_years,
            dates.serials,
        )
    return column


def _input(history: History, name: str) -> tuple[ColumnType, pl.Expr]:
    """Give an input's type and its cells. One that the versions read in different ways is categorical."""
    layouts = {version: layout for version, layout in history.layouts.items() if name in layout.inputs}
    numbers, levels = pl.col(feature_column(name, None)), pl.col(feature_column(name, ()))
    types: dict[int, ColumnType] = {
        version: "date" if name in layout.dates else "numeric" if layout.inputs[name] is None else "categorical"
        for version, layout in layouts.items()
    }
    if set(types.values()) == {"numeric"}:
        return "numeric", numbers
    as_text = {"numeric": numbers.cast(pl.String).str.strip_suffix(".0"), "categorical": levels}
    as_text["date"] = numbers.cast(pl.Int32, strict=False).cast(pl.Date).cast(pl.String)
    cells = pl.coalesce(pl.when(pl.col("version") == version).then(as_text[kind]) for version, kind in types.items())
    return "date" if set(types.values()) == {"date"} else "categorical", cells


def _read_kept(history: History, name: str, model: Model, file: Path) -> _Kept:
    """Type a kept column as an upload's would be, or as the input that it is to another version."""
    sent, reading = history.kept(name), model.schema.reading
    as_input = _input(history, name)[0] if name in history.inputs else None
    types = [f"{name}:{as_input}"] if as_input else []
    options = ReadOptions(types=types, missing_values=list(reading.missing_values), decimal=reading.decimal)
    cells = Cells(sent.rows, sent.numbers).spelled().str.replace(".", reading.decimal, literal=True)
    cells = cells if sent.text is None else coalesce(sent.text, cells)
    table, profile = from_frame(cells.to_frame(name), options)
    (column,), warnings = profile.columns, [each for each in profile.warnings if each.code != "stray_values"]
    column.default_feature = name not in (*model.recipe.protected, *model.recipe.exclude)
    if column.strays:
        message = f"Column {quote(name)} is numeric, so {column.strays:,} cells that were not numbers are left blank."
        warnings.append(Notice(code="stray_values", message=message))
    if column.type == "numeric":
        cells = pl.Series(table.numbers(name).values, nan_to_null=True)
    else:
        cells = pl.Series(table.dates(name)).cast(pl.String) if as_input == "date" else table.cells([name]).to_series()
    cells.to_frame(_KEPT + name).write_ipc(file)  # Read back through a memory map, so that width costs no memory.
    return _Kept(column, pl.read_ipc(file).to_series(), warnings)


def _latest_pages(history: History, latest: pl.Series, beside: Sequence[pl.Series]) -> Iterator[pl.DataFrame]:
    """Give the rows that are `latest`, with further columns. All of these have a cell for each decision."""
    for within, page in history.pages():
        if latest[within].any():
            yield page.with_columns(column[within] for column in beside).filter(latest[within])


def _as_cells(series: pl.Series) -> Cells:
    return Cells(len(series), text=series) if series.dtype == pl.String else Cells(len(series), series)


def _join(parts: Sequence[Path], path: Path) -> None:
    with parts[0].open("rb") as first:
        notes = {key: value for key, value in pl.read_parquet_metadata(first).items() if not key.startswith("ARROW")}
    pl.scan_parquet(list(parts), glob=False, hive_partitioning=False).sink_parquet(
        path, compression="uncompressed", statistics=False, row_group_size=_ROW_GROUP_ROWS, metadata=notes
    )


def _summarised(column: Column, path: Path) -> Column:
    cells = Table.open(path, [column]).cells([column.name]).to_series()
    return summarise(column, _as_cells(cells))
