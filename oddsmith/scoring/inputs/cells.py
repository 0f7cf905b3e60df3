"""Reading one cell, of any route, as the training file's cells were read.

A reader gives a number or a level's code, NaN for a blank, and None for a cell that it cannot read.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from math import isfinite, isnan, nan
from typing import Self, TypeVar

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import listing, quote
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import NumberReading
from oddsmith.tabular.options import MISSING_VALUES
from oddsmith.tabular.profile import Column, DeclaredMissing
from oddsmith.tabular.spelling import (
    DURATION_START,
    MISSING_NUMBER,
    DecimalMark,
    flag_aliases,
    hundredth,
    level_key,
    level_number,
    missing_codes,
    missing_spellings,
    read_duration,
    read_numeral,
)

Key = TypeVar("Key", bound=Hashable)

USUAL_WORDS = frozenset(missing_spellings(MISSING_VALUES))
USUAL_FOR_NUMBERS = USUAL_WORDS | {MISSING_NUMBER}
FLAG_WORDS = {word: float(truth) for word, truth in flag_aliases(("0", "1")).items()}
NO_FLAG = "F"  # It may be a sex, and a column of 0 and 1 does not tell which of them that is.
_PADDED_CODE = re.compile(r"[+-]?0[0-9]")


@dataclass(frozen=True)
class Blanks:
    """The words and the numbers that were declared to stand for no value."""

    words: frozenset[str] = frozenset()
    codes: frozenset[float] = frozenset()
    ranges: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of_upload(cls, column: Column, missing_values: Iterable[str]) -> Self:
        """What a dataset's upload emptied in one of its columns."""
        return cls().plus(missing_values, column.decimal).plus_declared(column.declared_missing)

    def covers(self, number: float) -> bool:
        return number in self.codes or (bool(self.ranges) and any(low <= number <= high for low, high in self.ranges))

    def plus(self, words: Iterable[str], mark: DecimalMark) -> Self:
        words = list(words)
        spellings, codes = missing_spellings(words), missing_codes(words, mark)
        return replace(self, words=self.words.union(spellings), codes=self.codes.union(codes))

    def plus_declared(self, declared: DeclaredMissing | None) -> Self:
        if declared is None:
            return self
        words, codes = self.words.union(declared.words), self.codes.union(declared.codes)
        return type(self)(words, codes, self.ranges + declared.ranges)


@dataclass(frozen=True)
class NumberReader:
    """Reads a numeric feature's cells. `decimal` is the mark of the table being read, if that is known."""

    feature: Feature
    trained: NumberReading
    blanks: Blanks
    decimal: DecimalMark | None = None

    def read(self, cell: object) -> float | None:
        if isinstance(cell, float):
            number = cell
        elif isinstance(cell, str):
            return self._read_text(cell.strip())
        elif isinstance(cell, bool):
            return self._read_text(str(cell))
        elif isinstance(cell, int | Decimal):
            number = float(Decimal(cell))  # Unlike an int, a Decimal overflows to infinity.
        else:
            return nan if cell is None else None
        if isfinite(number):
            return nan if self.blanks.covers(number) else number
        return nan if isnan(number) else None

    def choose_readings(self, readings: Floats) -> Floats:
        """`_value` for many texts at once, from their values (n, 2) with a decimal point and with a decimal comma."""
        usual, other = readings.T if (self.decimal or self.trained.decimal) == "." else readings.T[::-1]
        takes_other = np.isnan(usual)
        if self.decimal is None:
            plausible = (readings >= self._range[0]) & (readings <= self._range[1]) | np.isin(readings, self._codes)
            takes_other |= (plausible.sum(axis=1) == 1) & plausible[:, int(self.trained.decimal == ".")]
        chosen: Floats = np.where(takes_other, other, usual)
        return chosen

    def complaint(self, cell: object) -> str:
        if isinstance(cell, str) and (number := self._value(cell)) is not None:
            return (
                f"{quote(cell)} could mean {number:g} or {hundredth(number):g}. The training values had no percent "
                f"sign, and ran from {self.feature.min:g} to {self.feature.max:g}. Send the number without the sign."
            )
        return f"{quote(cell)} is not a finite number."

    @property
    def allowed(self) -> str:
        return "a finite number"

    @cached_property
    def is_flag(self) -> bool:
        """Whether the feature looks like a column of 0 and 1, for which any spelling of true and false may be sent."""
        return self._range == (0, 1) and self.feature.typical_code in (0, 0.5, 1)

    @cached_property
    def counts_in_percent(self) -> bool:
        """Whether 12% is 12 here. In a column of what look like fractions, that could be a hundredfold error."""
        if self.trained.percent is None:
            return abs(self.feature.typical_code) > 1
        return self.trained.percent != "fraction"

    def _read_text(self, text: str) -> float | None:
        if text in self.blanks.words or text in USUAL_FOR_NUMBERS:
            return nan
        if (number := self._value(text)) is None:
            truth = FLAG_WORDS.get(text.lower()) if self.is_flag and text != NO_FLAG else None
            return read_duration(text) if truth is None else truth
        if self.blanks.covers(number):
            return nan
        if self.counts_in_percent or not read_numeral(text).is_percent:
            return number
        return hundredth(number) if self.trained.percent == "fraction" else None

    def _value(self, text: str) -> float | None:
        """Of two readings, such as those of 45.000, the one that training makes plausible."""
        numeral = read_numeral(text)
        point, comma, _ = numeral
        if point is None or comma is None or point == comma:
            return comma if point is None else point
        scale = 0.01 if numeral.is_percent and self.trained.percent == "fraction" else 1
        plausible = [number for number in (point, comma) if self._is_plausible(number * scale)]
        if self.decimal is None and len(plausible) == 1:
            return plausible[0]
        return numeral.under(self.decimal or self.trained.decimal)

    def _is_plausible(self, number: float) -> bool:
        return self._range[0] <= number <= self._range[1] or number in self._codes

    @cached_property
    def _range(self) -> tuple[float, float]:
        return self.feature.min or 0.0, self.feature.max or 0.0

    @cached_property
    def _codes(self) -> list[float]:
        return [*self.blanks.codes, *self.feature.special]


