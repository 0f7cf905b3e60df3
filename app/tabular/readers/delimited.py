"""Reading CSV and its kin, block by block. The `csv` module says what a block means; polars is the shortcut."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from app.errors import Fault, InvalidError, quote
from app.limits import Limits
from app.tabular.options import ReadOptions
from app.tabular.profile import Reading
from app.tabular.raw import Cells, RawTable, check_width, missing_spellings
from app.tabular.readers.header import HEAD_ROWS, find_header
from app.tabular.readers.records import Record, Splitter, commonest, declared_delimiter, guess_delimiter
from app.tabular.readers.regular import RegularReader
from app.tabular.readers.text import TextFile
from app.tabular.readers.tidy import clean_name

_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Batch:
    lines: pl.Series
    columns: list[Cells]


class DelimitedFile:
    """Opening it finds the delimiter and the header; `batches` then reads the rows, once."""

    def __init__(self, text: TextFile, options: ReadOptions, limits: Limits, expected: Collection[str] = ()) -> None:
        """If some names are `expected`, the header is the first row that has one."""
        self._text, self._options = text, options
        self._blocks = text.blocks()
        first = next(self._blocks, b"")
        declared = declared_delimiter(first)
        if declared:
            first = first[first.index(b"\n") :]
        self.delimiter = options.delimiter or declared or ("\t" if options.format == "tsv" else guess_delimiter(first))

        self._splitter = Splitter(first, self._blocks, self.delimiter)
        head = self._read_head(limits)
        named = (row for row in head if any(cell.strip() in expected for cell in row.cells))
        header = next(named, None) if expected and options.header_row is None else None
        self._header, self._warnings = (header, []) if header else find_header(head, options)
        self._head = [row for row in head if row.line > self._header.line]
        self.names = _names_by_position(self._header, [row for row in self._head if not row.is_blank])
        check_width(len(self.names), limits)

    def batches(self) -> Iterator[Batch]:
        missing = missing_spellings(self._options.missing_values)
        shortcut = RegularReader(self.delimiter, self._samples(), missing, self._options.decimal)
        yield from self._gather(self._head, shortcut)
        line = self._splitter.line
        for block in filter(None, chain([self._splitter.rest()], self._blocks)):
            if columns := shortcut.read(block):
                rows = columns[0].rows
                yield Batch(pl.int_range(line, line + rows, eager=True), columns)
                line += rows
            else:
                splitter = Splitter(block, self._blocks, self.delimiter, line)
                yield from self._gather(splitter, shortcut)
                line = splitter.line

    def table(self, batches: Iterable[Batch]) -> RawTable:
        parts = list(batches)
        columns = [Cells.join([part.columns[j] for part in parts]) for j in range(len(self.names))]
        lines = pl.concat([pl.Series(dtype=pl.Int64), *(part.lines for part in parts)])
        reading = Reading(
            format="tsv" if self.delimiter == "\t" else "csv",
            encoding=self._text.encoding,
            delimiter=self.delimiter,
            header_row=self._header.line,
        )
        return RawTable(self.names, columns, lines, reading, self._warnings)

    def _read_head(self, limits: Limits) -> list[Record]:
        head: list[Record] = []
        for record in self._splitter:
            check_width(len(record.cells), limits)
            if head or not record.is_blank:
                head.append(record)
            if len(head) >= HEAD_ROWS + (self._options.header_row or 0):
                break
        return head

    def _samples(self) -> list[set[str]]:
        """Each column's first values, unless the caller says that it holds no numbers."""
        rows = [row.cells for row in self._head if len(row.cells) == len(self.names)]
        types = self._options.column_types
        return [
            {row[j].strip() for row in rows} if types.get(clean_name(name), "numeric") == "numeric" else set()
            for j, name in enumerate(self.names)
        ]

    def _gather(self, records: Iterable[Record], shortcut: RegularReader) -> Iterator[Batch]:
        rows = filter(self._is_row, records)
        while batch := list(islice(rows, max(1, _BATCH_CELLS // len(self.names)))):
            columns = enumerate(zip(*(row.cells or [""] for row in batch), strict=True))
            text = (pl.Series(str(j), [cell or None for cell in column], pl.String) for j, column in columns)
            yield Batch(pl.Series([row.line for row in batch]), [shortcut.cells(cells) for cells in text])

    def _is_row(self, record: Record) -> bool:
        if max(1, len(record.cells)) == len(self.names):  # In a single column, an empty line is an empty cell.
            return True
        if record.is_blank:
            return False
        found = f"Line {record.line} has {len(record.cells)} cells where {len(self.names)} are expected"
        raise InvalidError(
            "ragged_line",
            f"{found}: {quote(self.delimiter.join(record.cells))}. Mend or remove the line, and quote any cell that "
            f"holds {self.delimiter!r}. If the file was misread, give `delimiter` or `header_row`.",
            [Fault(line=record.line, message=f"{found}.")],
        )


def _names_by_position(header: Record, body: Sequence[Record]) -> list[str]:
    """A name, perhaps blank, for each cell of a row."""
    names = header.cells
    if not body:
        return names
    width = commonest([len(row.cells) for row in body])
    rows = [row.cells for row in body if len(row.cells) == width]
    if width <= len(names):
        return names if "".join(names[width:]).strip() else names[:width]
    if not names or not any("".join(row[len(names) :]).strip() for row in rows):
        return names + [""] * (width - len(names))
    # R's write.table gives its row names no cell in the header. An unquoted comma in each row looks much the same.
    row_names = [row[0] for row in rows]
    if width == len(names) + 1 and len(rows) == len(body) > 2 and len(set(row_names)) == len(rows):
        return ["", *names]
    return names
