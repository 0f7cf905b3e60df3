"""Clearing a raw table of empty rows and columns, and giving each column a name of its own."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
import polars as pl

from oddsmith.errors import Fault, InvalidError, listing
from oddsmith.tabular.cells import Cells, null_unless
from oddsmith.tabular.raw import RawTable


def without_blanks(table: RawTable) -> RawTable:
    """Drops rows with no values, and columns with neither values nor a name."""
    kept = replace(table, names=[], columns=[], declared=[], height=table.rows)
    for name, cells, declared in zip(table.names, table.columns, table.declared, strict=True):
        if clean_name(name) or _filled(cells).any():
            kept.add(clean_name(name), cells, declared)
    return without_blank_rows(kept)


def without_blank_rows(table: RawTable) -> RawTable:
    filled = np.zeros(table.rows, bool)
    for cells, declared in zip(table.columns, table.declared, strict=True):
        rows = slice(None) if declared.positions is None else declared.positions.to_numpy()
        filled[rows] |= _filled(cells).to_numpy()
        if filled.all():
            return table
    return table.filter(pl.Series(filled))


def without_closing_blanks(table: RawTable) -> RawTable:
    """Drops the rows with no values that follow the last row with some."""
    if table.rows and any(table.row_text(table.rows - 1)):
        return table
    return table.filter(reduce(or_, map(_filled, table.columns)).cum_max(reverse=True))


def without_repeated_headers(table: RawTable) -> RawTable:
    """Files that were joined end to end each bring their header."""
    named = [(name, cells.text) for name, cells in zip(table.names, table.columns, strict=True) if name]
    if len(named) < 2:
        return table
    repeats = pl.repeat(True, table.rows, eager=True)
    for name, text in named:
        if text is None:
            return table
        repeats &= (text.str.strip_chars(" \ufeff") == name).fill_null(False)
        if not repeats.any():
            return table
    for row in repeats.arg_true():
        table.leave_out(row, "repeated_header")
    return table.filter(~repeats)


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


def _filled(cells: Cells) -> pl.Series:
    text = None if cells.text is None else cells.text.str.strip_chars()
    return Cells(cells.rows, cells.numbers, None if text is None else null_unless(text, text != "")).filled()
