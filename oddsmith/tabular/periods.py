"""Grouping dates by day, week, month, quarter or year."""

from datetime import date
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oddsmith.tabular.values import Labels

Period = Literal["day", "week", "month", "quarter", "year"]


def label_periods(dates: NDArray[np.datetime64], period: Period) -> Labels:
    """The periods that occur, oldest first: 2018-01-31, 2018-W05 (ISO weeks), 2018-01, 2018-Q1 or 2018. NaT is -1."""
    known = ~np.isnat(dates)
    codes = np.full(len(dates), -1, np.int32)
    if not known.any():
        return Labels(codes, ())
    days = dates[known].astype("datetime64[D]", copy=False)
    offsets = (days - days.min()).astype(np.int64)
    occurring = np.flatnonzero(np.bincount(offsets))
    names = [_name(day, period) for day in (days.min() + occurring).tolist()]
    levels, positions = np.unique(names, return_inverse=True)
    code_by_offset = np.zeros(occurring[-1] + 1, np.int32)
    code_by_offset[occurring] = positions
    codes[known] = code_by_offset[offsets]
    return Labels(codes, tuple(levels.tolist()))


def _name(day: date, period: Period) -> str:
    """Names sort as their periods do."""
    match period:
        case "week":
            year, week, _ = day.isocalendar()
            return f"{year:04}-W{week:02}"
        case "quarter":
            return f"{day.year:04}-Q{(day.month + 2) // 3}"
        case _:
            return day.isoformat()[: {"day": 10, "month": 7, "year": 4}[period]]
