"""The one path from an uploaded file to a stored table and its profile."""

from collections import Counter
from pathlib import Path

import polars as pl

from oddsmith.errors import Fault, InvalidError, listing
from oddsmith.limits import Limits
from oddsmith.parallel import parallel_map
from oddsmith.tabular.cells import Cells, is_opaque
from oddsmith.tabular.inference.columns import Draft, Finished
from oddsmith.tabular.inference.kinds import is_numeric
from oddsmith.tabular.inference.numerals import check_unshown_marks, shown_marks
from oddsmith.tabular.options import ColumnType, ReadOptions
from oddsmith.tabular.profile import Profile, Reading
from oddsmith.tabular.raw import Declared, RawTable
from oddsmith.tabular.readers.closing import without_closing_rows, without_headings
from oddsmith.tabular.readers.formats import read_file
from oddsmith.tabular.readers.header import check_doubtful_header, no_table
from oddsmith.tabular.readers.tidy import unique_names, without_blanks, without_repeated_headers
from oddsmith.tabular.spelling import DecimalMark, missing_codes
from oddsmith.tabular.table import Table
from oddsmith.tabular.typed import TypedColumn


def ingest(source: Path, destination: Path, options: ReadOptions, limits: Limits) -> Profile:
    """Reads `source`, whatever its format, and writes it to `destination` for `Table.open`."""
    table, profile = _typed(_tidied(read_file(source, destination, options, limits)), options)
    table.write(destination)
    return profile


def from_frame(frame: pl.DataFrame, options: ReadOptions | None = None) -> tuple[Table, Profile]:
    """Types a frame as if it were an uploaded Parquet file, but keeps every row and name."""
    raw = RawTable([], [], None, Reading(format="parquet"))
    for series in frame:
        raw.add(series.name, Cells.from_series(series), Declared(type="identifier" if is_opaque(series) else None))
    return _typed(raw, options or ReadOptions())


def _tidied(raw: RawTable) -> RawTable:
    raw = without_blanks(raw)
    if raw.has_doubtful_header:
        raw.warnings += check_doubtful_header(raw)
    if raw.reading.header_row:
        raw = without_repeated_headers(raw)
    if any(each.positions is not None for each in raw.declared):
        return raw
    raw = without_closing_rows(raw)
    return without_headings(raw) if raw.columns and raw.reading.header_row is not None else raw


def _typed(raw: RawTable, options: ReadOptions) -> tuple[Table, Profile]:
    if not raw.columns or not raw.rows:
        raise no_table()
    names, words = unique_names(raw.names), options.missing_words
    has_codes = bool(missing_codes(words))
    declared_types = {name: each.type for name, each in zip(names, raw.declared, strict=True) if each.type}
    given = declared_types | _given_types(options, names)

    def draft(position: int, mark: DecimalMark | None = options.decimal) -> Draft:
        cells, is_fraction = raw.columns[position], raw.declared[position].is_fraction
        return Draft.of(names[position], raw.names[position], cells, words, mark, is_fraction=is_fraction)

    drafts = list(parallel_map(draft, range(len(names))))
    numeric = {
        each.name: each.numerals
        for each in drafts
        if (given[each.name] == "numeric" if each.name in given else is_numeric(each.numerals))
    }
    marks = shown_marks(numeric, options.decimal)
    warnings = [*raw.warnings, *raw.left_out.warnings(), *check_unshown_marks(numeric, marks, raw.reading.delimiter)]
    votes = Counter(mark or "." for mark in marks.values())
    usual_mark: DecimalMark = options.decimal or ("," if votes[","] > votes["."] else ".")

    def finish(position: int) -> Finished:
        name, column = names[position], drafts[position]
        if name in numeric:
            if not options.decimal and has_codes and column.numerals.ambiguous.any():
                column = draft(position, marks[name] or ".")  # Only now can a code like -999.000 be told.
            typed, notices = column.as_numbers(marks[name], options, insist=name in given)
        else:
            typed, notices = column.as_text(given.get(name), usual_mark, options.decimal, options)
        return _as_declared(typed, raw.declared[position], raw.rows), notices

    finished = list(parallel_map(finish, range(len(names))))
    table = Table.of([typed for typed, _ in finished], raw.rows, raw.lines, words)
    warnings += [*table.warnings(), *(notice for _, notices in finished for notice in notices)]
    reading = raw.reading.model_copy(update={"decimal": usual_mark, "missing_values": words})
    reading.left_out, reading.left_out_count = raw.left_out.listed(), len(raw.left_out)
    return table, Profile(rows=len(table), columns=list(table.columns.values()), reading=reading, warnings=warnings)


def _as_declared(typed: TypedColumn, declared: Declared, rows: int) -> TypedColumn:
    typed.column.declared_missing = declared.missing
    return typed.sparse(declared.positions, rows)


def _given_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    given = options.column_types
    if unknown := [name for name in given if name not in names]:
        raise InvalidError(
            "unknown_column",
            f"`types` names {listing(unknown)}, but the file's columns are {listing(names, 30)}.",
            [Fault(column=name, message="There is no such column.") for name in unknown],
        )
    return given
