"""Turning a raw column into what is stored and what is reported: one type, clean values, a summary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from oddsmith.errors import Notice, listing, quote
from oddsmith.tabular.cells import Cells, coalesce, null_unless, spell
from oddsmith.tabular.inference import kinds
from oddsmith.tabular.inference.dates import count_late_and_old_years, evident_order, has_serials, look_like_dates
from oddsmith.tabular.inference.levels import merged_spellings, near_twins
from oddsmith.tabular.inference.missing import without_missing
from oddsmith.tabular.inference.numerals import MAX_SPELLED_VALUES, PLAIN_WHOLE, Numerals
from oddsmith.tabular.inference.summary import summarise
from oddsmith.tabular.options import ColumnType, ReadOptions
from oddsmith.tabular.profile import Column
from oddsmith.tabular.spelling import MISSING_NUMBER, DecimalMark
from oddsmith.tabular.typed import TypedColumn

Finished = tuple[TypedColumn, list[Notice]]

# Numbers that, as ids, differ from their shortest spelling.
_CODE = r"^([+0][0-9]+|[0-9]+[eE][0-9]+|[0-9]{16,})$"
_SUBTOTAL = re.compile(r"(sub[- ]?|grand )?totals?:?|zwischensumme", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    """A column whose type and decimal mark are still open. `missing` has the text of the cells read as missing."""

    name: str
    written_name: str
    numerals: Numerals
    missing: pl.Series | None
    is_fraction: bool

    @classmethod
    def of(
        cls,
        name: str,
        written_name: str,
        cells: Cells,
        words: Sequence[str],
        mark: DecimalMark | None,
        *,
        is_fraction: bool,
    ) -> "Draft":
        """A column `is_fraction` if its file shows 0.12 as 12%. A 12% that was typed as text is then 0.12 too."""
        kept, missing = without_missing(cells, words, mark)
        numerals = Numerals.of(kept)
        if MISSING_NUMBER in numerals.spellings:
            kept, with_points = without_missing(cells, [*words, MISSING_NUMBER], mark)
            rest = Numerals.of(kept)
            if kinds.is_numeric(rest) or look_like_dates(rest.spellings).all():
                numerals, missing = rest, with_points
        return cls(name, written_name, numerals.as_fractions() if is_fraction else numerals, missing, is_fraction)

    def as_numbers(self, known_mark: DecimalMark | None, options: ReadOptions, *, insist: bool) -> Finished:
        mark, numerals = known_mark or ".", self.numerals
        numbers, written = numerals.numbers(mark), numerals.cells.text
        kind = "numeric" if insist else kinds.type_of_numbers(self.written_name, numbers)
        if kind != "numeric":
            typed, warnings = self.as_text(kind, mark, known_mark, options)
            if not kinds.is_named_as_identifier(self.written_name):
                warnings.append(self._not_a_quantity(kind))
            return typed, warnings

        text = None if written is None else null_unless(written, numbers.is_null())
        column = summarise(Column(name=self.name, type="numeric", decimal=mark), Cells.of(len(numbers), numbers, text))
        column.percent = "fraction" if self.is_fraction else None
        warnings, original = [], None
        if written is not None and text is not None:
            warnings = self._sign_warnings()
            percent = numerals.is_percent & numerals.values[mark].is_not_null()
            column.percent = column.percent or ("sign" if percent.any() else None)
            if column.distinct and column.distinct <= MAX_SPELLED_VALUES:
                text = coalesce(text, self._unusual_spellings(numbers))
            if column.distinct:  # It could be levels, so every spelling matters.
                original = null_unless(written, written != Cells(len(numbers), numbers, text).spelled())
            elif (is_code := numerals.spellings.str.contains(_CODE)).any():
                original = null_unless(written, numerals.rows_of(is_code))
            doubtful = null_unless(written, numerals.rows_of(percent if known_mark else percent | numerals.ambiguous))
            original = _first_of(original, doubtful)
        if column.distinct is not None:
            original = _first_of(original, self.missing)
        stored = numbers.cast(pl.Int64) if kinds.are_whole(numbers) else numbers
        return TypedColumn(column, Cells.of(len(numbers), stored, text), original, known_mark), warnings

    def as_text(
        self, kind: ColumnType | None, mark: DecimalMark, known_mark: DecimalMark | None, options: ReadOptions
    ) -> Finished:
        text = self.numerals.cells.spelled()
        spellings, counts = self.numerals.spellings, self.numerals.counts
        if self.numerals.cells.numbers is not None:
            spellings, counts = text.drop_nulls().alias("spelling").value_counts()
        kind = kind or kinds.type_of_text(self.written_name, spellings, counts)
        warnings, original = self._missing_warnings(len(spellings)), self.missing
        if kind == "categorical" and (merged := merged_spellings(dict(zip(spellings, counts, strict=True)))):
            original = _first_of(original, null_unless(text, text.is_in(list(merged))))
            text = text.replace(merged)
            warnings.append(self._merge_warning(merged))
        cells = Cells.of(len(text), text=text)
        column = Column(name=self.name, type=kind, decimal=mark)
        if kind == "date":
            warnings += _settle_dates(column, spellings, counts, options)
        column = summarise(column, cells, len(spellings))
        warnings += self._subtotal_warnings(column, text)
        if twins := near_twins(column.levels or {}):
            warnings.append(self._twin_warning(twins))
        return TypedColumn(column, cells, original, known_mark), warnings

    def _unusual_spellings(self, numbers: pl.Series) -> pl.Series:
        """Each number's commonest spelling, where that is not simply its shortest."""
        if self.numerals.spellings.str.contains(PLAIN_WHOLE).all():
            return spell(numbers.clear()).clear(len(numbers))
        pairs = pl.DataFrame({"number": numbers, "text": self.numerals.cells.spelled()}).drop_nulls()
        ranked = pairs.group_by("number", "text").len().sort("len", "text", descending=[True, False])
        chosen = ranked.unique("number", keep="first")
        chosen = chosen.filter(chosen["text"] != spell(chosen["number"]))
        return numbers.replace_strict(chosen["number"], chosen["text"], default=None, return_dtype=pl.String)

    def _sign_warnings(self) -> list[Notice]:
        signs = self.numerals.signs()
        if len(signs) > 1:
            message = (
                f"Column {quote(self.name)} mixes {listing(signs)}. The signs were dropped, and nothing converted."
            )
            return [Notice(code="mixed_units", message=message)]
        if signs == ["%"] and not self.is_fraction:
            message = f"In column {quote(self.name)}, 12% is read as 12, not 0.12. Use that scale when predicting."
            return [Notice(code="percent_signs", message=message)]
        return []

    def _missing_warnings(self, distinct: int) -> list[Notice]:
        if self.missing is None or not distinct:
            return []
        counts = sorted(self.missing.drop_nulls().alias("word").value_counts().rows())
        found = ", ".join(f"{quote(word)} in {count} rows" for word, count in counts[:10])
        message = (
            f"Text column {quote(self.name)} has {found}, read as missing. If that is a real value, upload again "
            "with `missing_values` naming only the words that do mean missing (or left blank, for none)."
        )
        return [Notice(code="missing_words", message=message)]

    def _merge_warning(self, merged: dict[str, str]) -> Notice:
        shown = ", ".join(f"{quote(rare)} as {quote(merged[rare])}" for rare in sorted(merged)[:10])
        message = f"Column {quote(self.name)} has levels in several spellings, read as the commonest: {shown}."
        return Notice(code="levels_merged", message=message)

    def _subtotal_warnings(self, column: Column, text: pl.Series) -> list[Notice]:
        """A total in the last row has been judged already."""
        rare = {level: rows for level, rows in (column.levels or {}).items() if 10 * rows <= len(text)}
        found = [level for level, rows in rare.items() if _SUBTOTAL.fullmatch(level) and rows > (text[-1] == level)]
        message = (
            f"Column {quote(self.name)} has {listing(found)} in a few rows, which were read as cases. "
            "If they sum up other rows, remove them."
        )
        return [Notice(code="total_row", message=message)] if found else []

    def _twin_warning(self, twins: dict[str, str]) -> Notice:
        shown = ", ".join(f"{quote(rare)} beside {quote(twins[rare])}" for rare in sorted(twins)[:10])
        message = (
            f"Column {quote(self.name)} has levels that look alike, and were kept apart: {shown}. "
            "If they are the same, mend the file."
        )
        return Notice(code="similar_levels", message=message)

    def _not_a_quantity(self, kind: ColumnType) -> Notice:
        message = (
            f"Column {quote(self.name)} looks like {'dates' if kind == 'date' else 'row or account numbers'}, so it is "
            f"not a default feature. If it is a quantity, name it in `features`, or give `types={self.name}:numeric`."
        )
        return Notice(code=f"{kind}_assumed", message=message)


