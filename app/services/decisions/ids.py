"""The ids under which decisions and outcomes are kept."""

import os
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, quote

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

MAX_ID_LENGTH = 200
ALLOWED = f"An id is a whole number of up to 18 digits, or text of up to {MAX_ID_LENGTH} printable characters."
_MADE_BYTES = 16
# From here up, a JSON number with a decimal point may not be the number that was meant.
_EXACT_FLOATS = 2**53


def read_ids(cells: Sequence[object], column: str) -> tuple[list[str], Sequence[int]]:
    """Give each row's own id as text or else a new one, and the rows that needed a new one."""
    kinds = set(map(type, cells))
    if kinds == {type(None)}:
        return new_ids(len(cells)), range(len(cells))
    if kinds in ({str}, {int}):  # The usual case, without a Python call for each row.
        ids = list(map(str.strip, map(str, cells)))
        if all(ids) and max(map(len, ids)) <= MAX_ID_LENGTH and "".join(ids).isprintable():
            return ids, ()
    read = [as_id(cell) for cell in cells]
    faulty = (row for row, text in enumerate(read) if text is None)
    if faults := [
        Fault(row=row, column=column, message=f"{quote(cells[row])} cannot be an id. {ALLOWED}")
        for row in islice(faulty, MAX_FAULTS)
    ]:
        raise InvalidError("invalid_id", f"Row {faults[0].row}, column {quote(column)}: {faults[0].message}", faults)
    made = iter(new_ids(read.count("")))
    return [text or next(made) for text in read], [row for row, text in enumerate(read) if not text]


def as_id(cell: object) -> str | None:
    """The id in a cell: empty if the cell is blank, and None if it holds what no id can be."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        text = cell.strip()
        return text if len(text) <= MAX_ID_LENGTH and text.isprintable() else None
    if type(cell) is int or (type(cell) is float and cell.is_integer() and abs(cell) < _EXACT_FLOATS):
        return str(int(cell))
    return None


def new_ids(count: int) -> list[str]:
    """Each is 128 random bits, in hexadecimal."""
    return os.urandom(_MADE_BYTES * count).hex(" ", _MADE_BYTES).split()


def written_ids(table: "Table", name: str) -> list[object]:
    """Give a column's ids as its file spelled them: aB0 is not Ab0, nor 12E3 12000. But 17.0 goes by its value."""
    written = table.written_labels(name)
    spellings: list[object] = [*written.levels, None]
    if table.columns[name].type != "numeric":
        return [spellings[code] for code in written.codes.tolist()]
    marked = {code for code, text in enumerate(written.levels) if "." in text or "," in text}
    numbers = table.numbers(name)
    return [
        number if code in marked and row not in numbers.strays else spellings[code]
        for row, (code, number) in enumerate(zip(written.codes.tolist(), numbers.values.tolist(), strict=True))
    ]
