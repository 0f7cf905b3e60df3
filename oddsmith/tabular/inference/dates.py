"""Dates as people write them. A time of day and its zone are ignored: the date is the one written."""

import re

import polars as pl

from oddsmith.tabular.options import DateOrder

_MONTHS = {
    name: number
    for number, names in enumerate(
        ("jan", "feb", "mar mär", "apr", "may mai", "jun", "jul", "aug", "sep", "oct okt", "nov", "dec dez"), 1
    )
    for name in names.split()
}
_MONTH = rf"(?<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?<year>[0-9]{2}|[0-9]{4})"
_RECENT_YEAR = r"(?<year>(?:19|20)[0-9]{2})"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m)?\s?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"

_EITHER_ORDER = rf"(?<first>[0-3]?[0-9])(?<separator>[-/.])(?<second>[0-3]?[0-9])[-/.]{_YEAR}"
_FORMS = [
    r"(?<year>[0-9]{4})[-/.](?<month>[01]?[0-9])[-/.](?<day>[0-3]?[0-9])",
    _EITHER_ORDER,
    rf"{_RECENT_YEAR}[-/](?<month>0[1-9]|1[0-2])",
    rf"(?<month>0?[1-9]|1[0-2])/{_RECENT_YEAR}",
    rf"(?:{_DAY}\.?[- /]?)?{_MONTH}[- /,]*{_YEAR}",
    rf"{_MONTH} {_DAY},? (?<year>[0-9]{{4}})",
]
# These are read when asked for, but do not show that a column holds dates.
_BARE_FORMS = [
    rf"{_RECENT_YEAR}(?<month>[01][0-9])(?<day>[0-3][0-9])?",
    rf"{_RECENT_YEAR}[- ]?q(?<quarter>[1-4])",
]
_ANY_FORM = re.sub(r"\?<\w+>", "?:", "|".join(_FORMS))
_ISO_START = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]|$)"
_FIRST_SHORT_YEAR = 69  # As in POSIX: 69 is 1969, and 68 is 2068.


def look_like_dates(text: pl.Series) -> pl.Series:
    """Which cells have the shape of a date or a time."""
    return text.str.contains(rf"(?i)^(?:{_WEEKDAY})?(?:(?:{_ANY_FORM})(?:[t ,:]+{_TIME})?|{_TIME})$")


def evident_order(text: pl.Series) -> DateOrder | None:
    """Whether days or months come first in cells like 01/02/2024, if the column shows it. Dots follow a day."""
    candidates = text.filter(~text.str.contains(_ISO_START)).unique()
    parts = _without_times(candidates).str.extract_groups(f"^{_EITHER_ORDER}$").struct.unnest().drop_nulls()
    day_first, month_first = ((parts[field].cast(pl.Int32) > 12).any() for field in ("first", "second"))
    if day_first != month_first:
        return "day-first" if day_first else "month-first"
    return "day-first" if not day_first and set(parts["separator"]) == {"."} else None


def read_dates(text: pl.Series, order: DateOrder | None) -> pl.Series:
    """Each cell's date; null where it has none, or needs an `order`. A month or a quarter is its first day."""
    if text.head(1).str.len_bytes().sum() > 10 and text.str.contains(_ISO_START).all():
        text = text.str.head(10)  # Timestamps are all different, and their dates are few.
    spellings = text.unique().drop_nulls()
    bare = _without_times(spellings)
    dates = pl.select(pl.coalesce(_read_form(bare, form, order) for form in (*_FORMS, *_BARE_FORMS))).to_series()
    return text.replace_strict(spellings, dates, default=None, return_dtype=pl.Date)


def _without_times(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.replace_all(rf"^{_WEEKDAY}|[t ,:]+{_TIME}$", "")


def _read_form(text: pl.Series, form: str, order: DateOrder | None) -> pl.Series:
    parts = text.str.extract_groups(f"^{form}$").struct.unnest()

    def number(field: str) -> pl.Expr:
        return pl.col(field).cast(pl.Int32) if field in parts.columns else pl.lit(None, pl.Int32)

    month, day, year = number("month"), number("day").fill_null(1), number("year")
    if "name" in parts.columns:
        month = pl.col("name").replace_strict(_MONTHS, default=None)
    elif "quarter" in parts.columns:
        month = 3 * number("quarter") - 2
    elif "first" in parts.columns:
        first, second = number("first"), number("second")
        day, month = (first, second) if order == "day-first" else (second, first)
        month = month if order else pl.when(first == second).then(month)
    century = (
        pl.when(pl.col("year").str.len_bytes() > 2).then(0).when(year < _FIRST_SHORT_YEAR).then(2000).otherwise(1900)
    )
    iso = pl.when(century + year > 0).then(pl.format("{}-{}-{}", century + year, month, day))
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()
