"""Rows sent to be scored, as CSV or Arrow. The model knows the columns' types, so nothing is inferred."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import BinaryIO

import polars as pl

from oddsmith.errors import InvalidError, TooLargeError, listing, quote
from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells, is_opaque, text_bytes
from oddsmith.tabular.inference.missing import without_missing
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Column
from oddsmith.tabular.raw import RawTable
from oddsmith.tabular.readers.columnar import read_arrow_stream
from oddsmith.tabular.readers.delimited import Batch, DelimitedFile
from oddsmith.tabular.readers.text import TextFile, encodings_for
from oddsmith.tabular.readers.tidy import clean_name, refuse_repeats, without_closing_blanks
from oddsmith.tabular.spelling import DecimalMark
from oddsmith.tabular.table import Table
from oddsmith.tabular.typed import TypedColumn

Wanted = Mapping[str, Collection[str] | None]


def read_csv_body(
    data: bytes,
    wanted: Wanted,
    options: ReadOptions,
    limits: Limits,
    *,
    imputes: bool,
    column_order: Sequence[str] = (),
) -> Table:
    """`wanted` has each feature's levels, or None if it is numeric. `column_order` names a headerless body's cells.

    A row of empty cells is kept, so that the answers line up with the rows sent; but those that a spreadsheet
    leaves at the end are dropped, unless the model `imputes` and so can answer them."""
    file = open_csv(io.BytesIO(data), wanted, options, limits)
    raw = file.table(_within_limit(file.batches(), limits))
    if not imputes:
        raw = without_closing_blanks(raw)
    return csv_table(raw, named_cells(raw, wanted, options, column_order), options)


def open_csv(file: BinaryIO, wanted: Wanted, options: ReadOptions, limits: Limits) -> DelimitedFile:
    legacy = encodings_for(chain(wanted, *filter(None, wanted.values())))
    return DelimitedFile(TextFile(file, options.encoding, legacy), options, limits, wanted)


def named_cells(raw: RawTable, wanted: Wanted, options: ReadOptions, column_order: Sequence[str]) -> dict[str, Cells]:
    """The wanted columns that a CSV body has."""
    names = (
        _training_order(len(raw.names), column_order) if options.header_row == 0 else list(map(clean_name, raw.names))
    )
    refuse_repeats([name for name in names if name in wanted])
    return {name: cells for name, cells in zip(names, raw.columns, strict=True) if name in wanted}


def csv_table(raw: RawTable, named: Mapping[str, Cells], options: ReadOptions) -> Table:
    columns = [_untyped(name, cells, options.missing_words, options.decimal) for name, cells in named.items()]
    for typed in columns:
        typed.column.date_order, typed.column.two_digit_years = options.date_order, options.two_digit_years
    return Table.of(columns, raw.rows, raw.lines, options.missing_words)


def read_arrow_body(data: bytes, names: Collection[str], limits: Limits) -> Table:
    """Other columns than those in `names` may be of any type. The caller limits the memory that unpacking may take."""
    rows, columns = read_arrow_stream(data, names, limits)
    limits.check_prediction_rows(rows)
    _check_unpacked(sum(map(text_bytes, columns)), limits)
    return untyped_table(columns, rows)


def untyped_table(columns: Sequence[pl.Series], rows: int, missing: Sequence[str] = ()) -> Table:
    """Typed columns as rows to be scored, of which `missing` lists the words and codes for a missing value."""
    refuse_repeats([series.name for series in columns])
    if opaque := [series.name for series in columns if is_opaque(series)]:
        raise InvalidError(
            "nested_values",
            f"Column {quote(opaque[0])} holds lists, records or bytes. Give a number or text in each cell.",
        )
    return Table.of([_untyped(it.name, Cells.from_series(it), missing, None) for it in columns], rows, None, missing)


def _untyped(name: str, cells: Cells, missing: Sequence[str], mark: DecimalMark | None) -> TypedColumn:
    cells, words = without_missing(cells, missing, mark)
    column = Column(name=name, type="numeric" if cells.text is None else "categorical", decimal=mark or ".")
    return TypedColumn(column, cells, words, mark)


def _training_order(width: int, order: Sequence[str]) -> Sequence[str]:
    if not order:
        raise InvalidError(
            "no_header", "This model does not know the order of its training file's columns. Send a header of names."
        )
    if len(order) != width:
        raise InvalidError(
            "no_header",
            f"Rows without a header must have the training file's {len(order)} columns, in its order: "
            f"{listing(order, 30)}. These have {width}. Send them all, empty if unused, or a header of names.",
        )
    return order


def _within_limit(batches: Iterator[Batch], limits: Limits) -> Iterator[Batch]:
    rows = 0
    for batch in batches:
        rows += len(batch.lines)
        limits.check_prediction_rows(rows)
        yield batch


def _check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_prediction_bytes:
        raise TooLargeError(
            "unpacks_too_large",
            f"Unpacked, the body is over the limit of {limits.max_prediction_bytes} bytes (max_prediction_bytes). "
            "Send fewer rows, or only the model's columns.",
        )
