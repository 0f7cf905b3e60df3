"""Reading Weka's ARFF."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

import arff
import polars as pl

from oddsmith.errors import Fault, InvalidError, quote
from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Reading
from oddsmith.tabular.raw import BATCH_CELLS, CELL_BYTES, Declared, RawTable, check_unpacked, check_width
from oddsmith.tabular.readers.text import TextFile

_ATTRIBUTE = re.compile(r"""@attribute\s+("[^"]*"|'[^']*'|[^\s{]+)\s*(?:(\{.*\})|(?!relational)\w)""", re.IGNORECASE)
_FAULTS = (arff.ArffException, ValueError, IndexError, csv.Error)


def read_arff(text: TextFile, options: ReadOptions, limits: Limits) -> RawTable:
    source = _Lines(text)
    header = source.header(limits)
    try:
        attributes = arff.load(header)["attributes"]
    except _FAULTS as error:
        raise InvalidError(
            "unreadable_file", f"The ARFF header cannot be read: {quote(_describe(error), 120)}. Mend it, or send CSV."
        ) from None

    left_out, lines = LeftOutLines(), list[int]()
    parts: list[list[Cells]] = [[] for _ in attributes]
    rows = _rows(header, source, left_out if options.skip_bad_lines else None)
    while batch := list(islice(rows, max(1, BATCH_CELLS // len(attributes)))):
        lines += [line for line, _ in batch]
        check_unpacked(CELL_BYTES * len(lines) * len(attributes), limits)  # A sparse row stands for a whole one.
        for part, cells in zip(parts, zip(*(row for _, row in batch), strict=True), strict=True):
            part.append(Cells.of(len(cells), text=pl.Series(cells, dtype=pl.String), mark="."))
    return RawTable(
        [name for name, _ in attributes],
        [Cells.join(part) for part in parts],
        pl.Series(lines, dtype=pl.Int64),
        Reading(format="arff", encoding=text.encoding),
        declared=[Declared(type="categorical" if isinstance(kind, list) else None) for _, kind in attributes],
        left_out=left_out,
    )


class _Lines(Iterator[str]):
    """A file's lines, of which the latest is remembered for messages."""

    def __init__(self, text: TextFile) -> None:
        self._lines = (line for block in text.blocks() for line in block.decode().split("\n")[:-1])
        self.number, self.latest = 0, ""

    def __next__(self) -> str:
        self.number, self.latest = self.number + 1, next(self._lines).strip()
        return self.latest

    def header(self, limits: Limits) -> list[str]:
        """All but levels are declared as text: the library reads no dates, and rounds an `integer` such as 2.5."""
        header, width = [], 0
        for line in self:
            if declaration := _ATTRIBUTE.match(line):
                header.append(f"@attribute {declaration[1]} {declaration[2] or 'string'}")
                check_width(width := width + 1, limits)
            else:
                header.append("@relation table" if line.lower().startswith("@relation") else line)
            if line.lower().startswith("@data"):
                break
        return header


def _rows(header: list[str], source: _Lines, skipped: LeftOutLines | None) -> Iterator[tuple[int, list[str | None]]]:
    while True:
        try:
            for row in arff.load(chain(header, source), return_type=arff.DENSE_GEN)["data"]:
                yield source.number, row
        except _FAULTS:
            if skipped is None:
                found = f"Line {source.number} does not have one allowed value for each attribute"
                raise InvalidError(
                    "ragged_line",
                    f"{found}: {quote(source.latest)}. Mend the line, or give `skip_bad_lines`.",
                    [Fault(line=source.number, message=f"{found}.")],
                ) from None
            skipped.add(source.number, "bad_line", source.latest)
        else:
            return


def _describe(error: Exception) -> str:
    # The library formats its message with %, which a user's own % upsets.
    return getattr(error, "message", str(error)).replace("%d", str(getattr(error, "line", "")))
