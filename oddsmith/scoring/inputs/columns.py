"""Reading a column of cells: each distinct text once, and plain numbers all together."""

from collections.abc import Sequence
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.cells import LevelReader, NumberReader
from oddsmith.scoring.inputs.dates import DateReader
from oddsmith.tabular.values import Labels, Written

Reader = NumberReader | LevelReader | DateReader
SentCells = Sequence[Any] | NDArray[Any] | Written | Labels

_PLAIN = frozenset({float, int, type(None)})


def count_cells(cells: SentCells) -> int:
    return len(cells.codes if isinstance(cells, Written | Labels) else cells)


def read_column(cells: SentCells, reader: Reader, out: Floats) -> dict[int, object]:
    """Fills `out` (n,) as the reader would, cell by cell. Returns those it cannot read, which are NaN, by row."""
    if isinstance(cells, Labels):
        out[:] = nan
        return _read_texts(cells.levels, np.full(len(cells.levels), nan), cells.codes, reader, out)
    if isinstance(cells, Written):
        assert isinstance(reader, NumberReader), "levels and dates come as labels"
        out[:] = cells.numbers
        known = np.where(cells.is_percent, nan, reader.choose_readings(cells.readings))
        unread = _read_texts(cells.texts, known, cells.codes, reader, out)
        _blank_codes(reader, out)
        return unread
    if _read_plain(cells, reader, out):
        return {}
    unread = {}
    for row, cell in enumerate(cells.tolist() if isinstance(cells, np.ndarray) else cells):
        if (value := reader.read(cell)) is None:
            value, unread[row] = nan, cell
        out[row] = value
    return unread


def _read_plain(cells: Sequence[Any] | NDArray[Any], reader: Reader, out: Floats) -> bool:
    """Whether every cell was an exact level; or a finite number or a null."""
    if isinstance(reader, DateReader):
        return False
    with suppress(KeyError, TypeError, OverflowError):
        if isinstance(reader, LevelReader):
            out[:] = list(map(reader.matcher.exact.__getitem__, cells))
            return True
        if cells.dtype.kind in "iuf" if isinstance(cells, np.ndarray) else _PLAIN.issuperset(map(type, cells)):
            out[:] = cells
            _blank_codes(reader, out)
            return not np.isinf(out).any()
    return False


def _blank_codes(reader: Reader, numbers: Floats) -> None:
    for code in reader.blanks.codes:
        numbers[numbers == code] = nan
    for low, high in reader.blanks.ranges:
        numbers[(numbers >= low) & (numbers <= high)] = nan


def _read_texts(
    texts: Sequence[str], values: Floats, codes: NDArray[np.int32], reader: Reader, out: Floats
) -> dict[int, object]:
    """`values` has each text's value, or NaN if it is still to be read. Where a code (n,) is -1, `out` stays."""
    if not texts:
        return {}
    unread = []
    for code in np.flatnonzero(np.isnan(values)).tolist():
        if (value := reader.read(texts[code])) is None:
            unread.append(code)
        else:
            values[code] = value
    np.copyto(out, values[codes], where=codes >= 0)
    rows = np.flatnonzero(np.isin(codes, unread)).tolist() if unread else []
    return {row: texts[codes[row]] for row in rows}
