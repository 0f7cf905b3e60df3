"""Whole columns of dates: whether one holds them, what it shows of how to read them, and their values."""

import re

import polars as pl

from oddsmith.tabular.date_spelling import (
    BESIDE_THE_DATE,
    EITHER_ORDER,
    FIRST_OLD_YEAR,
    FORMS,
    TIME,
    WEEKDAY,
    DateOrder,
    DateRules,
)

_ANY_FORM = re.sub(r"\?P<\w+>", "?:", "|".join(FORMS))
_ISO_START = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]|$)"


def look_like_dates(text: pl.Series) -> pl.Series:
    """Which cells have the shape of a date or a time."""
    return text.str.contains(rf"(?i)^(?:{WEEKDAY})?(?:(?:{_ANY_FORM})(?:[t ,:]+{TIME})?|{TIME})$")


def evident_order(text: pl.Series) -> DateOrder | None:
    """Whether days or months come first in cells like 01/02/2024, if the column shows it. Dots follow a day."""
    candidates = text.filter(~text.str.contains(_ISO_START)).unique()
    parts = _without_times(candidates).str.extract_groups(f"^{EITHER_ORDER}$").struct.unnest().drop_nulls()
    day_first, month_first = ((parts[field].cast(pl.Int32) > 12).any() for field in ("first", "second"))
    if day_first != month_first:
        return "day-first" if day_first else "month-first"
    return "day-first" if not day_first and set(parts["separator"]) == {"."} else None


def count_late_and_old_years(spellings: pl.Series, counts: pl.Series, this_year: int) -> tuple[int, int]:
    """Counts the rows whose two-digit year would be after this year, and those where it is from 69 to 99."""
    candidates = ~spellings.str.contains(_ISO_START)
    bare, counts = _without_times(spellings.filter(candidates)), counts.filter(candidates)
    written = pl.select(pl.coalesce(bare.str.extract_groups(f"^{form}$").struct["year"] for form in FORMS)).to_series()
    years = written.str.extract(r"^(..)$").cast(pl.Int32)
    is_old = years >= FIRST_OLD_YEAR
    return int(counts.filter((2000 + years > this_year) & ~is_old).sum()), int(counts.filter(is_old).sum())


def has_serials(spellings: pl.Series) -> bool:
    """Whether a column of dates has a spreadsheet's counts of days. Four digits alone could be a year."""
    return bool(spellings.str.contains(r"^[1-7][0-9]{4}([.,][0-9]+)?$").any())


def read_dates(text: pl.Series, rules: DateRules) -> pl.Series:
    """Each cell's date; null where it has none, or the rules leave it unsettled."""
    if text.str.contains(_ISO_START).all():
        return text.str.head(10).str.to_date("%Y-%m-%d", strict=False).set(text.str.starts_with("0000"), None)
    spellings = text.unique().drop_nulls()
    bare = _without_times(spellings)  # Timestamps are all different, and their dates are few.
    distinct = bare.unique()
    dates = bare.replace_strict(distinct, pl.Series(list(map(rules.read, distinct)), dtype=pl.Date))
    return text.replace_strict(spellings, dates, default=None, return_dtype=pl.Date)


def _without_times(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.replace_all(BESIDE_THE_DATE, "")
