"""Reading one cell of a date input, as a count of days since 1970-01-01."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from math import nan
from typing import Self

from oddsmith.errors import quote
from oddsmith.scoring.inputs.cells import USUAL_FOR_NUMBERS, Blanks
from oddsmith.scoring.inputs.reading import DateReading
from oddsmith.tabular.date_spelling import DateRules
from oddsmith.tabular.profile import Column
from oddsmith.tabular.spelling import level_number

_DAY_ZERO = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class DateReader:
    """Reads a date input's cells. `sent_in` is the year in which they were sent, if that is not this year."""

    trained: DateReading
    blanks: Blanks
    sent_in: int | None = None

    def for_column(self, column: Column) -> Self:
        """The reader for a table's column. Its own order is proven or given, but its century may be a guess."""
        reading = DateReading(
            order=column.date_order or self.trained.order,
            two_digit_years=self.trained.two_digit_years or column.two_digit_years,
            serials=column.date_serials or self.trained.serials,
        )
        return replace(self, trained=reading, sent_in=column.upload_year)

    def read(self, cell: object) -> float | None:
        if cell is None or cell != cell:  # NaN, or pandas' NaT.
            return nan
        if isinstance(cell, date):
            return float(cell.toordinal() - _DAY_ZERO)
        if not isinstance(cell, str | int | float):
            return None
        text = _as_text(cell)
        if text in self.blanks.words or text in USUAL_FOR_NUMBERS:
            return nan
        if (self.blanks.codes or self.blanks.ranges) and self.blanks.covers(_as_number(text)):
            return nan
        day = self._rules().read(text)
        return None if day is None else float(day.toordinal() - _DAY_ZERO)

    def complaint(self, cell: object) -> str:
        findings = {
            "date_order": "does not show whether the day or the month comes first, and nor did the training file",
            "two_digit_years": "does not show its century, and nor did the training file",
            None: "is not a date, or not one written as in the training file",
        }
        return f"{quote(cell)} {findings[self._rules().missing_setting(_as_text(cell))]}. Send {self.allowed}."

    @property
    def allowed(self) -> str:
        return "a date such as 2024-01-31"

    def _rules(self) -> DateRules:
        year, trained = self.sent_in or datetime.now(UTC).year, self.trained
        return DateRules(year, trained.order, trained.two_digit_years, trained.serials)


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _as_number(text: str) -> float:
    number = level_number(text)
    return nan if number is None else float(number)
