"""Turning a raw column into what is stored and what is reported: one type, clean values, a summary."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.errors import Notice, listing, quote
from app.tabular.inference import kinds
from app.tabular.inference.numerals import MAX_SPELLED_VALUES, PLAIN_WHOLE, Numerals
from app.tabular.options import ColumnType, DecimalMark
from app.tabular.profile import MAX_LISTED_LEVELS, Column
from app.tabular.raw import Cells, either, only, spell
from app.tabular.values import natural_order


@dataclass(frozen=True)
class TypedColumn:
    """A numeric column's `cells` have text only for a stray, or for a spelling such as 1.0 or +1."""

    column: Column
    cells: Cells
    warnings: list[Notice]


@dataclass(frozen=True)
class Draft:
    """A column whose type and decimal mark are still open."""

    name: str
    written_name: str
    numerals: Numerals
    missing_words: dict[str, int]

    @classmethod
    def of(cls, name: str, written_name: str, cells: Cells, missing: list[str]) -> "Draft":
        cells, words = without_missing(cells, missing)
        return cls(name, written_name, Numerals.of(cells), words)

    def as_numbers(self, mark: DecimalMark, lines: pl.Series | None, *, insist: bool) -> TypedColumn:
        numbers, text = self.numerals.numbers(mark), self.numerals.cells.text
        kind = "numeric" if insist else kinds.type_of_numbers(self.written_name, numbers)
        if kind != "numeric":
            typed = self.as_text(kind, mark)
            if not kinds.is_named_as_identifier(self.written_name):
                typed.warnings.append(self._not_a_quantity(kind))
            return typed

        distinct = _count_distinct(numbers)
        strays = None if text is None else only(text, numbers.is_null())
        stray_count = 0 if strays is None else strays.count()
        warnings = self._sign_warnings()
        if strays is not None and stray_count:
            warnings.append(self._stray_warning(strays, lines))
        text = strays
        if strays is not None and distinct and distinct <= MAX_SPELLED_VALUES:
            text = either(strays, self._unusual_spellings(numbers))

        low, mean, high = _range_and_mean(numbers)
        column = Column(
            name=self.name,
            type="numeric",
            missing=numbers.null_count() - stray_count,
            distinct=distinct,
            min=low,
            mean=mean,
            max=high,
            strays=stray_count,
            decimal=mark,
        )
        stored = numbers.cast(pl.Int64) if kinds.are_whole(numbers) else numbers
        return TypedColumn(column, Cells.of(len(numbers), stored, text), warnings)

    def as_text(self, kind: ColumnType | None, mark: DecimalMark) -> TypedColumn:
        text = self.numerals.cells.spelled()
        spellings, counts = self.numerals.spellings, self.numerals.counts
        if self.numerals.cells.numbers is not None:
            spellings, counts = text.drop_nulls().alias("spelling").value_counts()
        kind = kind or kinds.type_of_text(self.written_name, spellings, counts)
        column = Column(name=self.name, type=kind, missing=text.null_count(), distinct=len(spellings), decimal=mark)
        warnings = self._missing_warnings(column)
        if kind == "categorical":
            levels, merged = _merge_cases(dict(zip(spellings, counts, strict=True)))
            commonest = sorted(levels, key=lambda level: (-levels[level], level))[:MAX_LISTED_LEVELS]
            column.levels = {level: levels[level] for level in natural_order(commonest)}
            column.distinct = len(levels)
            if merged:
                text = text.replace(merged)
                warnings.append(self._merge_warning(merged))
        return TypedColumn(column, Cells.of(len(text), text=text), warnings)

    def _unusual_spellings(self, numbers: pl.Series) -> pl.Series:
        """Each number's commonest spelling, where that is not simply its shortest."""
        if self.numerals.spellings.str.contains(PLAIN_WHOLE).all():
            return spell(numbers.clear()).clear(len(numbers))
        pairs = pl.DataFrame({"number": numbers, "text": self.numerals.cells.spelled()}).drop_nulls()
        ranked = pairs.group_by("number", "text").len().sort("len", "text", descending=[True, False])
        chosen = ranked.unique("number", keep="first")
        chosen = chosen.filter(chosen["text"] != spell(chosen["number"]))
        return numbers.replace_strict(chosen["number"], chosen["text"], default=None, return_dtype=pl.String)

    def _stray_warning(self, strays: pl.Series, lines: pl.Series | None) -> Notice:
        row = strays.is_not_null().arg_true()[0]
        place = f"in row {row}" if lines is None else f"on line {lines[row]}"
        return Notice(
            code="stray_values",
            message=f"Column {quote(self.name)} is numeric, but {strays.count()} of its cells are not numbers, first "
            f"{quote(strays[row])} {place}. It cannot be a numeric feature until you mend them, list them in "
            f"`missing_values`, or read it as levels with `types={self.name}:categorical`.",
        )

    def _sign_warnings(self) -> list[Notice]:
        signs = self.numerals.signs()
        if len(signs) > 1:
            message = (
                f"Column {quote(self.name)} mixes {listing(signs)}. The signs were dropped, and nothing converted."
            )
            return [Notice(code="mixed_units", message=message)]
        if signs == ["%"]:
            message = f"In column {quote(self.name)}, 12% is read as 12, not 0.12. Use that scale when predicting."
            return [Notice(code="percent_signs", message=message)]
        return []

    def _missing_warnings(self, column: Column) -> list[Notice]:
        if not column.distinct:
            return [Notice(code="empty_column", message=f"Column {quote(self.name)} has no values.")]
        if not self.missing_words:
            return []
        found = ", ".join(f"{quote(word)} in {count} rows" for word, count in sorted(self.missing_words.items()))
        message = (
            f"Text column {quote(self.name)} has {found}, read as missing. If that is a real value, upload again "
            "with `missing_values` naming only the words that do mean missing (or left blank, for none)."
        )
        return [Notice(code="missing_words", message=message)]

    def _merge_warning(self, merged: dict[str, str]) -> Notice:
        shown = ", ".join(f"{quote(rare)} as {quote(merged[rare])}" for rare in sorted(merged)[:10])
        message = f"Column {quote(self.name)} has levels in several letter cases, read as the commonest: {shown}."
        return Notice(code="levels_merged", message=message)

    def _not_a_quantity(self, kind: ColumnType) -> Notice:
        message = (
            f"Column {quote(self.name)} looks like {'dates' if kind == 'date' else 'row or account numbers'}, so it is "
            f"not a default feature. If it is a quantity, name it in `features`, or give `types={self.name}:numeric`."
        )
        return Notice(code=f"{kind}_assumed", message=message)


