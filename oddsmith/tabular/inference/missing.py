"""Emptying the cells that stand for a missing value."""

from collections.abc import Sequence

import polars as pl

from oddsmith.tabular.cells import Cells, null_unless
from oddsmith.tabular.inference.numerals import Numerals
from oddsmith.tabular.spelling import DecimalMark, missing_codes, missing_spellings


def without_missing(cells: Cells, words: Sequence[str], mark: DecimalMark | None) -> tuple[Cells, pl.Series | None]:
    """The cells unpadded, with missing words and codes emptied; and what those cells held, if any did.

    A code is missing by value, however it is spelled. One like 1.000 has a value only if the `mark` is known."""
    numbers, text = cells.numbers, cells.text
    taken = Cells(cells.rows)
    codes = missing_codes(words, mark or cells.mark or ".")
    if numbers is not None and codes:
        is_code = numbers.is_in(codes)
        taken, numbers = Cells.of(cells.rows, null_unless(numbers, is_code)), null_unless(numbers, ~is_code)
    if text is not None:
        text = text.str.strip_chars()
        absent = text.is_in(missing_spellings(words))
        if codes:
            numerals = Numerals.of(Cells(cells.rows, text=text))
            absent |= numerals.rows_of((numerals.values[mark] if mark else numerals.sole_values).is_in(codes))
        if absent.any():
            taken, text = (
                Cells.of(cells.rows, text=null_unless(text, absent & (text != ""))).over(taken),
                null_unless(text, ~absent),
            )
    held = None if taken.numbers is None and taken.text is None else taken.spelled()
    return Cells.of(cells.rows, numbers, text, cells.mark), held
