"""One column of a table once it is typed, and the ways in which its cells can be had."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import Fault, InvalidError, quote
from oddsmith.tabular.cells import Cells, coalesce, filter_sparse, null_unless, nulls, spread
from oddsmith.tabular.inference.dates import evident_order, has_serials, read_dates
from oddsmith.tabular.inference.numerals import Numerals
from oddsmith.tabular.inference.summary import place, summarise
from oddsmith.tabular.profile import Column
from oddsmith.tabular.spelling import DecimalMark
from oddsmith.tabular.values import Labels, Numbers, Written, natural_order

_UNSETTLED = {
    "date_order": "whether the day or the month comes first. Upload it with `date_order=day-first` or `month-first`",
    "two_digit_years": "which century that is. Upload it with `two_digit_years=past` or `future`",
}


@dataclass(frozen=True)
class TypedColumn:
    """A numeric column's `cells` have text only for a stray, or for a spelling such as 1.0 or +1.

    `original` has a cell's own text wherever a model might read that otherwise: a word taken for a missing value, a
    merged spelling, 12%, a code like 12E3, or 45.000 under an assumed mark. `known_mark` is the decimal mark, unless it
    was assumed. A sparse column has cells only for the rows at its `positions`, and is read by way of `dense`."""

    column: Column
    cells: Cells
    original: pl.Series | None = None
    known_mark: DecimalMark | None = None
    positions: pl.Series | None = None

    def dense(self, rows: int) -> "TypedColumn":
        if self.positions is None:
            return self
        original = spread(self.original, self.positions, rows)
        return TypedColumn(self.column, self.cells.spread(self.positions, rows), original, self.known_mark)

    def sparse(self, positions: pl.Series | None, rows: int) -> "TypedColumn":
        """This column as the cells at some `positions` of a longer one, which is otherwise empty."""
        column = self.column.model_copy(update={"missing": self.column.missing + rows - self.cells.rows})
        return replace(self, column=column, positions=positions)

    def filter(self, keep: pl.Series) -> "TypedColumn":
        """Those rows, summarised anew."""
        positions, own = filter_sparse(self.positions, keep)
        cells, original = self.cells.filter(own), None if self.original is None else self.original.filter(own)
        kept = TypedColumn(summarise(self.column, cells), cells, original, self.known_mark)
        return kept.sparse(positions, int(keep.sum()))

    def numbers(self) -> Numbers:
        cells = self.cells
        if self.column.type != "numeric":
            numbers = Numerals.of(cells).numbers(self.column.decimal)
        else:
            numbers = nulls(cells.rows, pl.Float64) if cells.numbers is None else cells.numbers
        strays = {}
        if cells.text is not None:
            rows = (numbers.is_null() & cells.text.is_not_null()).arg_true()
            strays = dict(zip(rows, cells.text.gather(rows), strict=True))
        return Numbers(numbers.cast(pl.Float64).to_numpy(), strays)

    def labels(self) -> Labels:
        return _as_labels(self.cells.spelled())

    def dates(self, lines: NDArray[np.int64] | None) -> NDArray[np.datetime64]:
        name, text, rules = self.column.name, self.cells.spelled(), self.column.date_rules
        dates = read_dates(text, rules)
        if dates.null_count() > text.null_count() and not rules.order:  # Only a date column's order is recorded.
            rules = rules._replace(order=evident_order(text))
            dates = read_dates(text, rules)
        if dates.null_count() == text.null_count():
            return dates.to_numpy()

        row = (dates.is_null() & text.is_not_null()).arg_true()[0]
        found = f"Column {quote(name)} has {quote(text[row])} {place(row, lines)}"
        fault = Fault(column=name, line=None if lines is None else int(lines[row]), message=f"{found}.")
        if setting := rules.missing_setting(text[row]):
            raise InvalidError(
                "ambiguous_dates",
                f"{found}, and its dates do not show {_UNSETTLED[setting]}, or write dates as 2018-01-31.",
                [fault],
            )
        remedy = "Write dates as 2018-01-31."
        if self.column.type != "date" and has_serials(text):
            remedy = f"If it is a spreadsheet's count of days, upload it with `types={name}:date`."
        raise InvalidError("not_a_date", f"{found}, which is not a date. {remedy}", [fault])

    def written(self) -> Written:
        rows, text, mark = self.cells.rows, self.cells.text, self.known_mark
        if self.original is not None:
            original = null_unless(self.original, self.cells.filled())
            text = original if text is None else coalesce(original, text)
        numbers = nulls(rows, pl.Float64) if self.cells.numbers is None else self.cells.numbers.cast(pl.Float64)
        if text is None or not text.count():
            return Written(
                numbers.to_numpy(), np.full(rows, -1, np.int32), (), mark, np.empty((0, 2)), np.empty(0, bool)
            )

        has_text, text = text.is_not_null().to_numpy(), text.drop_nulls()
        numerals = Numerals.of(Cells(len(text), text=text))
        readings = np.column_stack([values.to_numpy() for values in numerals.values.values()])
        is_percent = numerals.is_percent.to_numpy()
        sure = np.where(is_percent, np.nan, (numerals.values[mark] if mark else numerals.sole_values).to_numpy())
        doubtful = np.isnan(sure)
        spelling = text.replace_strict(numerals.spellings, pl.Series(np.arange(len(sure)))).to_numpy()
        values, codes = numbers.to_numpy().copy(), np.full(rows, -1, np.int32)
        values[has_text] = sure[spelling]
        codes[has_text] = np.where(doubtful, doubtful.cumsum() - 1, -1)[spelling]
        texts = tuple(numerals.spellings.filter(doubtful).to_list())
        return Written(values, codes, texts, mark, readings[doubtful], is_percent[doubtful])

    def written_labels(self) -> Labels:
        text = self.cells.spelled()
        return _as_labels(text if self.original is None else coalesce(self.original, text))

    def shown(self) -> pl.Series:
        return self.cells.spelled() if self.cells.numbers is None or self.column.strays else self.cells.numbers

    def values(self) -> list[float | str | None]:
        numbers, spelled = self.cells.numbers, self.cells.spelled()
        if numbers is None:
            return spelled.to_list()
        return [text if number is None else number for number, text in zip(numbers, spelled, strict=True)]


def _as_labels(text: pl.Series) -> Labels:
    levels = natural_order(text.unique().drop_nulls())
    codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return Labels(codes.to_numpy(), levels)
