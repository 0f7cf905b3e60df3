"""Reading one sheet of a workbook in Excel's older format."""

import io
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import xlrd

from oddsmith.errors import OddsmithError, UnsupportedError
from oddsmith.limits import Limits
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.raw import CELL_BYTES, RawTable, check_unpacked, check_width
from oddsmith.tabular.readers.sheets import Sheet, choose_sheet, read_sheet, shows_percent, unreadable

_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)  # As in [h]:mm, the format of a duration.
_UNFILLED = (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)


def read_xls(path: Path, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        book = xlrd.open_workbook(
            file_contents=path.read_bytes(),
            formatting_info=True,
            ragged_rows=True,
            encoding_override=options.encoding,
            logfile=io.StringIO(),
        )
    except (OddsmithError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, xlrd raises whatever it runs into.
        if isinstance(error, xlrd.XLRDError) and ("encrypted" in str(error) or "OLE2" in str(error)):
            raise UnsupportedError(
                "unsupported_format",
                "The file has a password, or is not a workbook. Save it as xlsx or CSV, without one.",
            ) from None
        raise unreadable(error) from None

    filled = {sheet.name: _count_filled(sheet) for sheet in book.sheets()}
    visible = [sheet.name for sheet in book.sheets() if not sheet.visibility]
    name, warnings = choose_sheet(book.sheet_names(), visible, filled.__getitem__, options.sheet)
    table = read_sheet(_values(book, book.sheet_by_name(name), limits), "xls", options)
    table.warnings += warnings
    return table


def _count_filled(sheet: xlrd.sheet.Sheet) -> int:
    return sum(kind not in _UNFILLED for row in range(sheet.nrows) for kind in sheet.row_types(row))


def _values(book: xlrd.Book, sheet: xlrd.sheet.Sheet, limits: Limits) -> Sheet:
    percent_formats = {key for key, it in book.format_map.items() if shows_percent(it.format_str or "")}
    percent_styles = {index for index, style in enumerate(book.xf_list) if style.format_key in percent_formats}
    elapsed_formats = {key for key, it in book.format_map.items() if _ELAPSED.search(it.format_str or "")}
    elapsed_styles = {index for index, style in enumerate(book.xf_list) if style.format_key in elapsed_formats}
    rows, errors, percent_cells, size = [], [], Counter[int](), 0
    for line, cells in enumerate(sheet.get_rows()):
        for position, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                errors.append(
                    f"{xlrd.error_text_from_code.get(cell.value, 'an error')} in {xlrd.cellname(line, position)}"
                )
            elif cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in percent_styles:
                percent_cells[position] += 1
        row = [_value(cell, book.datemode, is_duration=cell.xf_index in elapsed_styles) for cell in cells]
        while row and row[-1] == "":  # Formatting often runs far past the table.
            row.pop()
        size += sum(len(value) for value in row if isinstance(value, str))
        rows.append(row)
    width = max(map(len, rows), default=0)
    check_width(width, limits)
    check_unpacked(size + CELL_BYTES * width * len(rows), limits)
    return Sheet(sheet.name, (row + [""] * (width - len(row)) for row in rows), percent_cells, errors)


def _value(cell: xlrd.sheet.Cell, date_mode: int, *, is_duration: bool) -> object:
    if cell.ctype == xlrd.XL_CELL_DATE and not is_duration:
        with suppress(OverflowError, ValueError):
            moment = xlrd.xldate_as_datetime(cell.value, date_mode)
            return moment.time() if 0 <= cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value
