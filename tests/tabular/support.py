"""Reading bytes as an upload would, and writing rows as other programs do."""

import csv
import io
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import openpyxl
import polars as pl
import pytest

from app.errors import OddsmithError
from app.limits import Limits
from app.tabular.ingest import ingest
from app.tabular.options import ReadOptions
from app.tabular.profile import Profile
from app.tabular.table import Table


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
