"""A column as a file holds it: each cell a number, text, or empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import reduce
from operator import or_

import numpy as np
import orjson
import polars as pl

from oddsmith.errors import Fault, InvalidError, quote
from oddsmith.tabular.calendars import calendar_of_period
from oddsmith.tabular.spelling import DecimalMark

# Whole numbers from here up may not survive float64, so they are kept as text.
LONG_CODE = 10**15


@dataclass(frozen=True)
class Cells:
    """A column. Each cell is a finite number, or text, or neither; a part is None when no cell needs it.

    `mark` is the decimal mark that `numbers` were written with, if they were read from text."""

    rows: int
    numbers: pl.Series | None = None
    text: pl.Series | None = None
    mark: DecimalMark | None = None

    @classmethod
    def of(
        cls, rows: int, numbers: pl.Series | None = None, text: pl.Series | None = None, mark: DecimalMark | None = None
    ) -> "Cells":
        return cls(rows, _unless_empty(numbers), _unless_empty(text), mark)

    @classmethod
    def from_values(cls, values: Sequence[object]) -> "Cells":
        """From a worksheet's or a JSON document's values. A duration is a number of days."""
        if timedelta in map(type, values):
            values = [value / timedelta(days=1) if isinstance(value, timedelta) else value for value in values]
        numbers = [v if type(v) is float or (type(v) is int and abs(v) < LONG_CODE) else None for v in values]
        text = [_as_text(v) if number is None else None for v, number in zip(values, numbers, strict=True)]
        words = cls.of(len(values), text=pl.Series(text, dtype=pl.String))
        return cls.from_floats(pl.Series(numbers, dtype=pl.Float64)).over(words)

    @classmethod
    def from_floats(cls, numbers: pl.Series) -> "Cells":
        """NaN is an empty cell, and an infinity is text."""
        if numbers.is_finite().all():
            return cls.of(len(numbers), numbers)
        infinities = null_unless(numbers, numbers.is_infinite()).cast(pl.String)
        return cls.of(len(numbers), null_unless(numbers, numbers.is_finite()), infinities)

    @classmethod
    def from_series(cls, series: pl.Series) -> "Cells":
        """From a Parquet or Arrow column."""
        series = _without_extension(series).alias("")
        rows, dtype = len(series), series.dtype
        if is_opaque(series):
            return cls.of(rows, text=pl.Series([_as_text(value) for value in series.to_list()], dtype=pl.String))
        if dtype.is_float() or (isinstance(dtype, pl.Decimal) and dtype.scale > 0):
            # By way of its shortest spelling, a single-precision 0.1 stays 0.1.
            return cls.from_floats(series if dtype == pl.Float64 else series.cast(pl.String).cast(pl.Float64))
        if dtype.is_integer() and ((numbers := series.cast(pl.Float64)).abs() < LONG_CODE).all():
            return cls.of(rows, numbers)
        if dtype == pl.Duration:
            # polars' own fractional seconds are inexact, and would put 90 days a little over 90.
            return cls.of(rows, pl.Series(series.to_numpy() / np.timedelta64(1, "D")).fill_nan(None))
        text = series.cast(pl.String)
        return cls.of(rows, text=text.str.replace(r"( 00:00:00)?\.0+$", "") if dtype == pl.Datetime else text)

    @classmethod
    def join(cls, parts: Sequence["Cells"]) -> "Cells":
        def stack(pieces: list[pl.Series | None], dtype: type[pl.DataType]) -> pl.Series | None:
            if all(piece is None for piece in pieces):
                return None
            filled = [nulls(part.rows, dtype) if p is None else p for part, p in zip(parts, pieces, strict=True)]
            return pl.concat(filled, rechunk=False)

        numbers, text = stack([p.numbers for p in parts], pl.Float64), stack([p.text for p in parts], pl.String)
        return cls(sum(part.rows for part in parts), numbers, text, parts[0].mark if parts else None)

    def filter(self, keep: pl.Series) -> "Cells":
        numbers, text = (None if part is None else part.filter(keep) for part in (self.numbers, self.text))
        return Cells.of(int(keep.sum()), numbers, text, self.mark)

    def head(self, rows: int) -> "Cells":
        numbers, text = (None if part is None else part.head(rows) for part in (self.numbers, self.text))
        return Cells.of(min(rows, self.rows), numbers, text, self.mark)

    def spread(self, positions: pl.Series, rows: int) -> "Cells":
        return Cells(rows, spread(self.numbers, positions, rows), spread(self.text, positions, rows), self.mark)

    def over(self, other: "Cells") -> "Cells":
        """These cells, with those of `other` wherever they are empty."""
        if self.numbers is None and self.text is None:
            return other
        if other.numbers is None and other.text is None:
            return self
        empty = ~self.filled()

        def overlay(top: pl.Series | None, bottom: pl.Series | None) -> pl.Series | None:
            return top if bottom is None else null_unless(bottom, empty) if top is None else bottom.zip_with(empty, top)

        numbers, text = overlay(self.numbers, other.numbers), overlay(self.text, other.text)
        return Cells.of(self.rows, numbers, text, self.mark or other.mark)

    def filled(self) -> pl.Series:
        parts = [part.is_not_null() for part in (self.numbers, self.text) if part is not None]
        return reduce(or_, parts) if parts else pl.repeat(False, self.rows, eager=True)

    def spelled(self) -> pl.Series:
        """Every cell as text."""
        if self.numbers is None:
            return nulls(self.rows, pl.String) if self.text is None else self.text
        return spell(self.numbers) if self.text is None else coalesce(self.text, spell(self.numbers))


def spread(series: pl.Series | None, positions: pl.Series, rows: int) -> pl.Series | None:
    """A sparse column's values in a whole one."""
    if series is None:
        return None
    sources = np.full(rows, len(series))
    sources[positions.to_numpy()] = np.arange(len(series))
    return series.extend_constant(None, 1).gather(sources)


