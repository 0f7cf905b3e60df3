"""A table's file: Parquet, with up to three columns for each of the table's, and notes in its metadata."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from oddsmith.tabular.cells import Cells, nulls
from oddsmith.tabular.profile import Column
from oddsmith.tabular.spelling import DecimalMark
from oddsmith.tabular.typed import TypedColumn

# The prefixes also stop polars from taking a user's column name, such as * or ^a$, for a pattern.
_PREFIXES = ("numbers:", "text:", "original:")
_LINE = "line"
_NOTES_KEY = "oddsmith"
_ROW_GROUP_ROWS = 2**16


class _SparseColumn(BaseModel):
    positions: list[int]
    parts: list[list[int | float | str | None] | None]


class Notes(BaseModel):
    """Format 1 has none. Sparse columns are here, since writing their empty cells would take most of the time."""

    missing_values: tuple[str, ...]
    marks: dict[str, DecimalMark | None] = {}
    sparse: dict[str, _SparseColumn] = {}


def write_columns(path: Path, columns: Sequence[TypedColumn], rows: int, lines: pl.Series | None, notes: Notes) -> None:
    stored = {_LINE: nulls(rows, pl.Int64) if lines is None else lines}
    for typed in columns:
        name, parts = typed.column.name, (typed.cells.numbers, typed.cells.text, typed.original)
        notes.marks[name] = typed.known_mark
        if typed.positions is None:
            stored |= {prefix + name: part for prefix, part in zip(_PREFIXES, parts, strict=True) if part is not None}
        else:
            lists = [None if part is None else part.to_list() for part in parts]
            notes.sparse[name] = _SparseColumn(positions=typed.positions.to_list(), parts=lists)
    with path.open("wb") as file:
        # Measurements barely compress, and levels are stored once each in any case.
        pl.DataFrame(stored).write_parquet(
            file,
            compression="uncompressed",
            statistics=False,
            row_group_size=_ROW_GROUP_ROWS,
            metadata={_NOTES_KEY: notes.model_dump_json()},
        )


def read_columns(
    path: Path, columns: Sequence[Column], offset: int, rows: int | None
) -> tuple[list[TypedColumn], pl.Series, Notes | None]:
    """Those columns, the rows' lines (null if there are none), and the notes."""
    stored = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    wanted = {_LINE, *(prefix + column.name for column in columns for prefix in _PREFIXES)}
    frame = stored.select(name for name in stored.collect_schema() if name in wanted).slice(offset, rows).collect()
    with path.open("rb") as file:
        text = pl.read_parquet_metadata(file).get(_NOTES_KEY)
    notes = Notes.model_validate_json(text) if text else None

    def typed(column: Column) -> TypedColumn:
        mark = notes.marks[column.name] if notes else column.decimal
        if notes and (sparse := notes.sparse.get(column.name)):
            positions = pl.Series(sparse.positions, dtype=pl.Int64) - offset
            inside = positions.is_between(0, frame.height, closed="left")
            numbers, text, original = (pl.Series(part).filter(inside) if part else None for part in sparse.parts)
            return TypedColumn(
                column, Cells.of(int(inside.sum()), numbers, text), original, mark, positions.filter(inside)
            )
        numbers, text, original = (frame.get_column(prefix + column.name, default=None) for prefix in _PREFIXES)
        return TypedColumn(column, Cells(frame.height, numbers, text), original, mark)

    return [typed(column) for column in columns], frame[_LINE], notes
