"""The ids under which decisions and outcomes are kept."""

import os
from collections.abc import Sequence
from itertools import islice

from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, quote

MAX_ID_LENGTH = 200
ALLOWED = f"An id is a whole number of up to 18 digits, or text of up to {MAX_ID_LENGTH} printable characters."
_MADE_BYTES = 16
# From here up, a JSON number with a decimal point may not be the number that was meant.
_EXACT_FLOATS = 2**53


def read_ids(cells: Sequence[object], column: str) -> list[str]:
    """Each row's own id as text, or a new one where its cell is blank."""
    if (ids := _plain_ids(cells)) is not None:
        return ids
    read = [as_id(cell) for cell in cells]
    faulty = (row for row, text in enumerate(read) if text is None)
    if faults := [
        Fault(row=row, column=column, message=f"{quote(cells[row])} cannot be an id. {ALLOWED}")
        for row in islice(faulty, MAX_FAULTS)
    ]:
        raise InvalidError("invalid_id", f"Row {faults[0].row}, column {quote(column)}: {faults[0].message}", faults)
    made = iter(new_ids(read.count("")))
    return [text or next(made) for text in read]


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


def _plain_ids(cells: Sequence[object]) -> list[str] | None:
    """What `read_ids` gives, found without a Python call for each row where all cells are of one usual kind."""
    kinds = set(map(type, cells))
    if kinds == {type(None)}:
        return new_ids(len(cells))
    if kinds in ({str}, {int}):
        ids = list(map(str.strip, map(str, cells)))
        if all(ids) and max(map(len, ids)) <= MAX_ID_LENGTH and "".join(ids).isprintable():
            return ids
    return None
