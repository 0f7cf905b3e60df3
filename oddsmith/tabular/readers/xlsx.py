"""Reading one sheet of an xlsx workbook. calamine gives the values; errors and percent formats are in the XML."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from oddsmith.errors import Fault, InvalidError, quote
from oddsmith.limits import Limits
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.raw import RawTable
from oddsmith.tabular.readers.header import no_table
from oddsmith.tabular.readers.sheets import Sheet, choose_sheet, read_sheet, shows_percent, unreadable
from oddsmith.tabular.readers.xlsx_size import check_workbook_size, column_number, pieces

_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, ParseError, CalamineError)
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
_CELL_START = rb"""<(?:\w+:)?c(?=[^<>]*\sr=["']([A-Z]+)(\d+))"""
_FORMULA = rb"<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)\s*"
_ERROR_CELL = re.compile(_CELL_START + rb"""[^<>]*\st=["']e["'][^<>]*>\s*(?:%s)?<(?:\w+:)?v>([^<]*)""" % _FORMULA)
_UNWORKED_CELL = re.compile(
    _CELL_START
    + rb"""(?![^<>]*\st=["']str)[^<>]*>\s*%s(?:<(?:\w+:)?v\s*(?:/>|></[^<>]*>)\s*)?</(?:\w+:)?c>""" % _FORMULA
)
_HAS_FORMULA = re.compile(rb"[<:]f[ >]")


def read_xlsx(file: BinaryIO, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        check_workbook_size(file, limits)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        shown = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
        visible = [each.name for each in book.sheets_metadata if (each.visible, each.typ) == shown]
        load = lru_cache(maxsize=1)(book.get_sheet_by_name)  # Each is a whole sheet in memory.
        name, warnings = choose_sheet(
            book.sheet_names, visible, lambda it: load(it).height * load(it).width, options.sheet
        )
        if (start := load(name).start) is None:
            raise no_table()
        with ZipFile(file) as archive:
            percent_cells, errors = _scan(archive, name, first_column=start[1] + 1)
        table = read_sheet(Sheet(name, _rows(load(name)), percent_cells, errors), "xlsx", options)
    except _DAMAGE as error:
        raise unreadable(error) from None
    table.warnings += warnings
    return table


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    rows, line = sheet.iter_rows(), 1
    while True:
        try:
            row = next(rows, None)
        except BaseException as error:  # A panic in Rust has no class that can be imported.
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            message = f"Row {line} of sheet {quote(sheet.name)} has a number too large for a date or a duration."
            raise InvalidError(
                "unreadable_cell", f"{message} Format it as a number, or clear it.", [Fault(line=line, message=message)]
            ) from None
        if row is None:
            return
        yield row
        line += 1


def _scan(archive: ZipFile, sheet: str, first_column: int) -> tuple[Counter[int], list[str]]:
    """A sheet's `percent_cells` and `errors`."""
    styles = b"|".join(b"%d" % index for index in _percent_styles(archive))
    percent_cell = re.compile(_CELL_START + rb"""[^<>]*\ss=["'](?:%s)["'][^<>]*(?<!/)>""" % styles)
    percent_cells, errors = Counter[bytes](), dict[bytes, bytes]()
    for part in _sheet_parts(archive, sheet):
        for piece in pieces(archive, part):
            if styles:
                percent_cells.update(letters for letters, _ in percent_cell.findall(piece))
            if b'"e"' in piece or b"'e'" in piece:
                errors |= {letters + row: text for letters, row, text in _ERROR_CELL.findall(piece)}
            if _HAS_FORMULA.search(piece):
                errors |= {letters + row: b"a formula" for letters, row in _UNWORKED_CELL.findall(piece)}
    return (
        Counter({column_number(letters) - first_column: count for letters, count in percent_cells.items()}),
        [(text + b" in " + place).decode(errors="replace") for place, text in errors.items()],
    )


def _sheet_parts(archive: ZipFile, sheet: str) -> list[str]:
    """The file within the archive that holds a sheet."""
    entries = [each for each in _elements(archive, "workbook.xml", "sheets/{*}sheet") if each.get("name") == sheet]
    links = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    targets = [
        each.get("Target", "")
        for each in _elements(archive, "workbook.xml.rels", "Relationship")
        if each.get("Id") in links
    ]
    return [
        name
        for name in archive.namelist()
        for it in targets
        if f"/{name}".lower().endswith("/" + it.lower().lstrip("/"))
    ]


def _percent_styles(archive: ZipFile) -> list[int]:
    formats = _elements(archive, "styles.xml", "numFmts/{*}numFmt")
    percent = _BUILT_IN_PERCENT_FORMATS | {
        it.get("numFmtId") for it in formats if shows_percent(it.get("formatCode", ""))
    }
    styles = _elements(archive, "styles.xml", "cellXfs/{*}xf")
    return [index for index, style in enumerate(styles) if style.get("numFmtId") in percent]


def _elements(archive: ZipFile, part: str, path: str) -> list[Element]:
    names = [name for name in archive.namelist() if name.lower().rpartition("/")[2] == part]
    return [element for name in names for element in fromstring(archive.read(name)).iterfind("{*}" + path)]
