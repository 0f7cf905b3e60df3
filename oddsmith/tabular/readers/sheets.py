"""What the two kinds of workbook share: choosing a sheet, and reading its rows as a table."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import polars as pl

from oddsmith.errors import InvalidError, Notice, UnreadableError, listing, quote
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import Format, ReadOptions
from oddsmith.tabular.profile import Reading
from oddsmith.tabular.raw import BATCH_CELLS, Declared, RawTable
from oddsmith.tabular.readers.header import HEAD_ROWS, find_header, no_table
from oddsmith.tabular.readers.records import Record


@dataclass(frozen=True)
class Sheet:
    """`rows` are equally wide, and start with the sheet's first.

    `percent_cells` counts, by position in a row, the numbers shown as percentages. `errors` describes each cell that
    has an error in place of a value, such as `#DIV/0! in C7`; in `rows` it is empty."""

    name: str
    rows: Iterator[Sequence[object]]
    percent_cells: Mapping[int, int] = field(default_factory=dict)
    errors: Sequence[str] = ()


def choose_sheet(
    names: Sequence[str], visible: Collection[str], size_of: Callable[[str], int], wanted: str | None
) -> tuple[str, list[Notice]]:
    """The one `wanted`, or else the largest, since a cover or a page of notes often comes first."""
    if wanted is not None:
        by_key = {str(position): name for position, name in enumerate(names, 1)} | {name: name for name in names}
        if wanted not in by_key:
            raise InvalidError("unknown_sheet", f"There is no sheet {quote(wanted)}. Choose from {listing(names)}.")
        return by_key[wanted], []
    if not visible:
        raise no_table()
    largest = max(visible, key=size_of)
    others = [name for name in visible if name != largest]
    message = f"The largest sheet, {quote(largest)}, was read. To read {listing(others)} instead, give `sheet`."
    return largest, [Notice(code="sheet_assumed", message=message)] if others else []


def read_sheet(sheet: Sheet, format_: Format, options: ReadOptions) -> RawTable:
    numbered = enumerate(sheet.rows, 1)
    from_first_filled = chain(islice((it for it in numbered if any(cell != "" for cell in it[1])), 1), numbered)
    first = list(islice(from_first_filled, HEAD_ROWS + (options.header_row or 0)))
    head = [Record(line, Cells.from_values(row).spelled().fill_null("").to_list()) for line, row in first]
    left_out = LeftOutLines()
    header = find_header(head, options, left_out, ", ")
    names = header.record.cells or [""] * len(head[0].cells)

    rows = (row for line, row in chain(first, numbered) if line > header.last_line)
    parts: list[list[Cells]] = [[] for _ in names]
    while batch := list(islice(rows, max(1, BATCH_CELLS // len(names)))):
        for part, values in zip(parts, zip(*batch, strict=True), strict=True):
            part.append(Cells.from_values(values))
    columns = [Cells.join(part) for part in parts]
    return RawTable(
        names,
        columns,
        pl.int_range(columns[0].rows, eager=True) + max(header.last_line + 1, head[0].line),
        Reading(format=format_, header_row=header.record.line, sheet=sheet.name),
        [*header.warnings, *_error_warnings(sheet.errors), *_format_warnings(names, columns, sheet.percent_cells)],
        [Declared(is_fraction=_is_fraction(cells, sheet.percent_cells.get(j, 0))) for j, cells in enumerate(columns)],
        left_out,
        header.is_doubtful,
    )


def shows_percent(number_format: str) -> bool:
    """A % that is quoted or escaped is only a suffix, and does not scale the number."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)


def unreadable(error: BaseException) -> UnreadableError:
    return UnreadableError(
        "unreadable_file", f"The workbook cannot be read: {quote(str(error), 120)}. Save it again, as xlsx or CSV."
    )


def _is_fraction(cells: Cells, percent_cells: int) -> bool:
    return cells.numbers is not None and 2 * percent_cells > cells.numbers.count()


def _format_warnings(names: Sequence[str], columns: Sequence[Cells], percent_cells: Mapping[int, int]) -> list[Notice]:
    """Typed as 15% among plain numbers such as 12, a cell looks in scale, and holds 0.15."""
    mixed = [
        name
        for position, (name, cells) in enumerate(zip(names, columns, strict=True))
        if cells.numbers is not None
        and 0 < percent_cells.get(position, 0) < cells.numbers.count()
        and (cells.numbers.abs() > 1).any()
    ]
    message = (
        f"In {listing(mixed)}, only some cells are formatted as percentages. Each of those holds a fraction: 15% is "
        "0.15. If the others mean per cent, give the whole column one format."
    )
    return [Notice(code="mixed_formats", message=message)] if mixed else []


def _error_warnings(errors: Sequence[str]) -> list[Notice]:
    message = (
        f"{len(errors)} of the sheet's cells hold an error, or a formula never worked out, and were read as missing: "
        f"{listing(errors)}. Mend them and save the workbook again, if they should have values."
    )
    return [Notice(code="error_cells", message=message)] if errors else []