class LevelMatcher:
    """Matches a level exactly; else by `level_key`; else by numeric value, if those leave one; or else as a flag.

    If the levels were a numeric column's, `decimal` is its mark, and they match however their numbers are written.
    """

    def __init__(self, levels: Sequence[str], decimal: DecimalMark | None = None) -> None:
        self.levels = levels
        self.exact = {level: float(code) for code, level in enumerate(levels)}
        self._decimal = decimal
        self.aliases = {alias: self.exact[level] for alias, level in flag_aliases(levels).items()}
        self._by_key = self.aliases | _unambiguous(levels, level_key)
        digits: dict[Decimal | None, float | None] = {
            Decimal(alias): code for alias, code in self.aliases.items() if alias.isdigit()
        }
        self.by_value = digits | _unambiguous(levels, self.value_of)
        self.usual_blanks = USUAL_FOR_NUMBERS if decimal else USUAL_WORDS

    def match(self, cell: object) -> float | None:
        """The level's code."""
        if not isinstance(cell, str | int | float):
            return None
        text = str(cell).lower() if isinstance(cell, bool) else str(cell)
        code = self.exact.get(text)
        if code is None:
            code = self._by_key.get(level_key(text))
        if code is None and (value := self.value_of(text) if isinstance(cell, str) else level_number(text)) is not None:
            code = self.by_value.get(value)
        return code

    def value_of(self, text: str) -> Decimal | None:
        """A level's numeric value, if it has one. `1.0` is the level `1` and `P90D` is 90, but `007` is not `7`."""
        if _PADDED_CODE.match(text := text.strip()):
            return None
        if self._decimal and (number := read_numeral(text).under(self._decimal)) is not None:
            return Decimal(repr(number))
        if re.match(DURATION_START, text) and (days := read_duration(text)) is not None:
            return Decimal(repr(days))
        return level_number(text)


@dataclass(frozen=True)
class LevelReader:
    """Reads a categorical feature's cells as codes. A level of training stays one, even if it is a word like NA."""

    matcher: LevelMatcher
    blanks: Blanks

    def read(self, cell: object) -> float | None:
        if isinstance(cell, str):
            if (code := self.matcher.exact.get(cell)) is not None:
                return code
        elif cell is None or (isinstance(cell, float) and isnan(cell)):
            return nan
        elif not isinstance(cell, int | float):
            return None
        text = str(cell).strip()
        if text in self.blanks.words and text not in self.matcher.exact:
            return nan
        if (code := self.matcher.match(cell)) is not None:
            return code
        value = self.matcher.value_of(text)
        is_code = value is not None and self.blanks.covers(float(value))
        return nan if is_code or text in self.matcher.usual_blanks else None

    def complaint(self, cell: object) -> str:
        return f"{quote(cell)} is not a level seen in training. Send {self.allowed}."

    @property
    def allowed(self) -> str:
        return f"one of {listing(self.matcher.levels)}"


def _unambiguous(levels: Sequence[str], key: Callable[[str], Key]) -> dict[Key, float | None]:
    codes: dict[Key, float | None] = {}
    for code, level in enumerate(levels):
        name = key(level)
        codes[name] = None if name in codes else float(code)
    return codes
