"""Finding the row of column names among the first rows of a text file or a sheet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise, takewhile, zip_longest

from oddsmith.errors import Fault, InvalidError, Notice, listing
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.raw import RawTable
from oddsmith.tabular.readers.records import Record, commonest
from oddsmith.tabular.readers.units import is_units
from oddsmith.tabular.spelling import MISSING_NUMBER, is_number, missing_spellings

HEAD_ROWS = 200
_MOST_TITLES = 4
_GLANCE = 15  # Cells, by which a column is judged.

_COMMENT = re.compile(r"#.")
_TITLE_CELL = re.compile(r".*(:|\b(19|20)\d\d\b|\d[-/.]\d+[-/.]\d)|[\d.,]+$")


@dataclass(frozen=True)
class Header:
    """`record` is line 0 with no cells if there is no header. Rows start after `last_line`.

    `numeric` has the positions of the columns of numbers. With no name over any of them, a header `is_doubtful`."""

    record: Record
    last_line: int
    numeric: Sequence[int] = ()
    is_doubtful: bool = False
    warnings: list[Notice] = field(default_factory=list)


def find_header(
    head: Sequence[Record], options: ReadOptions, left_out: LeftOutLines, delimiter: str, expected: Collection[str] = ()
) -> Header:
    """If some names are `expected`, the header is the first row that has one, and every line below it is a row."""
    rows = [Record(row.line, [cell.strip() for cell in row.cells]) for row in head if not row.is_blank]
    if not rows:
        raise no_table()
    missing = {*missing_spellings(options.missing_words), MISSING_NUMBER}
    lower = [row.cells for row in rows[len(rows) // 2 :]]
    width = commonest(list(map(len, lower)))
    columns = list(zip_longest(*(cells for cells in lower if len(cells) <= width), fillvalue=""))
    used = [j for j, column in enumerate(columns) if any(column)]
    numeric = [j for j in used if _mostly_numbers([cell for cell in columns[j] if cell not in missing][:_GLANCE])]
    if options.header_row == 0:
        return Header(Record(0, []), 0, numeric)

    is_doubtful, warnings = False, list[Notice]()
    if options.header_row:
        header = _at_line(rows, options.header_row)
    elif known := next((row for row in rows if any(cell in expected for cell in row.cells)), None):
        header = known
    else:
        header, warnings = _guess([row for row in rows if _spans(row, used)] or rows, width, numeric, missing)
        body = [row for row in rows if row.line > header.line and row.cells != header.cells]
        words = [(j, _cell(header, j)) for j in numeric if _is_name(_cell(header, j), missing)]
        # A word that comes again among the numbers, such as Exempt, is no name.
        is_doubtful = all(any(_cell(row, j) == word for row in body) for j, word in words)
        if is_doubtful and any(is_number(_cell(header, j)) for j in numeric):
            warnings += _check_numbers_as_names(header, body, numeric)
            is_doubtful = False

    below = [row for row in rows if row.line > header.line]
    units = [] if expected else list(takewhile(lambda row: is_units(row.cells, numeric), below[:-1]))
    for row in rows[: rows.index(header)]:
        left_out.add(row.line, "title", delimiter.join(row.cells))
    for row in units:
        left_out.add(row.line, "units", delimiter.join(row.cells))
    return Header(header, max(row.line for row in (header, *units)), numeric, is_doubtful, warnings)


def check_doubtful_header(table: RawTable) -> list[Notice]:
    """Over columns of text, names that come again as values, or are codes like them, are a first row of data.

    Names are borne out only by standing over a few levels, or over codes, that they are unlike."""
    recurring = alike = varied = coded = 0
    for name, cells in zip(table.names, table.columns, strict=True):
        if name and cells.text is not None:
            values = cells.text.str.strip_chars().drop_nulls()
            first = values.head(HEAD_ROWS)
            recurs = bool((values == name).any())
            recurring += recurs
            varied += not recurs and 2 * first.n_unique() <= len(first)
            alike += "9" in _shape(name) and all(_shape(value) == _shape(name) for value in first.head(_GLANCE))
            coded += "9" not in _shape(name) and all("9" in _shape(value) for value in first.head(_GLANCE))
    header = Record(table.reading.header_row or 1, table.names)
    if recurring or alike:
        names = list(filter(None, table.names))
        return _doubt(header, refuse=recurring > max(1, varied) or len(set(names)) < len(names))
    return [] if varied or coded else _doubt(header, refuse=False, verdict="may be")


def no_table() -> InvalidError:
    return InvalidError("no_rows", "The file has no rows of data. Send a header of column names, then a row per case.")


def _guess(
    rows: Sequence[Record], width: int, numeric: Sequence[int], missing: set[str]
) -> tuple[Record, list[Notice]]:
    """The first of these wide rows, unless it is a title: then a later one has names over the numbers too."""

    def is_named(row: Record) -> bool:
        return all(_is_name(_cell(row, j), missing) for j in numeric)

    header, warnings = rows[0], []
    below = rows[1:_GLANCE]
    if any(is_number(_cell(header, j)) for j in numeric) and not _recurs(header, rows[1:], numeric):
        # A title may have figures over the numbers, and more such lines may follow it.
        below = list(dropwhile(lambda row: not is_named(row), below[:_MOST_TITLES]))[:1] or below
    for above, row in pairwise([header, *takewhile(is_named, below)]):
        is_set_apart = row.line > rows[rows.index(row) - 1].line + 1 or _COMMENT.match(above.cells[0])
        has_units = is_units(row.cells, numeric)
        if not _filled(header) <= _filled(row) <= width or (has_units and all(header.cells)):
            continue
        body = [each for each in rows if each.line > row.line and each.cells != row.cells]
        if numeric and (_filled(row) > _filled(header) or is_set_apart):
            is_like_a_case = _recurs(row, body, numeric=())
            if is_like_a_case and is_named(header):
                break
            if is_like_a_case or is_named(header) or _filled(header) == _filled(row):
                warnings = [_title_assumed(header, row)]
            header = row
        elif above is header and not has_units and _follows_a_title(row, above, rows[rows.index(row) + 1 :], numeric):
            header, warnings = row, [_title_assumed(above, row)]
    return header, warnings


def _title_assumed(title: Record, header: Record) -> Notice:
    message = (
        f"Line {header.line} was taken for the column names, and line {title.line} for a title: "
        f"{listing(title.cells, 5)}. If those are the names, give `header_row={title.line}`."
    )
    return Notice(code="header_assumed", message=message)


def _follows_a_title(row: Record, above: Record, body: Sequence[Record], numeric: Sequence[int]) -> bool:
    """Whether a row of words is the header, and not a first case with some odd cells. It takes several signs."""
    names = [cell for cell in row.cells if cell]
    if not body or len(set(names)) < len(names) or any(map(is_number, names)):
        return False
    signs = len(numeric) + any(map(_TITLE_CELL.match, above.cells))
    for j, name in enumerate(row.cells):
        values = {_cell(each, j) for each in body}
        if name and (name in values or ("9" in _shape(name) and _shape(name) in map(_shape, values))):
            return False
        signs += bool(name) and j not in numeric and 5 * len(values) <= len(body)
    return signs >= (2 if numeric else 3)


def _at_line(rows: Sequence[Record], line: int) -> Record:
    for row in rows:
        if row.line == line:
            return row
    raise InvalidError(
        "no_header", f"No column names start on line {line}. Give `header_row` as an editor counts it, from 1."
    )


def _check_numbers_as_names(header: Record, body: Sequence[Record], numeric: Sequence[int]) -> list[Notice]:
    """Names may be years, but not fractions, and they differ."""
    has_words = any(cell for j, cell in enumerate(header.cells) if j not in numeric)
    has_fractions = not has_words and any("." in cell or "," in cell for cell in header.cells)
    names = list(filter(None, header.cells))
    has_repeats = len(set(names)) < len(names)
    return _doubt(header, refuse=has_fractions or has_repeats or _recurs(header, body, numeric))


def _recurs(row: Record, body: Sequence[Record], numeric: Sequence[int]) -> bool:
    """Whether one of a row's words comes again in its column."""
    words = [(j, cell) for j, cell in enumerate(row.cells) if cell and j not in numeric]
    return any(_cell(each, j) == word for j, word in words for each in body)


def _doubt(header: Record, *, refuse: bool, verdict: str = "looks like") -> list[Notice]:
    message = (
        f"Line {header.line} {verdict} data rather than column names: {listing(header.cells, 5)}. "
        f"Give `header_row=0` if the file has no header, or `header_row={header.line}` if these are the names."
    )
    if refuse:
        raise InvalidError("no_header", message, [Fault(line=header.line, message="Expected column names.")])
    return [Notice(code="header_assumed", message=message)]


def _spans(row: Record, used: Sequence[int]) -> bool:
    """Whether a row is as wide as the table, as most titles are not. Index columns may have no name."""
    return 2 * _filled(row) + any(_cell(row, j) for j in used[-1:]) > len(used)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def _is_name(cell: str, missing: set[str]) -> bool:
    return cell not in missing and not is_number(cell)


def _shape(cell: str) -> str:
    """A-9 for A-17 and A-305."""
    return re.sub(r"\d+", "9", cell)


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _cell(row: Record, position: int) -> str:
    return row.cells[position] if position < len(row.cells) else ""
