"""Rows sent to be scored, as CSV or Arrow. The model knows the columns' types, so nothing is inferred."""

import io
from collections.abc import Collection, Iterator, Mapping

import polars as pl

from app.errors import TooLargeError, UnreadableError, quote
from app.limits import Limits
from app.tabular.arrow_size import measure_stream
from app.tabular.inference.columns import without_missing
from app.tabular.inference.numerals import Numerals, settle_marks
from app.tabular.options import ReadOptions
from app.tabular.profile import Column
from app.tabular.raw import Cells, check_width, missing_spellings, only, text_bytes
from app.tabular.readers.delimited import Batch, DelimitedFile
from app.tabular.readers.text import TextFile
from app.tabular.readers.tidy import clean_name, refuse_repeats, without_closing_blanks
from app.tabular.table import Table


def read_csv_body(
    data: bytes, wanted: Mapping[str, Collection[str] | None], options: ReadOptions, limits: Limits, *, imputes: bool
) -> Table:
    """`wanted` has each feature's levels, or None if it is numeric.

    A row of empty cells is kept, so that the answers line up with the rows sent; but those that a spreadsheet
    leaves at the end are dropped, unless the model `imputes` and so can answer them."""
    file = DelimitedFile(TextFile(io.BytesIO(data), options.encoding), options, limits, wanted)
    raw = file.table(_within_limit(file.batches(), limits))
    if not imputes:
        raw = without_closing_blanks(raw)
    names = [clean_name(name) for name in raw.names]
    refuse_repeats([name for name in names if name in wanted])
    missing = missing_spellings(options.missing_values)
    found = {
        name: without_missing(cells, [word for word in missing if word not in (wanted[name] or ())])[0]
        for name, cells in zip(names, raw.columns, strict=True)
        if name in wanted
    }

    numerals = {name: Numerals.of(cells) for name, cells in found.items() if wanted[name] is None}
    marks, _ = settle_marks(numerals, options.decimal, file.delimiter)
    columns = [(Column(name=name, type="categorical"), cells) for name, cells in found.items() if wanted[name]]
    for name, column in numerals.items():
        numbers, text = column.numbers(marks[name]), column.cells.text
        strays = None if text is None else only(text, numbers.is_null())
        columns.append((Column(name=name, type="numeric"), Cells.of(len(numbers), numbers, strays)))
    return Table.of(columns, raw.columns[0].rows, raw.lines)


def read_arrow_body(data: bytes, names: Collection[str], limits: Limits) -> Table:
    try:
        size = measure_stream(data)
        _check_rows(size.rows, limits)
        check_width(size.columns, limits)
        _check_unpacked(size.unpacked_bytes, limits)
        frame = pl.read_ipc_stream(data)
        wanted = [series for series in frame if series.name in names]
        _check_unpacked(sum(map(text_bytes, wanted)), limits)
        found = {series.name: Cells.from_series(series.name, series) for series in wanted}
    except (ValueError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise UnreadableError(
            "invalid_arrow", f"The body cannot be read as Arrow: {quote(str(error), 120)}. Send one whole IPC stream."
        ) from None
    columns = [
        (Column(name=name, type="categorical" if cells.numbers is None else "numeric"), cells)
        for name, cells in found.items()
    ]
    return Table.of(columns, frame.height, None)


def _within_limit(batches: Iterator[Batch], limits: Limits) -> Iterator[Batch]:
    rows = 0
    for batch in batches:
        rows += len(batch.lines)
        _check_rows(rows, limits)
        yield batch


def _check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_prediction_bytes:
        raise TooLargeError(
            "unpacks_too_large",
            f"Unpacked, the body is over the limit of {limits.max_prediction_bytes} bytes (max_prediction_bytes). "
            "Send fewer rows, or only the model's columns.",
        )


def _check_rows(rows: int, limits: Limits) -> None:
    if rows > limits.max_prediction_rows:
        raise TooLargeError(
            "too_many_rows",
            f"A prediction request may have {limits.max_prediction_rows} rows (max_prediction_rows). "
            "Send fewer at a time, or upload them as a dataset and start a scoring job.",
        )
