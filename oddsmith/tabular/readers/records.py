"""Splitting delimited text into records, and finding the delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from oddsmith.errors import Fault, InvalidError
from oddsmith.tabular.readers.text import MAX_LINE_CHARACTERS

# In order of preference: where commas and another mark both fit, the commas are decimal.
_DELIMITERS = "\t;|,"
_DECLARED = re.compile(rb'"?sep=([\t -~])"?[,;\t]*\n', re.IGNORECASE)
_ONE_COLUMN_OF_DECIMALS = re.compile(rb"[^,\n]+\n(-?\d+(,\d+)?\n+)+")
_SAMPLE_BYTES = 2**16
_SAMPLE_RECORDS = 100
# Were every line to open a quote that runs to the end, rereading would take quadratic time.
_MOST_LINES_REREAD = 2_000_000

csv.field_size_limit(MAX_LINE_CHARACTERS)


class Record(NamedTuple):
    """A record that has line breaks inside quotes also has its `lines`, as written. A `broken` one has no cells."""

    line: int
    cells: list[str]
    lines: Sequence[str] = ()
    broken: str = ""

    @property
    def is_blank(self) -> bool:
        return not self.broken and not "".join(self.cells).strip()


class Splitter:
    """Reads records from a block, going on into the `following` blocks only while a quoted cell is open."""

    def __init__(self, block: bytes, following: Iterator[bytes], delimiter: str, line: int = 1) -> None:
        self.line = line
        self._following = following
        self._delimiter = delimiter
        self._padding = re.compile(rb'(?<!")((?:"")*") +(?=[\n%s])' % re.escape(delimiter).encode())
        self._lines_reread = 0
        self._taken: list[bytes] = []
        self._open(block)

    def __iter__(self) -> Iterator[Record]:
        """After a record whose quotes are broken, reading goes on from its second line."""
        reader = csv.reader(self._lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        taken = self._taken
        while self._block.tell() < self._size:
            start = self.line
            taken.clear()
            try:
                yield Record(start, next(reader), [_as_written(it) for it in taken] if len(taken) > 1 else ())
            except csv.Error as error:
                self._put_back(taken[1:], start, error)
                reader = csv.reader(self._lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
                yield Record(start, [], [_as_written(taken[0])], str(error))

    def rest(self) -> bytes:
        """What is left of the block, from `line` on."""
        return self._block.read()

    def _put_back(self, lines: list[bytes], start: int, error: csv.Error) -> None:
        self._lines_reread += len(lines)
        if self._lines_reread > _MOST_LINES_REREAD:
            raise broken_quotes(Record(start, [], broken=str(error)))
        self.line, size = start + 1, sum(map(len, lines))
        if size <= self._block.tell():
            self._block.seek(-size, io.SEEK_CUR)
        else:
            self._open(b"".join(lines) + self.rest())

    def _open(self, block: bytes) -> None:
        self._block, self._size = io.BytesIO(block), len(block)

    def _lines(self) -> Iterator[str]:
        while True:
            for line in self._block:
                self.line += 1
                self._taken.append(line)
                if self._delimiter == " ":
                    yield line.strip(b" \n").decode() + "\n"
                else:
                    yield (self._padding.sub(rb"\1", line) if b'" ' in line else line).decode()
            if (block := next(self._following, None)) is None:
                return
            self._open(block)


def split_alone(line: str, delimiter: str) -> list[str]:
    """A line's cells if it is a whole record. Where its quotes do not pair up, they are ordinary characters."""
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(delimiter)


def broken_quotes(record: Record, advice: str = "") -> InvalidError:
    return InvalidError(
        "broken_quotes",
        f"The row that starts on line {record.line} cannot be read ({record.broken}). Close each quoted cell, "
        f'write a quote inside one as "", or give the `delimiter`.{advice}',
        [Fault(line=record.line, message=record.broken)],
    )


def declared_delimiter(block: bytes) -> str | None:
    """Excel's `sep=;` on the first line."""
    return match[1].decode() if (match := _DECLARED.match(block)) else None


def guess_delimiter(block: bytes) -> str:
    """The mark that cuts the most of the first lines into equally many cells."""
    sample = block[: block.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    if _ONE_COLUMN_OF_DECIMALS.fullmatch(sample) and b"," in sample:
        return ";"
    fits = {mark: _agreeing(_widths(sample, mark)) for mark in _DELIMITERS if mark.encode() in sample}
    best = max(fits, key=fits.__getitem__, default=",")
    if not fits.get(best) or sample.startswith(b'"'):
        # R's write.table. Spaces are common in text, so the first line must bear them out.
        widths = _widths(sample, " ")
        if widths and widths[0] >= max(2, commonest(widths) - 1) and _agreeing(widths) > fits.get(best, 0):
            return " "
    return best if fits.get(best) else ","


def commonest(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _as_written(line: bytes) -> str:
    return line.decode().removesuffix("\n")


def _widths(sample: bytes, delimiter: str) -> list[int]:
    widths: list[int] = []
    with suppress(InvalidError):
        records = (record for record in Splitter(sample, iter(()), delimiter) if not record.is_blank)
        widths.extend(len(record.cells) for record in islice(records, _SAMPLE_RECORDS) if not record.broken)
    return widths


def _agreeing(widths: list[int]) -> int:
    split = [width for width in widths if width > 1]
    # One comma in a column of text makes no second column; but a title may have more lines than a small table.
    if not split or (widths[0] == 1 and widths[-1] == 1 and 2 * len(split) < len(widths)):
        return 0
    return split.count(commonest(split))
