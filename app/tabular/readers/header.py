"""Finding the row of column names among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile, zip_longest

from app.errors import Fault, InvalidError, Notice, listing
from app.tabular.options import ReadOptions
from app.tabular.raw import missing_spellings
from app.tabular.readers.records import Record

HEAD_ROWS = 200

_NUMBER = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[%)$€£ ]*")
_COMMENT = re.compile(r"#.")
_FRACTION = re.compile(r"-?\d+[.,]\d+")


def find_header(head: Sequence[Record], options: ReadOptions) -> tuple[Record, list[Notice]]:
    """The header, which is line 0 with no cells if the caller says that there is none."""
    rows = [Record(row.line, [cell.strip() for cell in row.cells]) for row in head if not row.is_blank]
    if not rows:
        raise no_table()
    if options.header_row == 0:
        return Record(0, []), []
    if options.header_row:
        return _at_line(rows, options.header_row), []

    missing = set(missing_spellings(options.missing_values))
    columns = list(zip_longest(*(row.cells for row in rows[len(rows) // 2 :]), fillvalue=""))
    used = [j for j, column in enumerate(columns) if any(column)]
    numeric = [j for j in used if _mostly_numbers([cell for cell in columns[j] if cell not in missing])]

    header, *below = [row for row in rows if _spans(row, used)] or rows
    # A note above the table can be as wide as it, but then a later row has names over the numbers too.
    named = takewhile(lambda row: numeric and all(_is_name(_cell(row, j), missing) for j in numeric), below)
    for above, row in pairwise([header, *named]):
        is_set_apart = row.line > above.line + 1 or _COMMENT.match(above.cells[0])
        if _filled(row) > _filled(header) or (is_set_apart and _filled(row) == _filled(header)):
            header = row
    return header, _check_names(header, [row for row in rows if row.line > header.line], numeric)


def no_table() -> InvalidError:
    return InvalidError("no_rows", "The file has no rows of data. Send a header of column names, then a row per case.")


def _at_line(rows: Sequence[Record], line: int) -> Record:
    for row in rows:
        if row.line == line:
            return row
    raise InvalidError(
        "no_header", f"No column names start on line {line}. Give `header_row` as an editor counts it, from 1."
    )


def _check_names(header: Record, body: Sequence[Record], numeric: Sequence[int]) -> list[Notice]:
    if not numeric or not all(_NUMBER.fullmatch(_cell(header, j)) for j in numeric):
        return []
    message = (
        f"Line {header.line} looks like data rather than column names: {listing(header.cells, 5)}. "
        f"Give `header_row=0` if the file has no header, or `header_row={header.line}` if these are the names."
    )
    words = [(j, cell) for j, cell in enumerate(header.cells) if cell and j not in numeric]
    recurs = any(_cell(row, j) == word for j, word in words for row in body)
    if recurs or (not words and any(_FRACTION.fullmatch(cell) for cell in header.cells)):
        raise InvalidError("no_header", message, [Fault(line=header.line, message="Expected column names.")])
    return [Notice(code="header_assumed", message=message)]


def _spans(row: Record, used: Sequence[int]) -> bool:
    """Whether a row is as wide as the table, as a title is not. Index columns may have no name."""
    return 2 * _filled(row) + any(_cell(row, j) for j in used[-1:]) > len(used)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)


def _is_name(cell: str, missing: set[str]) -> bool:
    return cell not in missing and not _NUMBER.fullmatch(cell)


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _cell(row: Record, position: int) -> str:
    return row.cells[position] if position < len(row.cells) else ""
