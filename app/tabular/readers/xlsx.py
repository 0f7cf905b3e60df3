"""Reading one sheet of an xlsx workbook."""

from itertools import islice
from typing import TYPE_CHECKING, BinaryIO
from zipfile import BadZipFile
from zlib import error as DeflateError  # noqa: N812

import polars as pl

from app.errors import InvalidError, Notice, UnreadableError, listing, quote
from app.limits import Limits
from app.tabular.options import ReadOptions
from app.tabular.profile import Reading
from app.tabular.raw import Cells, RawTable
from app.tabular.readers.header import HEAD_ROWS, find_header, no_table
from app.tabular.readers.records import Record
from app.tabular.readers.xlsx_size import check_workbook_size

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_BATCH_CELLS = 200_000


def read_workbook(file: BinaryIO, options: ReadOptions, limits: Limits) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        check_workbook_size(file, limits)
        file.seek(0)
        sheet, warnings = _choose_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
        table = _read_sheet(sheet, options)
    except (BadZipFile, DeflateError, EOFError, RuntimeError, ValueError, OSError, CalamineError) as error:
        raise UnreadableError(
            "unreadable_file", f"The workbook cannot be read: {quote(str(error), 120)}. Save it again, as xlsx or CSV."
        ) from None
    table.warnings += warnings
    return table


def _choose_sheet(book: "CalamineWorkbook", wanted: str | None) -> tuple["CalamineSheet", list[Notice]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.sheet_names
    if wanted is not None:
        by_key = {str(position): name for position, name in enumerate(names, 1)} | {name: name for name in names}
        if wanted not in by_key:
            raise InvalidError("unknown_sheet", f"There is no sheet {quote(wanted)}. Choose from {listing(names)}.")
        return book.get_sheet_by_name(by_key[wanted]), []

    shown = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
    visible = [sheet.name for sheet in book.sheets_metadata if (sheet.visible, sheet.typ) == shown]
    # The largest sheet, since a cover or a page of notes often comes first.
    sheet = max(map(book.get_sheet_by_name, visible), key=lambda sheet: sheet.height * sheet.width, default=None)
    if sheet is None:
        raise no_table()
    others = [name for name in visible if name != sheet.name]
    message = f"The largest sheet, {quote(sheet.name)}, was read. To read {listing(others)} instead, give `sheet`."
    return sheet, [Notice(code="sheet_assumed", message=message)] if others else []


def _read_sheet(sheet: "CalamineSheet", options: ReadOptions) -> RawTable:
    if sheet.start is None:
        raise no_table()
    top = sheet.start[0]
    first_rows = list(islice(sheet.iter_rows(), top, top + HEAD_ROWS + (options.header_row or 0)))
    head = [
        Record(line, Cells.from_values(row).spelled().fill_null("").to_list())
        for line, row in enumerate(first_rows, top + 1)
    ]
    header, warnings = find_header(head, options)
    names = header.cells or [""] * len(first_rows[0])

    rows = islice(sheet.iter_rows(), header.line, None)
    parts: list[list[Cells]] = [[] for _ in names]
    while batch := list(islice(rows, _BATCH_CELLS // len(names))):
        for part, values in zip(parts, zip(*batch, strict=True), strict=True):
            part.append(Cells.from_values(values))
    columns = [Cells.join(part) for part in parts]
    lines = pl.int_range(columns[0].rows, eager=True) + header.line + 1
    return RawTable(names, columns, lines, Reading(format="xlsx", header_row=header.line, sheet=sheet.name), warnings)
