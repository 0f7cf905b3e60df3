"""What becomes of records that are not plainly rows: ragged lines, headings, footers and stray quotes."""

from collections.abc import Iterable, Iterator, Sequence

from oddsmith.errors import Fault, InvalidError, Notice, quote
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers.closing import is_footer, is_heading, is_total_label
from oddsmith.tabular.readers.records import Record, broken_quotes, split_alone
from oddsmith.tabular.spelling import is_number, missing_spellings

_MOST_FOOTERS = 8


class RowFilter:
    """Passes the records that are rows of `width` cells, of which those at the `numeric` positions are numbers.

    A `strict` one is for rows that each await an answer: it refuses where it would otherwise skip or warn."""

    def __init__(
        self,
        width: int,
        numeric: Sequence[int],
        delimiter: str,
        options: ReadOptions,
        left_out: LeftOutLines,
        *,
        strict: bool,
    ) -> None:
        self._width, self._delimiter, self._left_out, self._strict = width, delimiter, left_out, strict
        self._numeric = [position for position in numeric if position < width]
        self._missing = set(missing_spellings(options.missing_words))
        self._skips = options.skip_bad_lines and not strict
        self._footers: list[Record] = []
        self._after_blank = False
        self._parted: list[str] = []
        self._joined: list[str] = []

    def rows(self, records: Iterable[Record]) -> Iterator[Record]:
        for whole in records:
            follows_blank, self._after_blank = self._after_blank, whole.is_blank
            for record in self._unswallowed(whole) if len(whole.lines) > 1 else (whole,):
                # In a single column, an empty line is an empty cell.
                if max(1, len(record.cells)) == self._width and not record.broken:
                    if self._footers and not record.is_blank:
                        self.note_row()
                    yield record
                elif self._may_close_table(record):
                    self._footers.append(record)
                elif follows_blank and not self._strict and record.cells and is_heading(record.cells, self._width):
                    self._left_out.add(record.line, "heading", self._text(record))
                elif not record.is_blank:
                    self._reject(record)

    def note_row(self) -> None:
        """With a row below them, the lines held as footers are none."""
        self._after_blank = False
        for record in self._footers:
            self._reject(record)
        self._footers.clear()

    def finish(self) -> list[Notice]:
        for record in self._footers:
            text = self._text(record)
            self._left_out.add(record.line, "footer" if is_footer(text, self._width) else "total", text)
        parted = (
            f"A stray quote joins {_first_few(self._parted)} into one cell. Each of those lines is a whole row, and "
            "was read as one, with the quote as an ordinary character."
        )
        joined = (
            f"A quoted cell runs over {_first_few(self._joined)}, some of which look like whole rows. It was read "
            "as one cell. If its quote is a stray, those rows are lost until you remove it."
        )
        found = (("stray_quotes", parted, self._parted), ("rows_in_a_cell", joined, self._joined))
        return [Notice(code=code, message=message) for code, message, spans in found if spans]

    def _unswallowed(self, record: Record) -> list[Record]:
        """A record of several lines, or each of them by itself if its quotes are plainly strays."""
        alone = [
            Record(line, split_alone(text, self._delimiter)) for line, text in enumerate(record.lines, record.line)
        ]
        filled = [each for each in alone if not each.is_blank]
        whole = [each for each in filled if len(each.cells) == self._width]
        span = f"line {record.line} to line {alone[-1].line}"
        numbers = [each.cells[j].strip(' "') for each in whole for j in self._numeric]
        fitting = sum(cell in self._missing or is_number(cell) for cell in numbers)
        # Two short lines may be an address; a table's worth of numbers in their places is not.
        if (
            len(whole) > 1
            and len(whole) >= 0.9 * len(filled)
            and len(whole) * self._width > 4
            and fitting > 0.8 * len(numbers)
        ):
            self._parted.append(span)
            return alone
        if len(record.cells) != self._width:
            return alone if self._skips else [record]
        if len(whole) > 1:
            if self._strict:
                found = f"a quoted cell runs on to line {alone[-1].line}, over what look like whole rows"
                raise broken_quotes(record._replace(broken=found), " If it is one cell, take out its line breaks.")
            self._joined.append(span)
        return [record]

    def _may_close_table(self, record: Record) -> bool:
        text = self._text(record)
        is_total = (
            not self._strict and is_total_label(text) and all(is_number(it) for it in record.cells[1:] if it.strip())
        )
        return len(self._footers) < _MOST_FOOTERS and not record.broken and (is_footer(text, self._width) or is_total)

    def _reject(self, record: Record) -> None:
        if self._skips:
            self._left_out.add(record.line, "bad_line", self._text(record))
            return
        advice = "" if self._strict else " To go on without such lines, give `skip_bad_lines`."
        if record.broken:
            raise broken_quotes(record, advice)
        found = f"Line {record.line} has {len(record.cells)} cells where {self._width} are expected"
        raise InvalidError(
            "ragged_line",
            f"{found}: {quote(self._text(record))}. Mend or remove the line, and quote any cell that holds "
            f"{self._delimiter!r}. If the file was misread, give `delimiter` or `header_row`.{advice}",
            [Fault(line=record.line, message=f"{found}.")],
        )

    def _text(self, record: Record) -> str:
        return record.lines[0] if record.broken else self._delimiter.join(record.cells).strip()


def _first_few(spans: Sequence[str]) -> str:
    return ", and ".join(spans[:5]) + (f", and {len(spans) - 5} more runs of lines" if len(spans) > 5 else "")
