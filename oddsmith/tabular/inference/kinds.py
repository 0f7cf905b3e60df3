"""Telling a column's type from its name and its cells."""

import re

import numpy as np
import polars as pl

from oddsmith.tabular.inference.dates import look_like_dates
from oddsmith.tabular.inference.numerals import Numerals
from oddsmith.tabular.options import ColumnType

_INDEX_NAME = re.compile(r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid)$|^id[^a-z])|[a-z](Id|ID)$")
_SERIAL_NAME = re.compile(
    r"(?i:(^|[^a-z])(no|nr|num|number|key|code|ref|account|acct|customer|row|rownames|serial|#)\.?$|^(index|idx)$)"
    r"|[a-z](No|Nr|Number|Key|Code)$"
)
_INFINITY = r"(?i)^[-+]?(inf|infinity|∞)$"

# Looking at this many rows first spares most columns a pass over all of them.
_GLANCE = 5000


def is_numeric(numerals: Numerals) -> bool:
    """Whether the cells are meant as numbers, though some may be mistyped. Codes like 007 are not."""
    cells, spellings = numerals.cells, numerals.spellings
    if cells.text is None:
        return cells.numbers is not None
    is_number = numerals.values["."].is_not_null() | numerals.values[","].is_not_null()
    given = pl.Series(dtype=pl.Float64) if cells.numbers is None else cells.numbers.drop_nulls()
    written = spellings.filter(is_number)
    if written.str.contains(r"^(0[0-9]+|[0-9]{16,})$").any() and not (
        written.str.contains(r"[^0-9]").any() or (given != given.floor()).any()
    ):
        return False

    strays = numerals.counts.filter(~is_number & ~spellings.str.contains(_INFINITY))  # That is no sign of levels.
    stray_cells, number_cells = strays.sum(), len(given) + numerals.counts.filter(is_number).sum()
    if stray_cells <= max(1, number_cells / 100):
        return number_cells > stray_cells
    # A few numbers and a common word, as in 0, 1, 2, 3+, are levels.
    variety = pl.concat([given, numerals.values["."].fill_null(numerals.values[","]).drop_nulls()]).n_unique()
    if variety <= 10:
        return variety > 2 * len(strays) and stray_cells == len(strays)
    return len(strays) <= 5 or 4 * stray_cells <= number_cells


def type_of_numbers(written_name: str, numbers: pl.Series) -> ColumnType:
    """Whole numbers may be dates, row numbers or account numbers. Being all different does not make them so."""
    values = numbers.drop_nulls()
    if not are_whole(values) or (lowest := values.to_numpy().min(initial=np.inf)) < 0:
        return "numeric"
    if lowest >= 19000101 and (values <= 21001231).all() and _are_compact_dates(values):
        return "date"
    if _ID_NAME.search(written_name) and values.n_unique() > min(20, len(values) - 1):
        return "identifier"
    if not (all(part.n_unique() == len(part) for part in (values.head(_GLANCE), values))):
        return "numeric"
    if _INDEX_NAME.fullmatch(written_name) or (_SERIAL_NAME.search(written_name) and len(values) >= 10):
        return "identifier"
    return "identifier" if _are_serial(values) else "numeric"


def type_of_text(written_name: str, spellings: pl.Series, counts: pl.Series) -> ColumnType:
    rows, distinct = int(counts.sum()), len(spellings)
    if not rows:
        return "identifier"
    if counts.filter(look_like_dates(spellings)).sum() >= 0.9 * rows:
        return "date"
    if distinct == rows and (rows >= 5 or _INDEX_NAME.fullmatch(written_name)):
        return "identifier"
    if distinct > 20 and (2 * distinct > rows or _ID_NAME.search(written_name)):
        return "identifier"
    is_prose = distinct > 20 and 2 * spellings.str.contains(r"(\S+\s+){5}").sum() > distinct
    return "identifier" if is_prose and 10 * distinct > rows else "categorical"


def are_whole(numbers: pl.Series) -> bool:
    parts = (part.drop_nulls().to_numpy() for part in (numbers.head(100), numbers))
    return all(((part == np.floor(part)) & (np.abs(part) < 2**53)).all() for part in parts)


def is_named_as_identifier(written_name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(written_name) or _ID_NAME.search(written_name))


def _are_compact_dates(values: pl.Series) -> bool:
    return bool(((values % 100).is_between(1, 31) & (values // 100 % 100).is_between(1, 12)).all())


def _are_serial(distinct: pl.Series) -> bool:
    """Whether different whole numbers count rows, or are codes of one long width."""
    array = distinct.to_numpy()
    rows, low, high = len(array), int(array.min()), int(array.max())
    span = high - low + 1
    if low <= 1 and span == rows:
        return rows >= 10
    # Measurements this crowded would repeat.
    if span <= 10 * rows and rows >= (50 if span == rows else 200):
        return True
    return rows >= 30 and len(str(low)) == len(str(high)) >= 8
