"""Making a table safe to open in a spreadsheet."""

import polars as pl

_FORMULA = r"^(\s*[-=+@]|[\t\r])"
_SIGNED_NUMBER = r"^[-+][0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?$"


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Puts an apostrophe before each text cell and column name that a spreadsheet would run as a formula."""
    columns: dict[str, pl.Series] = {}
    for series, name in zip(frame, _as_text(pl.Series(frame.columns, dtype=pl.String)), strict=True):
        while name != series.name and (name in frame.columns or name in columns):
            name = "'" + name
        is_text = series.dtype in (pl.String, pl.Categorical, pl.Enum)
        columns[name] = _as_text(series.alias("").cast(pl.String)) if is_text else series
    return pl.DataFrame(columns)


def _as_text(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return ("'" + cells).zip_with(risky, cells) if risky.any() else cells
