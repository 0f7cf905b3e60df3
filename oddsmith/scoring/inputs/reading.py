"""What a model remembers of how its training cells were read."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field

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
            column_order=tuple(column.name for column in columns),
        )
