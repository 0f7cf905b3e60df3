"""A table as a file holds it, before its columns are typed. Every format's reader gives this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time

import polars as pl

from app.errors import InvalidError, Notice, TooLargeError, quote
from app.limits import Limits
from app.tabular.options import DecimalMark
from app.tabular.profile import Reading

# Whole numbers from here up may not survive float64, so they are kept as text.
LONG_CODE = 10**15
# What even an empty cell takes in memory.
CELL_BYTES = 8

_DRESSED_WORDS = {"NA": "<NA>", "N/A": "#N/A"}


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
        """From a worksheet's or a JSON document's scalars."""
        numbers = [v if type(v) is float or (type(v) is int and abs(v) < LONG_CODE) else None for v in values]
        text = [_as_text(v) if number is None else None for v, number in zip(values, numbers, strict=True)]
        return cls.of(len(values), pl.Series(numbers, dtype=pl.Float64), pl.Series(text, dtype=pl.String))

    @classmethod
    def from_series(cls, name: str, series: pl.Series) -> "Cells":
        """From a Parquet or Arrow column."""
        series, rows, dtype = series.alias(""), len(series), series.dtype
        if dtype.is_nested() or dtype == pl.Object:
            raise InvalidError("nested_values", f"Column {quote(name)} holds lists or records. Give one value a cell.")
        if dtype.is_float() or (isinstance(dtype, pl.Decimal) and dtype.scale > 0):
            # By way of its shortest spelling, a single-precision 0.1 stays 0.1.
            numbers = series if dtype == pl.Float64 else series.cast(pl.String).cast(pl.Float64)
            if numbers.is_finite().all():
                return cls.of(rows, numbers)
            return cls.of(
                rows, only(numbers, numbers.is_finite()), only(numbers, numbers.is_infinite()).cast(pl.String)
            )
        if dtype.is_integer() and ((numbers := series.cast(pl.Float64)).abs() < LONG_CODE).all():
            return cls.of(rows, numbers)
        if dtype == pl.Duration:
            return cls.of(rows, text=series.dt.to_string("iso"))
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

    def spelled(self) -> pl.Series:
        """Every cell as text."""
        if self.numbers is None:
            return nulls(self.rows, pl.String) if self.text is None else self.text
        return spell(self.numbers) if self.text is None else either(self.text, spell(self.numbers))


@dataclass
class RawTable:
    """`names` are as written, so perhaps blank or repeated. `lines` gives each row's line, if the format has lines."""

    names: list[str]
    columns: list[Cells]
    lines: pl.Series | None
    reading: Reading
    warnings: list[Notice] = field(default_factory=list)


def spell(numbers: pl.Series) -> pl.Series:
    """The shortest spelling of each number: 1, not 1.0."""
    return numbers.cast(pl.String).str.strip_suffix(".0")


def nulls(rows: int, dtype: type[pl.DataType]) -> pl.Series:
    return pl.Series(dtype=dtype).clear(rows)


def only(series: pl.Series, keep: pl.Series) -> pl.Series:
    """Null wherever `keep` is not true."""
    return pl.select(pl.when(keep).then(series)).to_series()


def either(first: pl.Series, second: pl.Series) -> pl.Series:
    return first.zip_with(first.is_not_null(), second)


def missing_spellings(words: Iterable[str]) -> list[str]:
    """Databases write NULL, NumPy nan, pandas <NA> and Excel #N/A; but Na is sodium."""
    forms = ((word, word.lower(), word.upper(), _DRESSED_WORDS.get(word, "")) for word in map(str.strip, words))
    return sorted({""}.union(*forms))


def text_bytes(series: pl.Series) -> int:
    """A typed column's size as text, measured without unpacking it: many cells may share one long value."""
    if series.dtype in (pl.Categorical, pl.Enum):
        return int(series.cat.len_bytes().cast(pl.Int64).sum())
    if series.dtype in (pl.String, pl.Binary):
        return int(series.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return 0


def check_width(columns: int, limits: Limits) -> None:
    if columns > limits.max_columns:
        raise TooLargeError(
            "too_many_columns",
            f"The table has {columns} columns, and the limit is {limits.max_columns} (max_columns). Send fewer.",
        )


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_upload_bytes:
        raise TooLargeError(
            "unpacks_too_large",
            f"Unpacked, the file is over the limit of {limits.max_upload_bytes} bytes (max_upload_bytes). "
            "Send fewer rows or columns.",
        )


def _unless_empty(series: pl.Series | None) -> pl.Series | None:
    return None if series is None or series.null_count() == len(series) else series


def _as_text(value: object) -> str | None:
    if value is None or value == "":
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime) and value.time() == time.min:
        return date.isoformat(value)
    return str(value)
