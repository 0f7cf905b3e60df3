"""Rows as lists of dicts, and telling them from frames. Neither pandas nor polars is imported."""

import math
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, Protocol, TypeVar

import numpy as np


class Frame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...


Records = Sequence[Mapping[str, Any]]
AnyFrame = TypeVar("AnyFrame", bound=Frame)

_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})


def is_frame(table: object) -> bool:
    return is_frame_of("polars", table) or is_frame_of("pandas", table)


def is_frame_of(library: str, table: object) -> bool:
    return isinstance(table, getattr(sys.modules.get(library), "DataFrame", ()))


def plain_records(rows: Any) -> list[dict[str, Any]]:
    """Copies a list of dicts with cells that JSON can hold, and each kind of blank as None."""
    if not isinstance(rows, Sequence) or not all(isinstance(row, Mapping) for row in rows):
        raise TypeError(f"Give a pandas or polars DataFrame, or a list of dicts, not {type(rows).__name__}.")
    return [{str(name): plain_cell(cell) for name, cell in row.items()} for row in rows]


def plain_cell(cell: Any) -> Any:
    """Gives a cell as a file would hold it: a duration is a number of days, and a period is its first day."""
    if type(cell) in _ALREADY_PLAIN:
        return cell
    if isinstance(cell, np.generic):
        cell = _from_numpy(cell)
    if isinstance(cell, Decimal):  # As databases give numbers. A long id must keep its digits.
        cell = int(cell) if cell.is_finite() and cell == cell.to_integral_value() else float(cell)
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None if math.isnan(cell) else str(cell)
    kind = type(cell).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind == "Period":
        return str(cell.start_time.date())
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1)
    return str(cell) if isinstance(cell, date | time) or kind == "Interval" else cell


def _from_numpy(cell: np.generic) -> Any:
    if isinstance(cell, np.float32):
        return float(str(cell))
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "D"))
    return cell.astype("datetime64[us]").item() if isinstance(cell, np.datetime64) else cell.item()
