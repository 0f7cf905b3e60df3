"""Reading CSV and its kin, block by block. The `csv` module says what a block means; polars is the shortcut."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Reading
from oddsmith.tabular.raw import BATCH_CELLS, RawTable, check_width
from oddsmith.tabular.readers.header import HEAD_ROWS, find_header
from oddsmith.tabular.readers.irregular import RowFilter
from oddsmith.tabular.readers.records import (
    Record,
    Splitter,
    broken_quotes,
    commonest,
    declared_delimiter,
    guess_delimiter,
)
from oddsmith.tabular.readers.regular import RegularReader
from oddsmith.tabular.readers.text import TextFile
from oddsmith.tabular.readers.tidy import clean_name
from oddsmith.tabular.spelling import missing_spellings


@dataclass(frozen=True)
class Batch:
    lines: pl.Series
    columns: list[Cells]


class DelimitedFile:
    """Opening it finds the delimiter and the header; `batches` then reads the rows, once."""

    def __init__(
        self,
        text: TextFile,
        options: ReadOptions,
        limits: Limits,
        expected: Mapping[str, Collection[str] | None] | None = None,
    ) -> None:
        """Rows sent to be scored have `expected` names, each with its levels, or None if it is numeric. The header is
        then the first row that has one, and no row is skipped."""
        self._text, self._options, self._expected = text, options, expected
        self._blocks = text.blocks()
        first = next(self._blocks, b"")
        declared = declared_delimiter(first)
        if declared:
            first = first[first.index(b"\n") :]
        self.delimiter = options.delimiter or declared or ("\t" if options.format == "tsv" else guess_delimiter(first))

        self._splitter = Splitter(first, self._blocks, self.delimiter)
        head = self._read_head(limits)
        if head and all(row.broken or row.is_blank for row in head):
            raise broken_quotes(head[0])
        self._left_out = LeftOutLines()
        self._header = find_header(
            [row for row in head if not row.broken], options, self._left_out, self.delimiter, expected or ()
        )
        for row in head:
            if row.broken and row.line < self._header.last_line:  # It may be the header itself.
                if options.header_row is None:
                    raise broken_quotes(row, " If it is a title, give `header_row`.")
                self._left_out.add(row.line, "title", row.lines[0])
        self._head = [row for row in head if row.line > self._header.last_line]
        body = [row for row in self._head if not row.is_blank and not row.broken]
        self.names = _names_by_position(self._header.record, body)
        check_width(len(self.names), limits)
        self._filter = RowFilter(
            len(self.names), self._header.numeric, self.delimiter, options, self._left_out, strict=expected is not None
        )

    def batches(self) -> Iterator[Batch]:
        missing = missing_spellings(self._options.missing_words)
        shortcut = RegularReader(
            self.delimiter, self._samples(), missing, self._options.decimal, self._numeric_features()
        )
        yield from self._gather(self._head, shortcut)
        line = self._splitter.line
        for block in filter(None, chain([self._splitter.rest()], self._blocks)):
            if columns := shortcut.read(block):
                rows = columns[0].rows
                if any(cells.numbers is not None or cells.text is not None for cells in columns):
                    self._filter.note_row()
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
            header_row=self._header.record.line,
        )
        warnings = [*self._header.warnings, *self._filter.finish()]
        return RawTable(self.names, columns, lines, reading, warnings, [], self._left_out, self._header.is_doubtful)

    def _read_head(self, limits: Limits) -> list[Record]:
        head: list[Record] = []
        for record in self._splitter:
            check_width(len(record.cells), limits)
            if head or not record.is_blank:
                head.append(record)
            if len(head) >= HEAD_ROWS + (self._options.header_row or 0):
                break
        return head

    def _numeric_features(self) -> list[int] | None:
        if self._expected is None:
            return None
        return [j for j, name in enumerate(self.names) if self._expected.get(clean_name(name), ()) is None]

    def _samples(self) -> list[set[str]]:
        """Each column's first values, unless the caller says that it holds no numbers."""
        rows = [row.cells for row in self._head if len(row.cells) == len(self.names)]
        types = self._options.column_types | {
            name: "categorical" for name, levels in (self._expected or {}).items() if levels is not None
        }
        return [
            {row[j].strip() for row in rows} if types.get(clean_name(name), "numeric") == "numeric" else set()
            for j, name in enumerate(self.names)
        ]

    def _gather(self, records: Iterable[Record], shortcut: RegularReader) -> Iterator[Batch]:
        rows = self._filter.rows(records)
        while batch := list(islice(rows, max(1, BATCH_CELLS // len(self.names)))):
            columns = enumerate(zip(*(row.cells or [""] for row in batch), strict=True))
            text = (pl.Series(str(j), [cell or None for cell in column], pl.String) for j, column in columns)
            yield Batch(pl.Series([row.line for row in batch]), [shortcut.cells(cells) for cells in text])


def _names_by_position(header: Record, body: Sequence[Record]) -> list[str]:
    """A name, perhaps blank, for each cell of a row."""
    names = header.cells
    if not body:
        return names
    widths = [len(row.cells) for row in body]
    width = commonest(widths)
    if widths.count(width) == widths.count(len(names)):
        width = len(names)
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