def without_missing(cells: Cells, missing: list[str]) -> tuple[Cells, dict[str, int]]:
    """The cells unpadded, with the words for a missing value made null; and how often each word occurred."""
    numbers, text, words = cells.numbers, cells.text, {}
    if numbers is not None:
        sentinels = pl.Series(missing).cast(pl.Float64, strict=False).drop_nulls().drop_nans()
        if len(sentinels):
            numbers = only(numbers, ~numbers.is_in(sentinels.implode()))
    if text is not None:
        text = text.str.strip_chars()
        absent = text.is_in(missing)
        if absent.any():
            words = {word: count for word, count in text.filter(absent).alias("word").value_counts().rows() if word}
            text = only(text, ~absent)
    return Cells.of(cells.rows, numbers, text, cells.mark), words


def _merge_cases(counts: dict[str, int]) -> tuple[dict[str, int], dict[str, str]]:
    """Rows by level, and the level that each rarer spelling joins."""
    groups = defaultdict(list)
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        groups[unicodedata.normalize("NFC", " ".join(spelling.lower().split()))].append(spelling)
    levels = {group[0]: sum(counts[spelling] for spelling in group) for group in groups.values()}
    return levels, {rare: level for level, *rarer in groups.values() for rare in rarer}


def _count_distinct(numbers: pl.Series) -> int | None:
    if numbers.head(2 * MAX_LISTED_LEVELS).drop_nulls().n_unique() > MAX_LISTED_LEVELS:
        return None
    distinct = numbers.drop_nulls().n_unique()
    return distinct if distinct <= MAX_LISTED_LEVELS else None


def _range_and_mean(numbers: pl.Series) -> tuple[float | None, float | None, float | None]:
    values = numbers.drop_nulls().to_numpy()
    if not len(values):
        return None, None, None
    low, high = values.min(), values.max()
    scale = 2.0**64 if max(-low, high) > 1e290 else 1  # The sum must not overflow.
    mean = values.mean() if scale == 1 else (values / scale).mean() * scale
    return float(low), float(np.clip(mean, low, high)), float(high)
