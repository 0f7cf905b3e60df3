"""Reading a table from JSON or JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import polars as pl

from app.errors import Fault, InvalidError, quote
from app.limits import Limits
from app.tabular.profile import Reading
from app.tabular.raw import CELL_BYTES, Cells, RawTable, check_unpacked, check_width
from app.tabular.readers.json_text import check_depth, load_json
from app.tabular.readers.text import TextFile
from app.tabular.readers.tidy import refuse_repeats

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')
_ROWS = 'Send an array of objects, one a row, such as [{"balance": 1500, "default": "No"}].'


def read_json(text: TextFile, limits: Limits) -> RawTable:
    data = _without_nan(text.start())
    columns = _Columns(limits)
    columns.add(_rows_of(load_json(data, limits)), None)
    _check_first_object(data)
    return columns.table(None, Reading(format="json", encoding=text.encoding))


def read_json_lines(text: TextFile, limits: Limits) -> RawTable:
    columns, lines, first = _Columns(limits), [], 1
    for block in map(_without_nan, text.blocks()):
        check_depth(block, limits)
        numbered = {number: line for number, line in enumerate(block.split(b"\n"), first) if line.strip()}
        columns.add(list(_parse_lines(numbered, limits)), list(numbered))
        if first == 1:
            _check_first_object(block)
        lines.append(pl.Series(list(numbered), dtype=pl.Int64))
        first += block.count(b"\n")
    return columns.table(pl.concat(lines) if lines else None, Reading(format="jsonl", encoding=text.encoding))


class _Columns:
    """Gathers objects into columns. A key that an object lacks is a missing value."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._parts: dict[str, list[Cells]] = {}
        self._rows = 0

    def add(self, rows: Sequence[Any], lines: Sequence[int] | None) -> None:
        for index, row in enumerate(rows):
            if not isinstance(row, dict):
                raise _faulty_row("not_a_table", index, lines, None, f"is {quote(row)}, not an object")
        for name in dict.fromkeys(name for row in rows for name in row):
            self._parts.setdefault(name, [Cells(self._rows)])
        self._rows += len(rows)
        check_width(len(self._parts), self._limits)
        check_unpacked(CELL_BYTES * self._rows * len(self._parts), self._limits)
        for name, parts in self._parts.items():
            values = [row.get(name) for row in rows]
            if {list, dict}.intersection(map(type, values)):
                index = next(i for i, value in enumerate(values) if isinstance(value, list | dict))
                raise _faulty_row("nested_values", index, lines, name, f"has a list or an object in {quote(name)}")
            parts.append(Cells.from_values(values))

    def table(self, lines: pl.Series | None, reading: Reading) -> RawTable:
        return RawTable(list(self._parts), [Cells.join(parts) for parts in self._parts.values()], lines, reading)


def _without_nan(data: bytes) -> bytes:
    """Python's json module writes a missing value as NaN."""
    return _STRING_OR_NAN.sub(lambda match: match[1] or b"null", data) if b"NaN" in data else data


def _parse_lines(lines: dict[int, bytes], limits: Limits) -> Iterator[Any]:
    for number, line in lines.items():
        try:
            yield orjson.loads(line)
        except orjson.JSONDecodeError:
            yield load_json(line, limits, first_line=number)


def _rows_of(document: Any) -> list[Any]:
    """The array itself, or the only array of objects in a wrapper such as {"rows": [...]}."""
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        arrays = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(arrays) == 1:
            return arrays[0]
        if not any(isinstance(value, list | dict) for value in document.values()):
            return [document]
    raise InvalidError("not_a_table", f"This JSON is not a table of rows. {_ROWS} In pandas, that is orient='records'.")


def _check_first_object(data: bytes) -> None:
    """orjson keeps the last of a repeated key without a word. A writer that repeats one does so in every row."""
    start = data.find(b"{")
    text = data[start : start + 2**20].decode(errors="ignore")
    try:
        pairs, _ = json.JSONDecoder(object_pairs_hook=list).raw_decode(text)
    except ValueError:  # No object, or a wrapper that runs on past this sample.
        return
    if start >= 0:
        refuse_repeats([name for name, _ in pairs])


def _faulty_row(code: str, index: int, lines: Sequence[int] | None, column: str | None, found: str) -> InvalidError:
    message = f"Row {index} {found}." if lines is None else f"Line {lines[index]} {found}."
    row, line = (index, None) if lines is None else (None, lines[index])
    return InvalidError(code, f"{message} {_ROWS}", [Fault(row=row, line=line, column=column, message=message)])
