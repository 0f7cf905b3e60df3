"""The shortcut for a block of delimited text in which every line is one whole row and quotes are used by the book."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tabular.numerals import MAX_SPELLED_VALUES
from app.tabular.options import DecimalMark
from app.tabular.raw import Cells, only

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})")
_QUOTE, _LINE_FEED = b'"\n'


class RegularReader:
    """Parses straight to numbers those columns in which, going by the `sample` rows, no spelling can matter."""

    def __init__(
        self,
        delimiter: str,
        width: int,
        sample: Sequence[Sequence[str]],
        missing: list[str],
        decimal: DecimalMark | None,
    ) -> None:
        self._delimiter, self._missing = delimiter, missing
        self._as_text = dict.fromkeys(map(str, range(width)), pl.String)
        values = {str(j): {row[j].strip() for row in sample}.difference(missing) for j in range(width)}
        self._whole = [j for j, cells in values.items() if cells and all(map(_WHOLE.fullmatch, cells))]
        measured = {
            mark: [j for j, cells in values.items() if _are_measurements(cells, mark)]
            for mark in ([decimal] if decimal else ".,")
        }
        self._mark = max(measured, key=lambda mark: len(measured[mark]))
        self._measured = measured[self._mark]
        if any(re.fullmatch(r"[-+.,\deE]+", word) for word in missing):  # Such as -999.
            self._whole, self._measured = [], []

    def read(self, block: bytes) -> list[Cells] | None:
        """The block's columns, or None if it is not regular."""
        codes = np.frombuffer(block, np.uint8)
        parting = codes == ord(self._delimiter)
        delimiters = np.count_nonzero(parting)
        if _QUOTE in block:
            quoted = _quoted_bytes(codes, parting)
            if quoted is None:
                return None
            delimiters -= np.count_nonzero(quoted & parting)

        types: dict[str, type[pl.DataType]] = dict.fromkeys(self._measured, pl.Float64)
        if self._whole and not _has_codes(codes, parting):
            types |= dict.fromkeys(self._whole, pl.Int64)
        frame = self._parse(block, types)
        if frame is None or not all(frame[j].is_finite().all() for j in self._measured):
            frame = self._parse(block, {})
        # polars refuses a long line but pads a short one, which the count of delimiters gives away.
        if frame is None or delimiters != frame.height * (frame.width - 1):
            return None
        return [self._cells(series, series.name in types) for series in frame]

    def _parse(self, block: bytes, types: dict[str, type[pl.DataType]]) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self._delimiter,
                schema=self._as_text | types,
                decimal_comma=self._mark == ",",
            )
        except pl.exceptions.PolarsError:
            return None

    def _cells(self, series: pl.Series, numeric: bool) -> Cells:
        if series.dtype == pl.Float64:
            return Cells.of(len(series), series)
        if series.dtype == pl.String and numeric and series.name in self._measured and self._mark == ".":
            # Text takes several times the memory, so it is kept only for the cells that need it.
            numbers = series.cast(pl.Float64, strict=False)
            plain = numbers.is_finite().fill_null(False)
            return Cells.of(len(series), only(numbers, plain), only(series, ~plain & ~series.is_in(self._missing)))
        return Cells.from_series("", series)


def _are_measurements(cells: set[str], mark: str) -> bool:
    """Too many values to be levels, and a decimal mark that cannot be grouping thousands."""
    number = re.compile(rf"-?[0-9]+([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    fraction = re.compile(rf"[{mark}](?![0-9]{{3}}$)|^-?0[{mark}]")
    return len(cells) > MAX_SPELLED_VALUES and all(map(number.fullmatch, cells)) and any(map(fraction.search, cells))


def _quoted_bytes(codes: NDArray[np.uint8], parting: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
    """Which bytes lie inside quotes; None if a quote is in the middle of a cell, or spans lines."""
    quotes, line_feeds = codes == _QUOTE, codes == _LINE_FEED
    positions = np.flatnonzero(quotes)
    if len(positions) % 2:
        return None
    edges = parting | quotes | line_feeds
    if not (edges[positions[::2] - 1].all() and edges[positions[1::2] + 1].all()):
        return None
    quoted = np.repeat(np.arange(len(positions) + 1) % 2 == 1, np.diff(positions, prepend=0, append=len(codes)))
    return None if (quoted & line_feeds).any() else quoted


def _has_codes(codes: NDArray[np.uint8], parting: NDArray[np.bool_]) -> bool:
    """Whether a cell starts like 007 or +1, which parsing as a whole number would respell."""
    starts = np.roll(parting | (codes <= _QUOTE), 1)  # After a delimiter, a quote or white space.
    padded = (codes[:-1] == ord("0")) & (codes[1:] - ord("0") < 10)
    return bool((starts[:-1] & (padded | (codes[:-1] == ord("+")))).any())
