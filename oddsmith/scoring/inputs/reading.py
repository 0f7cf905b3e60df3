"""What a model remembers of how its training cells were read."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field

from oddsmith.tabular.date_spelling import DateOrder, TwoDigitYears
from oddsmith.tabular.options import MISSING_VALUES
from oddsmith.tabular.profile import Column, DeclaredMissing
from oddsmith.tabular.spelling import DecimalMark, missing_codes

_IgnoredInLevels = Literal["letter_case", "spacing", "unicode_form"]


class NumberReading(BaseModel, frozen=True, extra="forbid"):
    """How the training file wrote one column's numbers."""

    decimal: DecimalMark = Field(default=".", description="Its decimal mark.")
    percent: Literal["sign", "fraction", "unknown"] | None = Field(
        default=None,
        description="`sign` if it wrote 12% for 12; `fraction` if it showed 0.12 as 12%, as a spreadsheet does; "
        "`unknown` for a model file of format 1, which reads 12% as 12.",
    )


class DateReading(BaseModel, frozen=True, extra="forbid"):
    """How the training file wrote one column's dates. What it left unsettled is refused in a request."""

    order: DateOrder | None = Field(default=None, description="How 01/02/2024 is read.")
    two_digit_years: TwoDigitYears | None = Field(
        default=None, description="Whether Jan-62 is in the `past` (1962) or the `future` (2062)."
    )
    serials: bool = Field(default=False, description="Whether a number such as 45322 is a spreadsheet's count of days.")

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(order=column.date_order, two_digit_years=column.two_digit_years, serials=column.date_serials)


class ModelReading(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How the training cells were read. Every row that the model scores, by any route, is read by the same rules."""

    missing_values: tuple[str, ...] = Field(default=MISSING_VALUES, description="The words for a missing value.")
    missing_codes: tuple[float, ...] = Field(
        default=(), description="Those of them that are numbers, and so are missing however they are spelled."
    )
    declared_missing: dict[str, DeclaredMissing] = Field(
        default={}, description="What else the file declared to be missing, by column."
    )
    decimal: DecimalMark = Field(default=".", description="The decimal mark of most columns.")
    levels_merged_by: tuple[_IgnoredInLevels, ...] = Field(
        default=("letter_case", "spacing", "unicode_form"), description="How the spellings of one level may differ."
    )
    numbers: dict[str, NumberReading] = Field(default={}, description="For each column that held numbers.")
    dates: dict[str, DateReading] = Field(default={}, description="For each column that held dates.")
    column_order: tuple[str, ...] = Field(
        default=(), description="The training file's columns, by which a body with no header is read."
    )

    @classmethod
    def of(cls, columns: Sequence[Column], missing_values: Iterable[str], used: Iterable[str]) -> Self:
        """From every column of the training dataset, of which the model reads those named in `used`."""
        words, names = tuple(missing_values), set(used)
        read = [column for column in columns if column.name in names]
        marks = [column.decimal for column in columns]
        decimal: DecimalMark = "," if marks.count(",") > marks.count(".") else "."
        return cls(
            missing_values=words,
            missing_codes=tuple(missing_codes(words, decimal)),
            declared_missing={it.name: it.declared_missing for it in read if it.declared_missing},
            decimal=decimal,
            numbers={
                column.name: NumberReading(decimal=column.decimal, percent=column.percent)
                for column in read
                if column.type == "numeric"
            },
            dates={column.name: DateReading.of(column) for column in read if column.type == "date"},
            column_order=tuple(column.name for column in columns),
        )

    def plus(self, columns: Sequence[Column], used: Iterable[str]) -> Self:
        """Adds how some more of the training dataset's columns were read."""
        more = self.of(columns, self.missing_values, used)
        by_column = ("declared_missing", "numbers", "dates")
        return self.model_copy(update={name: getattr(more, name) | getattr(self, name) for name in by_column})
