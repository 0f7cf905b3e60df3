"""Answers as a polars frame, for a table's reply or a download."""

from collections.abc import Mapping

import polars as pl

from oddsmith.scoring.answers import Column
from oddsmith.tabular.values import Labels


def as_frame(columns: Mapping[str, Column]) -> pl.DataFrame:
    return pl.DataFrame({name: _as_series(column) for name, column in columns.items()})


def _as_series(column: Column) -> pl.Series:
    if not isinstance(column, Labels):
        return pl.Series(column, nan_to_null=True)
    if not column.levels:
        return pl.repeat(None, len(column.codes), dtype=pl.String, eager=True)
    return pl.Series([*column.levels, None], dtype=pl.String).gather(column.codes)
