"""A column as the statistics see it: numbers or labels, in NumPy arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from oddsmith.tabular.spelling import DecimalMark, level_number


@dataclass(frozen=True)
class Numbers:
    """`values` (n,) is NaN where a cell is missing or stray; `strays` holds the text of each stray, by row."""

    values: NDArray[np.float64]
    strays: dict[int, str]


@dataclass(frozen=True)
class Labels:
    """`codes` (n,) index `levels`, with -1 where a cell is missing. Levels are in natural order."""

    codes: NDArray[np.int32]
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Written:
    """A column for a model to read as numbers, by its own rules.

    `numbers` (n,) holds each cell that is a finite number beyond doubt, and is otherwise NaN. `codes` (n,) index the
    unpadded `texts` for the other cells that are not missing, and are otherwise -1. Those are strays, percentages and,
    unless the table's `decimal` mark is known, cells like 45.000. `readings` (len(texts), 2) has each text's value
    with a decimal point and with a decimal comma, or NaN; `is_percent` (len(texts),) says which have that sign."""

    numbers: NDArray[np.float64]
    codes: NDArray[np.int32]
    texts: tuple[str, ...]
    decimal: DecimalMark | None
    readings: NDArray[np.float64]
    is_percent: NDArray[np.bool_]


def natural_order(levels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then words alphabetically, whatever their letter case."""
    return tuple(sorted(levels, key=_rank))


def _rank(level: str) -> tuple[bool, Decimal | str, str]:
    number = level_number(level)
    return (True, level.casefold(), level) if number is None else (False, number, level)
