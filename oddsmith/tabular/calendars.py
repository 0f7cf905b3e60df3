"""Dates that a file stores as counts from an origin: pandas' periods, and the dates of SAS, Stata and SPSS."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

_MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_PANDAS_UNITS: dict[str, Any] = {
    "D": "D",
    "h": "h",
    "H": "h",
    "min": "m",
    "T": "m",
    "s": "s",
    "S": "s",
    "ms": "ms",
    "us": "us",
}
_YEARS = np.array(["0001", "10000"], "datetime64[us]")


class Calendar(NamedTuple):
    """Counts `step`s of the `origin`'s unit."""

    origin: np.datetime64
    step: int = 1

    def moments(self, counts: pl.Series) -> pl.Series:
        """The moment at which each count starts; null outside the years 1 to 9999."""
        first, end = (_YEARS.astype(self.origin.dtype) - self.origin).astype(np.int64)
        offsets = self.step * np.floor(counts.cast(pl.Float64).to_numpy())
        is_known = (offsets >= first) & (offsets < end)
        moments = (self.origin + np.where(is_known, offsets, 0).astype(np.int64)).astype("datetime64[us]")
        return pl.Series(np.where(is_known, moments, np.datetime64("NaT", "us")))


class StataWeeks:
    """Stata's year has 52 weeks, the last of them longer."""

    def moments(self, counts: pl.Series) -> pl.Series:
        years = Calendar(np.datetime64("1960")).moments(counts // 52)
        return pl.select(years + pl.duration(weeks=pl.lit(counts % 52).cast(pl.Int64))).to_series()


_SAS = {
    r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|YEAR"
    r"|YYMON|WEEKDAY|(WEEK|WORD)DAT[EX]|(YY)?WEEK[UVW]|(B|E|IS)8601DA|NLDATE\w*|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
    r"|MINGUO|NENGO": Calendar(np.datetime64("1960-01-01")),
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)|NLDATM\w*|EURDFDT": Calendar(
        np.datetime64("1960-01-01T00:00:00")
    ),
}
_SPSS = {r"[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS": Calendar(np.datetime64("1582-10-14T00:00:00"))}
_STATA: dict[str, Calendar | StataWeeks] = {
    r"%-?T?D.*": Calendar(np.datetime64("1960-01-01")),
    r"%-?TC.*": Calendar(np.datetime64("1960-01-01T00:00:00.000")),
    r"%-?TW.*": StataWeeks(),
    r"%-?TM.*": Calendar(np.datetime64("1960-01")),
    r"%-?TQ.*": Calendar(np.datetime64("1960-01"), 3),
    r"%-?TH.*": Calendar(np.datetime64("1960-01"), 6),
    r"%-?TY.*": Calendar(np.datetime64("0000")),
}
_BY_FILE: dict[str, Mapping[str, Calendar | StataWeeks]] = {"sas7bdat": _SAS, "xpt": _SAS, "sav": _SPSS, "dta": _STATA}


def calendar_of_format(file_format: str, name: str) -> Calendar | StataWeeks | None:
    """`name` is a display format in upper case, without its width."""
    return next((calendar for names, calendar in _BY_FILE[file_format].items() if re.fullmatch(names, name)), None)


def calendar_of_period(frequency: str) -> Calendar | None:
    """For a pandas frequency such as M, or Q-MAR for the quarters of a year that ends in March."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit == "W":
        return Calendar(np.datetime64(_DAY_NAMES.index(end or "SUN") - 10, "D"), 7)
    if months := {"M": 1, "Q": 3, "Y": 12, "A": 12}.get(unit):
        return Calendar(np.datetime64(_MONTH_NAMES.index(end or "DEC") - 11, "M"), months)
    return Calendar(np.datetime64(0, _PANDAS_UNITS[unit])) if unit in _PANDAS_UNITS else None
