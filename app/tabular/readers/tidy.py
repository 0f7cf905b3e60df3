"""Clearing a raw table of empty rows and columns, and giving each column a name of its own."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import reduce
from operator import or_

import polars as pl

from app.errors import Fault, InvalidError, Notice, listing
from app.tabular.raw import Cells, RawTable

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def without_blanks(table: RawTable) -> RawTable:
    """Drops rows with no values, and columns with neither values nor a name."""
    kept = [
        (clean_name(name), cells)
        for name, cells in zip(table.names, table.columns, strict=True)
        if clean_name(name) or _filled(cells).any()
    ]
    names, columns, lines = [name for name, _ in kept], [cells for _, cells in kept], table.lines
    filled = pl.repeat(False, columns[0].rows if columns else 0, eager=True)
    for cells in columns:
        filled |= _filled(cells)
        if filled.all():
            break
    else:
        columns = [cells.filter(filled) for cells in columns]
        lines = None if lines is None or not columns else lines.filter(filled)
    return replace(table, names=names, columns=columns, lines=lines)


def without_closing_blanks(table: RawTable) -> RawTable:
    """Drops the rows with no values that follow the last row with some."""
    keep = reduce(or_, map(_filled, table.columns)).cum_max(reverse=True)
    lines = None if table.lines is None else table.lines.filter(keep)
    return replace(table, columns=[cells.filter(keep) for cells in table.columns], lines=lines)


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip()))


def unique_names(written: list[str]) -> list[str]:
    """Refuses a repeated name, and calls a column that has none after its position."""
    refuse_repeats(written)
    names = []
    for position, name in enumerate(written, 1):
        if not name:
            name = f"column_{position}"
            while name in written:
                name += "_"
        names.append(name)
    return names


def refuse_repeats(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InvalidError(
            "repeated_column",
            f"More than one column is called {listing(repeated)}. Give each column a name of its own.",
            [Fault(column=name, message="This name is repeated.") for name in repeated],
        )


def total_row_warnings(table: RawTable) -> list[Notice]:
    """A spreadsheet's closing total would pass for one more case."""
    for cells in table.columns:
        last = None if cells.text is None else cells.text[-1]
        if last and cells.text is not None and _TOTAL.fullmatch(last.strip()) and (cells.text == last).sum() == 1:
            message = f"The last row is labelled {last!r}, but was read as a case. If it sums up the others, remove it."
            return [Notice(code="total_row", message=message)]
    return []


def _filled(cells: Cells) -> pl.Series:
    filled = pl.repeat(False, cells.rows, eager=True) if cells.numbers is None else cells.numbers.is_not_null()
    return filled if cells.text is None else filled | (cells.text.str.strip_chars() != "").fill_null(False)
