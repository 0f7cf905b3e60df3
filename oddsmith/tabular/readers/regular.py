"""The shortcut for a block of delimited text in which every line is one whole row and quotes are used by the book."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.tabular.cells import Cells, null_unless
from oddsmith.tabular.inference.numerals import MAX_SPELLED_VALUES, PLAIN_WHOLE
from oddsmith.tabular.spelling import DecimalMark

_QUOTE, _LINE_FEED = b'"\n'
_TWO_READINGS = r"^\s*[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}([eE]|\s*$)"


class RegularReader:
    """Parses straight to numbers those columns in which, going by their `samples`, no spelling can matter.

    For rows sent to be scored, `numeric` has the positions of the model's numbers, and 45.000 stays text."""

    def __init__(
        self,
        delimiter: str,
        samples: Sequence[set[str]],
        missing: list[str],
        decimal: DecimalMark | None,
        numeric: Collection[int] | None = None,
    ) -> None:
        self._delimiter, self._missing = delimiter, missing
        self._keeps_doubts = numeric is not None and not decimal
        self._as_text = dict.fromkeys(map(str, range(len(samples))), pl.String)
        values = {str(j): cells.difference(missing) for j, cells in enumerate(samples)}
        self._whole = {j for j, cells in values.items() if cells and all(re.match(PLAIN_WHOLE, c) for c in cells)}
        measured = {
            mark: {
                j
                for j, cells in values.items()
                if _are_measurements(cells, mark)
                or (int(j) in (numeric or ()) and j not in self._whole and any(mark in cell for cell in cells))
            }
            for mark in ([decimal] if decimal else ".,")
        }
        self._mark: DecimalMark = "," if max(measured, key=lambda mark: len(measured[mark])) == "," else "."
        self._measured = measured[self._mark]

    def read(self, block: bytes) -> list[Cells] | None:
        """The block's columns, or None if it is not regular."""
        codes = np.frombuffer(block, np.uint8)
        delimiters = _count_delimiters(codes, ord(self._delimiter), _QUOTE in block)
        if delimiters is None:
            return None
        # With decimal commas, polars would still read 1.234 as a fraction.
        floats = set() if self._mark == "," and b"." in block else self._measured
        frame = self._parse(block, floats)
        if floats and (frame is None or not frame.select(pl.all_horizontal(pl.col(floats).is_finite().all())).item()):
            frame = self._parse(block, set())
        # polars refuses a long line but pads a short one, which the count of delimiters gives away.
        if frame is None or delimiters != frame.height * (frame.width - 1):
            return None
        columns = [self.cells(series) for series in frame]
        return self._with_doubts(codes, columns) if self._keeps_doubts and pl.Float64 in frame.dtypes else columns

    def cells(self, series: pl.Series) -> Cells:
        """A column, named by its position. Text takes several times the memory, so only cells that need it keep it."""
        mark = self._mark if series.name in self._measured else None
        if series.dtype == pl.Float64:
            return Cells.of(len(series), series, mark=mark)
        if mark:
            pointed = series if mark == "." else series.str.replace_many([",", "."], [".", ","])
            numbers = pointed.cast(pl.Float64, strict=False)
            plain = numbers.is_finite()
            if self._keeps_doubts:
                plain &= ~series.str.contains(_TWO_READINGS)
        elif series.name in self._whole:
            numbers, plain = series.cast(pl.Float64, strict=False), series.str.contains(PLAIN_WHOLE)
        else:
            return Cells.of(len(series), text=series)
        if plain.all() and numbers.null_count() == series.null_count():
            return Cells.of(len(series), numbers, mark=mark)
        # Beside whole numbers, a word for a missing value may be a level to some model.
        others = null_unless(series, ~plain.fill_null(False) & ~series.is_in(self._missing if mark else [""]))
        return Cells.of(len(series), null_unless(numbers, plain), others, mark)

    def _with_doubts(self, codes: NDArray[np.uint8], columns: list[Cells]) -> list[Cells] | None:
        """Reads again, as text, the lines that may have a cell with two readings."""
        marks = _marks_before_three_digits(codes, ord(self._mark))
        if not len(marks):
            return columns
        ends = np.flatnonzero(codes == _LINE_FEED)
        chosen = np.zeros(len(ends), bool)
        chosen[np.searchsorted(ends, marks)] = True
        lines = self._parse(codes[np.repeat(chosen, np.diff(ends, prepend=-1))].tobytes(), set())
        if lines is None:
            return None
        rows = pl.Series(np.flatnonzero(chosen))
        for series in lines.select(self._measured):
            doubtful = Cells.of(len(rows), text=null_unless(series, series.str.contains(_TWO_READINGS)))
            columns[int(series.name)] = doubtful.spread(rows, len(ends)).over(columns[int(series.name)])
        return columns

    def _parse(self, block: bytes, floats: set[str]) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self._delimiter,
                schema=self._as_text | dict.fromkeys(floats, pl.Float64),
                decimal_comma=self._mark == ",",
            )
        except pl.exceptions.PolarsError:
            return None


def _are_measurements(cells: set[str], mark: str) -> bool:
    """Too many values to be levels, and a decimal mark that cannot be grouping thousands."""
    number = re.compile(rf"-?[0-9]+([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    fraction = re.compile(rf"[{mark}](?![0-9]{{3}}$)|^-?0[{mark}]")
    return len(cells) > MAX_SPELLED_VALUES and all(map(number.fullmatch, cells)) and any(map(fraction.search, cells))


def _marks_before_three_digits(codes: NDArray[np.uint8], mark: int) -> NDArray[np.intp]:
    marks = np.flatnonzero(codes[:-4] == mark)
    for offset in (4, 3, 2, 1):
        is_digit = codes[marks + offset] - ord("0") < 10
        marks = marks[~is_digit if offset == 4 else is_digit]
    return marks


def _count_delimiters(codes: NDArray[np.uint8], delimiter: int, has_quotes: bool) -> int | None:
    """Those outside quotes; None if a quote is in the middle of a cell, or spans lines."""
    parting = codes == delimiter
    if not has_quotes:
        return int(np.count_nonzero(parting))
    positions = np.flatnonzero(codes == _QUOTE)
    if len(positions) % 2:
        return None
    neighbours = np.concatenate([codes[positions[::2] - 1], codes[positions[1::2] + 1]])
    if not np.isin(neighbours, [delimiter, _QUOTE, _LINE_FEED]).all():
        return None
    quoted = np.repeat(np.arange(len(positions) + 1) % 2 == 1, np.diff(positions, prepend=0, append=len(codes)))
    return None if (codes[quoted] == _LINE_FEED).any() else int(np.count_nonzero(parting & ~quoted))
