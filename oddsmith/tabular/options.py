"""What a caller can say about a file, where reading it unaided would go wrong."""

import codecs
from typing import Annotated, Literal, cast, get_args

from pydantic import BaseModel, Field, StringConstraints, field_validator

from oddsmith.tabular.date_spelling import DateOrder, TwoDigitYears
from oddsmith.tabular.spelling import DecimalMark

Format = Literal["csv", "tsv", "xlsx", "xls", "parquet", "json", "jsonl", "arff", "sas7bdat", "xpt", "dta", "sav"]
ColumnType = Literal["numeric", "categorical", "date", "identifier"]

MISSING_VALUES = ("", "NA", "N/A", "NaN", "null", "?")

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_TypeOverride = Annotated[str, StringConstraints(pattern=rf"^(?s:.+):({'|'.join(get_args(ColumnType))})$")]


class ReadOptions(BaseModel, extra="forbid", defer_build=True):
    format: Format | None = Field(default=None, description="The kind of file. By default, told from its content.")
    delimiter: str | None = Field(default=None, description="What parts the cells: one character, or `tab`.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark; the other one groups thousands.")
    date_order: DateOrder | None = Field(
        default=None, description="How to read dates like 01/02/2024. By default, as the column's other dates show."
    )
    two_digit_years: TwoDigitYears | None = Field(
        default=None,
        description="Whether a year like that of Jan-62 is in the `past` (1962) or the `future` (2062). "
        "By default, in the past if the column has as many years from 69 to 99.",
    )
    encoding: str | None = Field(default=None, description="The text encoding, such as `utf-8` or `cp1252`.")
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="The line or sheet row with the column names, counted from 1. 0 says that there is none.",
    )
    sheet: str | None = Field(default=None, description="A workbook's sheet, by name or by position from 1.")
    types: list[_TypeOverride] = Field(
        default=[],
        description="`column:type`, repeatable. The type is `numeric`, `categorical`, `date` or `identifier`.",
    )
    missing_values: list[str] = Field(
        default=list(MISSING_VALUES),
        description="The words for a missing value, repeatable. An empty cell is always missing.",
    )
    extra_missing_values: list[str] = Field(
        default=[], description="More words or codes for a missing value, such as `-999`, repeatable."
    )
    skip_bad_lines: bool = Field(
        default=False, description="Leave out, count and list the lines that are not whole rows, in place of refusing."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError("give one ASCII character other than a quote or a line end, or the word tab")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError("give a known text encoding, such as utf-8, utf-16 or cp1252") from None
        return codecs.lookup(encoding).name

    @property
    def missing_words(self) -> list[str]:
        return list(dict.fromkeys([*self.missing_values, *self.extra_missing_values]))

    @property
    def column_types(self) -> dict[str, ColumnType]:
        overrides = (override.rpartition(":") for override in self.types)
        return {name: cast(ColumnType, kind) for name, _, kind in overrides}
