"""Telling the lines that close a table, such as a total or a count of rows, from its last cases."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsmith.errors import Notice, quote
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.inference.numerals import Numerals
from oddsmith.tabular.inference.summary import place
from oddsmith.tabular.raw import RawTable
from oddsmith.tabular.spelling import is_number, read_numeral

_LABEL = re.compile(
    r"(?:grand |sub-?|overall )?(?:total[es]?|totaal|totalt|sum|summe|summa|suma|somme|gesamt(?:summe)?|insgesamt"
    r"|razem|celkem|итого|всего|合计|总计|合計|(?P<mean>average|avg|mean|mittelwert|moyenne))\b",
    re.IGNORECASE,
)
_WHOLE_LABEL = re.compile(rf"{_LABEL.pattern}(?: ?\(.*\))?[ .:]*", re.IGNORECASE)
_ROWS = r"(?:rows?|records?|row\(s\)|record\(s\))"
_FOOTER = re.compile(
    rf"[(\[]\d[\d,. ]* {_ROWS}[\w ]*[)\]]|\d[\d,.]* {_ROWS} (?:affected|selected|returned|fetched|exported|in set)\b.*"
    rf"|(?:total |number of )?(?:{_ROWS}|(?:row|record) count) ?[:=,;\t|] ?\d[\d,.]*|total:? \d[\d,.]* {_ROWS}"
    r"|(?:completion time|source|notes?): .+|(?:generated|printed|exported) (?:on|at|by)\b.+"
    r"|\W*end of (?:report|file|data)\W*",
    re.IGNORECASE,
)
_BARE_COUNT = re.compile(rf"\d[\d,.]* {_ROWS}\.?", re.IGNORECASE)
# It has a word, and no mark that may part the cells of a row from another file.
_HEADING = re.compile(r"(?=.*\b[^\W\d_]{3,}\b)[^\t;|]{1,200}")
_MOST_CLOSING_ROWS = 8
# With fewer rows, a number may be the sum of the others, or the largest, by chance.
_ENOUGH_ROWS = 10


def is_footer(text: str, width: int) -> bool:
    """Whether a line that is not a whole row says something about the table, as `(1000 rows affected)` does."""
    return bool(_FOOTER.fullmatch(text) or (width > 1 and _BARE_COUNT.fullmatch(text)))


def is_total_label(text: str) -> bool:
    return bool(_LABEL.match(text))


def is_heading(cells: Sequence[str], width: int) -> bool:
    """Whether a line that follows an empty one is only some words, as over a further block of rows."""
    return width > 2 and bool(_HEADING.fullmatch(cells[0])) and not "".join(cells[1:]).strip()


def without_headings(table: RawTable) -> RawTable:
    """Leaves out the headings that a spreadsheet has padded to the table's width."""
    if table.lines is None or (first := table.columns[0].text) is None:
        return table
    is_alone = (table.lines.diff() > 1).fill_null(False) & first.is_not_null()
    for cells in table.columns[1:]:
        if not is_alone.any():
            return table
        is_alone &= ~cells.filled()
    is_alone &= first.is_unique()
    rows = [row for row in is_alone.arg_true() if row < table.rows - 1 and is_heading([first[row]], len(table.names))]
    for row in rows:
        table.leave_out(row, "heading")
    return table.filter(~pl.int_range(table.rows, eager=True).is_in(rows)) if rows else table


def without_closing_rows(table: RawTable) -> RawTable:
    """Leaves out closing totals and footers. A row that only might be a total is kept, with a warning."""
    last = range(max(1, table.rows - _MOST_CLOSING_ROWS), table.rows)
    cells = {row: table.row_text(row) for row in last}
    end = table.rows
    while (row := end - 1) in last and (
        _is_footer_row(cells[row], table) or any(map(is_total_label, cells[row])) or _is_remark(cells[row], table, row)
    ):
        end -= 1

    # Totals are judged against the rows before them all. Going up stops at the first real case.
    kept, doubts = table.rows, list[Notice]()
    for row in reversed(range(max(end - 1, last.start), table.rows)):
        if _is_footer_row(cells[row], table):
            table.leave_out(row, "footer")
        elif _is_total(cells[row], table.columns, min(row, end)):
            table.leave_out(row, "total")
        else:
            doubts += _possible_total(table, row, cells[row])
            if _is_remark(cells[row], table, row):
                continue
            break
        for remark in range(row + 1, kept):
            table.leave_out(remark, "footer")
        kept, doubts = row, []
    table.warnings += doubts
    return table if kept == table.rows else table.filter(pl.int_range(table.rows, eager=True) < kept)


