"""What is known of a table without opening it again."""

from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from oddsmith.errors import Notice
from oddsmith.tabular.date_spelling import DateOrder, DateRules, TwoDigitYears
from oddsmith.tabular.options import ColumnType, Format
from oddsmith.tabular.spelling import DecimalMark

MAX_LISTED_LEVELS = 1000
MAX_LISTED_LINES = 100

Compression = Literal["gzip", "bzip2", "xz", "zip"]
Reason = Literal["title", "heading", "units", "repeated_header", "total", "footer", "end_of_file", "bad_line"]


class DeclaredMissing(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What a file itself declares to be missing in one column, as SPSS can."""

    codes: tuple[float, ...] = Field(default=(), description="Single numbers, and those in `ranges` that occurred.")
    ranges: tuple[tuple[float, float], ...] = Field(default=(), description="Each from its first number to its last.")
    words: tuple[str, ...] = Field(default=(), description="Texts.")


class Column(BaseModel, defer_build=True):
    """One column's type and a summary of its values."""

    name: str = Field(description="Its name in the header.")
    type: ColumnType = Field(description="`identifier` is for row numbers, codes unique to a row, and free text.")
    missing: int = Field(default=0, description="How many rows have no value.")
    levels: dict[str, int] | None = Field(
        default=None,
        description=f"A categorical column's rows by level, in natural order; at most {MAX_LISTED_LEVELS} levels.",
    )
    distinct: int | None = Field(
        default=None,
        description=f"How many different values it has. Null for a numeric column with over {MAX_LISTED_LEVELS}.",
    )
    min: float | None = Field(default=None, description="A numeric column's smallest value.")
    mean: float | None = Field(default=None, description="A numeric column's mean.")
    max: float | None = Field(default=None, description="A numeric column's largest value.")
    strays: int = Field(default=0, description="How many cells of a numeric column hold something other than a number.")
    decimal: DecimalMark = Field(default=".", description="The decimal mark with which its cells are read as numbers.")
    percent: Literal["sign", "fraction"] | None = Field(
        default=None,
        description="`sign` if a cell was written 12% and read as 12; `fraction` if the file shows 12% for its 0.12.",
    )
    declared_missing: DeclaredMissing | None = Field(
        default=None, description="What the file itself declares to be missing in this column."
    )
    date_order: DateOrder | None = Field(default=None, description="How a date column's 01/02/2024 is read, if known.")
    two_digit_years: TwoDigitYears | None = Field(
        default=None, description="Whether a date column's Jan-62 is in the `past` or the `future`, if known."
    )
    upload_year: int | None = Field(default=None, description="For a date column, the last year that is not `future`.")
    date_serials: bool = Field(default=False, description="Whether a date column has a spreadsheet's counts of days.")
    earliest: date | None = Field(default=None, description="A date column's first date, if all of them can be read.")
    latest: date | None = Field(default=None, description="A date column's last date, if all of them can be read.")
    keeps_spellings: bool = Field(
        default=True, description="False if an early release stored it, and kept only the values that it had read."
    )
    default_feature: bool = Field(
        default=True, description="Whether training takes it when no features are named, if its type allows."
    )

    @property
    def date_rules(self) -> DateRules:
        year = self.upload_year or datetime.now(UTC).year
        return DateRules(year, self.date_order, self.two_digit_years, self.date_serials)


class LeftOutLine(BaseModel, defer_build=True):
    """A line of the file that is not a row of the table."""

    line: int | None = Field(description="Its line or sheet row, from 1; null in a format that has none.")
    reason: Reason = Field(description="What it was taken for.")
    text: str = Field(description="How it starts.")


class Reading(BaseModel, defer_build=True):
    """How the file was read. What was detected can be overridden when uploading."""

    format: Format = Field(description="The kind of file.")
    encoding: str | None = Field(default=None, description="A text file's encoding.")
    delimiter: str | None = Field(default=None, description="What parts a text file's cells.")
    decimal: DecimalMark = Field(default=".", description="The decimal mark of most columns.")
    header_row: int | None = Field(default=None, description="The line or sheet row with the column names, from 1.")
    sheet: str | None = Field(default=None, description="The workbook's sheet.")
    missing_values: list[str] = Field(default=[], description="The words taken for a missing value.")
    compression: Compression | None = Field(default=None, description="How the file was packed.")
    member: str | None = Field(default=None, description="The file that was read from a zip archive.")
    left_out: list[LeftOutLine] = Field(
        default=[],
        description=f"The lines left out, other than empty ones; at most {MAX_LISTED_LINES} for each reason.",
    )
    left_out_count: int = Field(default=0, description="How many lines were left out in all.")


class Profile(BaseModel, defer_build=True):
    rows: int = Field(description="How many rows it has.")
    columns: list[Column] = Field(description="Its columns, in the file's order.")
    reading: Reading = Field(description="How the file was read.")
    warnings: list[Notice] = Field(description="What to check before trusting it.")

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]
