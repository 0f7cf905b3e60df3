"""Reading bytes as an upload would, and writing rows as other programs do."""

import csv
import io
import json
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlwt

from oddsmith.errors import OddsmithError
from oddsmith.limits import Limits
from oddsmith.tabular.ingest import ingest
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Profile
from oddsmith.tabular.table import Table


class Read(NamedTuple):
    profile: Profile
    table: Table

    @property
    def values(self):
        rows = self.table.records()
        return {name: [row[name] for row in rows] for name in self.table.columns}

    @property
    def types(self):
        return {column.name: column.type for column in self.profile.columns}

    @property
    def left_out(self):
        return {each.line: each.reason for each in self.profile.reading.left_out}

    @property
    def warnings(self):
        return {warning.code: warning.message for warning in self.profile.warnings}


def read(content, limits=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        source, stored = Path(folder, "upload"), Path(folder, "table")
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        profile = ingest(source, stored, ReadOptions(**options), Limits(**limits or {}))
        return Read(profile, Table.open(stored, profile.columns))


def refusal(content, limits=None, **options):
    with pytest.raises(OddsmithError) as raised:
        read(content, limits, **options)
    return raised.value


def read_column(cells, name="x", delimiter=",", **options):
    """Beside a column of letters, so that the delimiter is plain."""
    return read(as_csv([[name, "y"], *([cell, "a"] for cell in cells)], delimiter=delimiter), **options)


def as_written(table, name):
    """Each cell as a model gets it: a number, text to judge, or None."""
    column = table.written(name)
    assert np.isnan(column.numbers[column.codes >= 0]).all()
    cells = zip(column.numbers, column.codes, strict=True)
    return [column.texts[code] if code >= 0 else None if np.isnan(number) else number for number, code in cells]


def as_labels(labels):
    return [None if code < 0 else labels.levels[code] for code in labels.codes]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_workbook(rows=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    return saved(book.save)


def as_old_workbook(rows, formats=None):
    """`formats` has the number formats of some columns, by position. An error is given by its name."""
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    styles = {position: xlwt.easyxf(num_format_str=text) for position, text in (formats or {}).items()}
    for line, row in enumerate(rows):
        for position, cell in enumerate(row):
            if cell == "#DIV/0!":
                sheet.row(line).set_cell_error(position, cell)
            else:
                sheet.write(line, position, cell, styles.get(position, xlwt.Style.default_style))
    return saved(book.save)


def as_statistical(write, rows, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        write(pl.DataFrame(rows[1:], schema=rows[0], orient="row", infer_schema_length=None), path, **options)
        return path.read_bytes()


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_json(rows, **style):
    return json.dumps(as_objects(rows), **style)


def as_json_lines(rows):
    return "\n".join(map(json.dumps, as_objects(rows)))


def as_parquet(rows):
    return saved(pl.DataFrame(rows[1:], schema=rows[0], orient="row", infer_schema_length=None).write_parquet)


def saved(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()
