"""Reading one cell of a caller's row as a number or a level."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from math import isfinite, nan
from typing import TypeVar

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Fault, listing, quote

Key = TypeVar("Key", bound=Hashable)

_NUMBER = re.compile(r"\s*[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,4})?\s*")
_PADDED_CODE = re.compile(r"\s*[+-]?0[0-9]")


def to_number(cell: object) -> float | None:
    """A finite number, or text that spells one. A boolean is neither."""
    if isinstance(cell, bool) or not isinstance(cell, int | float | str):
        return None
    if isinstance(cell, str) and not _NUMBER.fullmatch(cell):
        return None
    try:
        number = float(cell)
    except (OverflowError, ValueError):
        return None
    return number if isfinite(number) else None


class LevelMatcher:
    """Matches a level exactly; else ignoring case and padding; else by numeric value. Only if that leaves one."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.levels = levels
        self.exact = {level: float(code) for code, level in enumerate(levels)}
        self._folded = _unambiguous(levels, _fold)
        self._by_value = _unambiguous(levels, _value)

    def match(self, cell: object) -> float | None:
        """The level's index."""
        if not isinstance(cell, str | int | float):
            return None
        text = str(cell).lower() if isinstance(cell, bool) else str(cell)
        code = self.exact.get(text)
        if code is None:
            code = self._folded.get(_fold(text))
        if code is None and (value := _value(text)) is not None:
            code = self._by_value.get(value)
        return code

    def recode(self, levels: Iterable[str]) -> Floats:
        """The index of each of another table's levels, or NaN."""
        return np.array([nan if (code := self.match(level)) is None else code for level in levels])


def _fold(text: str) -> str:
    return text.strip().casefold()


def _value(text: str) -> Decimal | None:
    """`1.0` is the level `1`, but `007` is not `7`."""
    return Decimal(text) if _NUMBER.fullmatch(text) and not _PADDED_CODE.match(text) else None


def _unambiguous(levels: Sequence[str], key: Callable[[str], Key]) -> dict[Key, float | None]:
    codes: dict[Key, float | None] = {}
    for code, level in enumerate(levels):
        name = key(level)
        codes[name] = None if name in codes else float(code)
    return codes


def complaint(cell: object, levels: Sequence[str] | None) -> str:
    """What is wrong with a cell that was not accepted, and what would be."""
    allowed = "a finite number" if levels is None else f"one of {listing(levels)}"
    if cell is None:
        return f"The value is missing, and this model does not impute. Send {allowed}."
    if levels is None:
        return f"{quote(cell)} is not a finite number."
    return f"{quote(cell)} is not a level seen in training. Send {allowed}."


def cell_fault(row: int, lines: Ints | None, column: str, message: str) -> Fault:
    """Places a fault by its line, where the rows came from a file."""
    if lines is None:
        return Fault(row=row, column=column, message=message)
    return Fault(line=int(lines[row]), column=column, message=message)