def _settle_dates(column: Column, spellings: pl.Series, counts: pl.Series, options: ReadOptions) -> list[Notice]:
    """Records in `column` how its dates are read, and warns of what was assumed."""
    column.date_order = options.date_order or evident_order(spellings)
    column.two_digit_years, column.upload_year = options.two_digit_years, datetime.now(UTC).year
    column.date_serials = has_serials(spellings)
    warnings = []
    late, old = count_late_and_old_years(spellings, counts, column.upload_year)
    if not options.two_digit_years and 0 < late <= old:
        column.two_digit_years = "past"
        message = (
            f"In column {quote(column.name)}, {late} rows have a two-digit year that would be after "
            f"{column.upload_year}. They were read as 19xx. If they are to come, give `two_digit_years=future`."
        )
        warnings.append(Notice(code="century_assumed", message=message))
    if column.date_serials:
        message = f"In column {quote(column.name)}, numbers were read as a spreadsheet's dates: 45322 is 2024-01-31."
        warnings.append(Notice(code="date_serials", message=message))
    return warnings


def _first_of(first: pl.Series | None, second: pl.Series | None) -> pl.Series | None:
    """Each cell of `first`, or else of `second`; None if there is none."""
    found = [each for each in (first, second) if each is not None and each.count()]
    return None if not found else found[0] if len(found) == 1 else coalesce(*found)
