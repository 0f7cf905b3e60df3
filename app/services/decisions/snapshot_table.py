"""A log's decisions as a stored table. For child processes: it brings polars into memory.

The table is written a page at a time and profiled a column at a time, so its width costs no memory.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.services.decisions.history import PROBABILITY, History, feature_column
from app.services.decisions.selection import Selection
from app.services.jobs.submission import Work
from oddsmith.errors import Notice, quote
from oddsmith.scoring.inputs.reading import NumberReading
from oddsmith.scoring.model import Model
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.inference.summary import summarise
from oddsmith.tabular.options import ColumnType
from oddsmith.tabular.profile import Column, Profile, Reading
from oddsmith.tabular.table import Table
from oddsmith.tabular.typed import TypedColumn

_CLASH_PREFIX = "logged_"
_ROW_GROUP_ROWS = 2**16
_ID: tuple[ColumnType, pl.Expr] = ("identifier", pl.col("id"))
_ADDED: dict[str, tuple[ColumnType, pl.Expr]] = {
    "predicted_at": ("date", pl.col("predicted_at").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")),
    "model_version": ("numeric", pl.col("version")),
    "probability": ("numeric", pl.col("probability")),
    "label": ("categorical", pl.col("label")),
}


class _Source(NamedTuple):
    """A column of the snapshot, and how to get its cells from a page of the history."""

    column: Column
    cells: pl.Expr


def write_snapshot(work: Work, selection: Selection, model: Model, path: Path) -> Profile:
    """Writes each id's latest decision, oldest first.

    `model` names the target. It also lends its reading, so that a model trained on the table reads requests alike.
    """
    history, reading = History.of(work, selection), model.schema.reading
    sources, warnings = _sources(history, model)
    parts, rows = [], 0
    for number, page in enumerate(_latest_pages(history)):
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


def _sources(history: History, model: Model) -> tuple[list[_Source], list[Notice]]:
    """The id, the features, the added columns and the target. The model's own columns keep their names."""
    target, reading = model.recipe.target, model.schema.reading
    features = [name for name in history.features if name != target]
    probability, warnings = _probability(history, model)
    taken, added = {target, *features}, _ADDED | {"probability": ("numeric", probability)}

    def source(name: str, kind: ColumnType, cells: pl.Expr, *, is_feature: bool = True) -> _Source:
        trained = reading.numbers.get(name, NumberReading(decimal=reading.decimal))
        missing = reading.declared_missing.get(name)
        column = Column(name=name, type=kind, default_feature=is_feature, declared_missing=missing, **dict(trained))
        return _Source(column, cells)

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
        *(source(name, *_feature(history, name)) for name in features),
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


def _feature(history: History, name: str) -> tuple[ColumnType, pl.Expr]:
    """One that any version took as levels is categorical."""
    levels = [layout.features[name] for layout in history.layouts.values() if name in layout.features]
    numbers, text = pl.col(feature_column(name, None)), pl.col(feature_column(name, ()))
    if not any(levels):
        return "numeric", numbers
    return "categorical", text if all(levels) else text.fill_null(numbers.cast(pl.String).str.strip_suffix(".0"))


def _latest_pages(history: History) -> Iterator[pl.DataFrame]:
    ids = history.column("id")
    latest, outcomes = ids.is_last_distinct(), history.outcomes_of(ids)
    del ids
    for within, page in history.pages():
        if latest[within].any():
            yield page.with_columns(outcomes[within]).filter(latest[within])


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
