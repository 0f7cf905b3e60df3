"""A column as the statistics see it: numbers or labels, in NumPy arrays."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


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


def natural_order(levels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then words alphabetically, whatever their letter case."""
    return tuple(sorted(levels, key=_rank))


def _rank(level: str) -> tuple[bool, Decimal | str, str]:
    if _NUMBER.fullmatch(level):
        return False, Decimal(level.replace(",", ".")), level
    return True, level.casefold(), level
