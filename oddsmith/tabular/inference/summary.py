"""A typed column's entry in the profile."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import Notice, quote
from oddsmith.tabular.cells import Cells, null_unless, nulls
from oddsmith.tabular.inference.dates import read_dates
from oddsmith.tabular.profile import MAX_LISTED_LEVELS, Column
from oddsmith.tabular.values import natural_order

SUMMARY_WARNINGS = ("stray_values", "empty_column")


def summarise(column: Column, cells: Cells, spellings: int | None = None) -> Column:
    """`column`, with the counts and the range of these cells. `spellings` is how many differ, if that is known."""
    summary: dict[str, object] = {"missing": cells.rows - int(cells.filled().sum())}
    if column.type == "numeric":
        numbers = nulls(cells.rows, pl.Float64) if cells.numbers is None else cells.numbers
        strays = 0 if cells.text is None else int((numbers.is_null() & cells.text.is_not_null()).sum())
        summary |= {"distinct": _count_distinct(numbers), "strays": strays, **_range_and_mean(numbers)}
    elif column.type == "categorical":
        counts = cells.spelled().drop_nulls().alias("level").value_counts()
        commonest = dict(counts.sort("count", "level", descending=[True, False]).head(MAX_LISTED_LEVELS).rows())
        summary |= {"distinct": len(counts), "levels": {level: commonest[level] for level in natural_order(commonest)}}
    else:
        summary["distinct"] = cells.spelled().drop_nulls().n_unique() if spellings is None else spellings
    if column.type == "date":
        dates = read_dates(cells.spelled(), column.date_rules)
        dates = dates if dates.null_count() == summary["missing"] else dates.clear()
        summary |= {"earliest": dates.min(), "latest": dates.max()}
    return column.model_copy(update=summary)


def summary_warning(column: Column, cells: Cells, lines: NDArray[np.int64] | None) -> Notice:
    """For a column with strays, or with no values."""
    if cells.text is None or not column.strays:
        return Notice(code="empty_column", message=f"Column {quote(column.name)} has no values.")
    strays = cells.text if cells.numbers is None else null_unless(cells.text, cells.numbers.is_null())
    row = strays.is_not_null().arg_true()[0]
    message = (
        f"Column {quote(column.name)} is numeric, but {column.strays} of its cells are not numbers, first "
        f"{quote(strays[row])} {place(row, lines)}. It cannot be a numeric feature until you mend them, list them in "
        f"`extra_missing_values`, or read it as levels with `types={column.name}:categorical`."
    )
    return Notice(code="stray_values", message=message)


def place(row: int, lines: NDArray[np.int64] | None) -> str:
    return f"in row {row}" if lines is None else f"on line {lines[row]}"


def _count_distinct(numbers: pl.Series) -> int | None:
    """None if there are too many to be levels."""
    if numbers.head(2 * MAX_LISTED_LEVELS).drop_nulls().n_unique() > MAX_LISTED_LEVELS:
        return None
    distinct = numbers.drop_nulls().n_unique()
    return distinct if distinct <= MAX_LISTED_LEVELS else None


def _range_and_mean(numbers: pl.Series) -> dict[str, float | None]:
    values = numbers.drop_nulls().to_numpy()
    if not len(values):
        return dict.fromkeys(("min", "mean", "max"))
    low, high = values.min(), values.max()
    scale = 2.0**64 if max(-low, high) > 1e290 else 1  # The sum must not overflow.
    mean = values.mean() if scale == 1 else (values / scale).mean() * scale
    return {"min": float(low), "mean": float(np.clip(mean, low, high)), "max": float(high)}
