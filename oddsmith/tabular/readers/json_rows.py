"""Reading a table from JSON or JSON Lines."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
import polars as pl

from oddsmith.errors import Fault, InvalidError, quote
from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Reading
from oddsmith.tabular.raw import CELL_BYTES, Declared, RawTable, check_unpacked, check_width
from oddsmith.tabular.readers.json_text import check_depth, load_json
from oddsmith.tabular.readers.text import TextFile
from oddsmith.tabular.readers.tidy import refuse_repeats

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')
# A column is sparse if at most one row in this many has its key.
_SPARSENESS = 100
_ROWS = 'Send an array of objects, one a row, such as [{"balance": 1500, "default": "No"}].'


def read_json(text: TextFile, limits: Limits) -> RawTable:
    data = _without_nan(text.start())
    columns = _Columns(limits)
    columns.add(_rows_of(load_json(data, limits)), None)
    _check_first_object(data)
    return columns.table(None, Reading(format="json", encoding=text.encoding), LeftOutLines())


def read_json_lines(text: TextFile, options: ReadOptions, limits: Limits) -> RawTable:
    columns, lines, first, left_out = _Columns(limits), [], 1, LeftOutLines()
    for block in map(_without_nan, text.blocks()):
        check_depth(block, limits)
        numbered = {number: line for number, line in enumerate(block.split(b"\n"), first) if line.strip()}
        rows = dict(_parse_lines(numbered, limits, left_out if options.skip_bad_lines else None))
        columns.add(list(rows.values()), list(rows))
        if first == 1:
            _check_first_object(block)
        lines.append(pl.Series(list(rows), dtype=pl.Int64))
        first += block.count(b"\n")
    return columns.table(pl.concat(lines) if lines else None, Reading(format="jsonl", encoding=text.encoding), left_out)


@dataclass
class _Column:
    """The cells of the rows that have a key. `first_nested` is the refusal of its first list or object."""

    parts: list[Cells] = field(default_factory=list)
    positions: list[Sequence[int]] = field(default_factory=list)
    nested: int = 0
    first_nested: InvalidError | None = None


class _Columns:
    """Gathers objects into columns. A key that an object lacks is a missing value, and costs nothing."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._columns: dict[str, _Column] = {}
        self._rows = 0

    def add(self, rows: Sequence[Any], lines: Sequence[int] | None) -> None:
        for index, row in enumerate(rows):
            if not isinstance(row, dict):
                raise _faulty_row("not_a_table", index, lines, None, f"is {quote(row)}, not an object")
        names = dict.fromkeys(name for row in rows for name in row)
        width = len(names.keys() | self._columns.keys())
        check_width(width, self._limits)
        check_unpacked(CELL_BYTES * (self._rows + len(rows)) * width, self._limits)
        for name, positions in _positions_by_key(rows, names, self._rows).items():
            column = self._columns.setdefault(name, _Column())
            values = (
                [row.get(name) for row in rows]
                if len(positions) == len(rows)
                else [rows[at - self._rows][name] for at in positions]
            )
            if {list, dict}.intersection(map(type, values)):
                nested = [
                    at - self._rows
                    for at, value in zip(positions, values, strict=True)
                    if isinstance(value, list | dict)
                ]
                found = f"has a list or an object in {quote(name)}"
                column.first_nested = column.first_nested or _faulty_row("nested_values", nested[0], lines, name, found)
                column.nested += len(nested)
            column.parts.append(Cells.from_values(values))
            column.positions.append(positions)
        self._rows += len(rows)

    def table(self, lines: pl.Series | None, reading: Reading, left_out: LeftOutLines) -> RawTable:
        """A column of lists or objects is an identifier. One among plain values, or nothing else, is a fault."""
        table = RawTable([], [], lines, reading, left_out=left_out, height=self._rows)
        all_nested = all(column.nested for column in self._columns.values())
        for name, column in self._columns.items():
            cells, positions = Cells.join(column.parts), None
            if column.first_nested and (all_nested or 2 * column.nested <= cells.filled().sum()):
                raise column.first_nested
            if cells.rows < self._rows:
                positions = pl.concat([pl.Series(part, dtype=pl.Int64) for part in column.positions])
                if _SPARSENESS * cells.rows > self._rows:
                    cells, positions = cells.spread(positions, self._rows), None
            table.add(name, cells, Declared(type="identifier" if column.nested else None, positions=positions))
        return table


def _positions_by_key(
    rows: Sequence[dict[str, Any]], names: Collection[str], first: int
) -> Mapping[str, Sequence[int]]:
    """For each key, the rows to look in: all of them, unless most cells are absent."""
    if 4 * sum(map(len, rows)) >= len(rows) * len(names):
        return dict.fromkeys(names, range(first, first + len(rows)))
    positions = defaultdict(list)
    for position, row in enumerate(rows, first):
        for name in row:
            positions[name].append(position)
    return positions


def _without_nan(data: bytes) -> bytes:
    """Python's json module writes a missing value as NaN."""
    return _STRING_OR_NAN.sub(lambda match: match[1] or b"null", data) if b"NaN" in data else data


def _parse_lines(lines: dict[int, bytes], limits: Limits, skipped: LeftOutLines | None) -> Iterator[tuple[int, Any]]:
    for number, line in lines.items():
        try:
            row = orjson.loads(line)
        except orjson.JSONDecodeError:
            row = load_json(line, limits, first_line=number) if skipped is None else None
        if skipped is None or isinstance(row, dict):
            yield number, row
        else:
            skipped.add(number, "bad_line", line.decode())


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