def filter_sparse(positions: pl.Series | None, keep: pl.Series) -> tuple[pl.Series | None, pl.Series]:
    """A column's new positions, and which of its own cells stay, when a table's rows are filtered."""
    if positions is None:
        return None, keep
    own = keep.gather(positions)
    return keep.cum_sum().gather(positions.filter(own)).cast(pl.Int64) - 1, own


def is_opaque(series: pl.Series) -> bool:
    """Whether a typed column holds what can be no feature: lists, records, JSON or binary data."""
    if isinstance(series.dtype, pl.Extension):
        return series.dtype.ext_name() == "arrow.json" or is_opaque(series.ext.storage())
    if series.dtype == pl.Binary:
        try:
            return bool(series.cast(pl.String).str.contains(r"[\x00-\x08]").any())
        except pl.exceptions.PolarsError:
            return True
    return series.dtype.is_nested() or series.dtype == pl.Object


def spell(numbers: pl.Series) -> pl.Series:
    """The shortest spelling of each number: 1, not 1.0."""
    return numbers.cast(pl.String).str.strip_suffix(".0")


def nulls(rows: int, dtype: type[pl.DataType]) -> pl.Series:
    return pl.Series(dtype=dtype).clear(rows)


def null_unless(series: pl.Series, keep: pl.Series) -> pl.Series:
    """Null wherever `keep` is not true."""
    return series.zip_with(keep, series.clear(len(series)))


def coalesce(first: pl.Series, second: pl.Series) -> pl.Series:
    return first.zip_with(first.is_not_null(), second)


def text_bytes(series: pl.Series) -> int:
    """A typed column's size as text, measured without unpacking it: many cells may share one long value."""
    if isinstance(series.dtype, pl.Extension):
        return text_bytes(series.ext.storage())
    if series.dtype in (pl.Categorical, pl.Enum):
        return int(series.cat.len_bytes().cast(pl.Int64).sum())
    if series.dtype in (pl.String, pl.Binary):
        return int(series.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return 0


def _without_extension(series: pl.Series) -> pl.Series:
    """A column of one of Arrow's extension types, as a plain one. A period is its first moment."""
    if not isinstance(series.dtype, pl.Extension):
        return series
    name, stored = series.dtype.ext_name(), series.ext.storage()
    if name == "pandas.period":
        frequency = orjson.loads(series.dtype.ext_metadata() or "{}")["freq"]
        if (calendar := calendar_of_period(frequency)) is None:
            message = f"Column {quote(series.name)} holds periods of {quote(frequency)}. Convert them to dates."
            raise InvalidError("unreadable_column", message, [Fault(column=series.name, message=message)])
        return calendar.moments(stored)
    return stored.cast(pl.Boolean) if name == "arrow.bool8" else stored


def _unless_empty(series: pl.Series | None) -> pl.Series | None:
    return None if series is None or series.null_count() == len(series) else series


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()
    if isinstance(value, datetime) and value.time() == time.min:
        return date.isoformat(value)
    return str(value)