def _is_footer_row(cells: Sequence[str], table: RawTable) -> bool:
    is_alone = not any(cells[1:]) and (len(cells) > 1 or cells[0].startswith("(") or cells[0][:1].isdigit())
    return table.lines is not None and is_alone and is_footer(cells[0], len(cells))


def _is_remark(cells: Sequence[str], table: RawTable, row: int) -> bool:
    """Whether a row has only one cell, of words new to its column. Below a total or a footer, that is no case."""
    filled = [(cell, column) for cell, column in zip(cells, table.columns, strict=True) if cell]
    if len(filled) != 1 or len(cells) == 1:
        return False
    ((cell, column),) = filled
    return not is_number(cell) and not _has(column.head(row), cell)


def _is_total(row: Sequence[str], columns: Sequence[Cells], before: int) -> bool:
    """Whether a row sums up the others. A label is not enough, since a firm may be called Total.

    A row that has any ordinary level is a case."""
    labels = {j: found for j, cell in enumerate(row) if (found := _LABEL.match(cell))}
    numbers = {j: cell for j, cell in enumerate(row) if is_number(cell)}
    words = {j: cell for j, cell in enumerate(row) if cell.strip("-–—") and j not in numbers}
    if (words and not labels) or any(_has(columns[j].head(before), word) for j, word in words.items()):
        return False
    if not labels:
        is_plain = before >= _ENOUGH_ROWS and len(row) > 1 and bool(numbers)
        return is_plain and all(_Figure(cell, columns[j].head(before)).is_sum() for j, cell in numbers.items())

    figures = [_Figure(cell, columns[j].head(before)) for j, cell in numbers.items()]
    if any(label["mean"] for label in labels.values()) and figures and all(each.is_mean() for each in figures):
        return True
    if any(each.is_sum() for each in figures):
        return True
    if before < _ENOUGH_ROWS // 2 or len(words) > len(labels):
        return False
    # The figures of a total go stale when rows are edited or filtered, so its shape counts too.
    is_misplaced = any(_rules_out_names(columns[j].head(before)) for j in labels)
    if not is_misplaced and not all(_WHOLE_LABEL.fullmatch(row[j]) for j in labels):
        return False
    if figures and all(each.is_outsize() for each in figures):
        return True
    lacks_what_all_have = any(not cell and columns[j].head(before).filled().all() for j, cell in enumerate(row))
    return lacks_what_all_have and (not figures or is_misplaced)


class _Figure:
    """A number in a closing row, beside the numbers above it."""

    def __init__(self, cell: str, above: Cells) -> None:
        text = None if above.text is None else above.text.str.strip_chars()
        numerals = Numerals.of(Cells(above.rows, above.numbers, text, above.mark))
        mark, numeral = numerals.evident_mark or ".", read_numeral(cell)
        self._value = next(it for it in (numeral.under(mark), numeral.with_point, numeral.with_comma) if it is not None)
        self._above = numerals.numbers(mark).drop_nulls().to_numpy()
        self._rounding = 0.5 * 10.0 ** -len(re.sub(r"\D", "", cell.partition(mark)[2]))

    def is_sum(self) -> bool:
        is_close = bool(np.isclose(self._above.sum(), self._value, rtol=1e-4, atol=self._rounding))
        return is_close and len(self._above) > 1 and not self._above.min() <= self._value <= self._above.max()

    def is_mean(self) -> bool:
        return len(self._above) > 1 and bool(np.isclose(self._above.mean(), self._value, atol=self._rounding))

    def is_outsize(self) -> bool:
        return bool(abs(self._value) > 2 * np.abs(self._above).max(initial=0))


def _has(column: Cells, word: str) -> bool:
    return column.text is not None and bool((column.text.str.strip_chars() == word).any())


def _rules_out_names(column: Cells) -> bool:
    """Whether a column holds only numbers, or a few levels that each come many times."""
    if column.text is None:
        return column.numbers is not None
    counts = column.text.drop_nulls().unique_counts()
    return len(counts) <= 5 and bool((counts >= 5).all())


def _possible_total(table: RawTable, row: int, cells: Sequence[str]) -> list[Notice]:
    for cell, column in zip(cells, table.columns, strict=True):
        if _WHOLE_LABEL.fullmatch(cell) and not _has(column.head(row), cell):
            where = place(row, None if table.lines is None else table.lines.to_numpy())
            message = (
                f"A closing row is labelled {quote(cell)} {where}, but was read as a case. "
                "If it sums up the others, remove it."
            )
            return [Notice(code="total_row", message=message)]
    return []
