"""Workbooks, Parquet and JSON, and the size of what they unpack to."""

import gzip
import io
import json
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import polars as pl
import pyreadstat
import pytest

from oddsmith.errors import TooLargeError, UnsupportedError
from tests.tabular.support import (
    as_csv,
    as_json,
    as_json_lines,
    as_old_workbook,
    as_parquet,
    as_statistical,
    as_workbook,
    read,
    refusal,
    saved,
    zipped,
)

WRITERS = [as_csv, as_workbook, as_parquet, as_json, as_json_lines, as_old_workbook]
ROWS = [["x", "y"], [1.5, "a"], [2.5, "b"]]
MEGABYTE = {"max_upload_bytes": 10**6}


def workbook_with(parts):
    with zipfile.ZipFile(io.BytesIO(as_workbook(ROWS))) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist()} | parts)


def workbook_with_a_far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ900000"] = "x"
    return saved(book.save)


def parquet_of(series):
    return saved(series.alias("x").to_frame().write_parquet)


@pytest.mark.parametrize("write", WRITERS)
def test_codes_and_booleans_keep_their_spelling(write):
    rows = [["code", "long", "flag"], ["007", str(2**60), True], ["010", str(2**60 + 1), False]]
    found = read(write(rows)).values
    assert (found["code"], found["long"]) == (["007", "010"], [str(2**60), str(2**60 + 1)])
    assert [flag.lower() for flag in found["flag"]] == ["true", "false"]


@pytest.mark.parametrize("write", [as_workbook, as_parquet])
def test_a_typed_date(write):
    found = read(write([["day", "x"], [date(2024, 1, 31), 1]]))
    assert (found.types["day"], found.values["day"]) == ("date", ["2024-01-31"])


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (pl.Series([0.1, float("nan"), 2], dtype=pl.Float32), [0.1, 2]),
        (pl.Series([Decimal("1.50")]), [1.5]),
        (pl.Series([2**60 + 1]), [str(2**60 + 1)]),
        (pl.Series(["a", "b"], dtype=pl.Categorical), ["a", "b"]),
    ],
)
def test_parquets_types(series, expected):
    assert read(parquet_of(series)).values["x"] == expected


def test_the_largest_sheet_is_read_unless_one_is_named():
    book = as_workbook(Notes=[["z"], [7]], Cases=ROWS)
    assert "'Notes'" in read(book).warnings["sheet_assumed"]
    assert list(read(book).values) == ["x", "y"]
    assert read(book, sheet="Notes").values == read(book, sheet="1").values == {"z": [7]}
    assert "'Cases'" in refusal(book, sheet="Other").detail


@pytest.mark.parametrize("write", [as_workbook, as_json])
def test_text_with_thousands_points_among_numbers_draws_a_warning(write):
    content = write([["x", "y"], [800, "a"], ["1.200", "b"], ["25.000", "a"]])
    assert "'x'" in read(content).warnings["decimal_assumed"]
    assert read(content, decimal=",").values["x"] == [800, 1200, 25000]


def test_a_stray_in_a_workbook_is_named_by_its_row():
    assert "on line 6" in read(as_workbook([[], [], *ROWS, ["12O4", "a"]])).warnings["stray_values"]


@pytest.mark.parametrize("write", [as_json, as_json_lines])
def test_pythons_nan_is_a_missing_value(write):
    rows = [["x", "y"], [float("nan"), 'a "NaN" \\'], [1, "NaN b"]]
    assert read(write(rows)).values == {"x": [None, 1], "y": ['a "NaN" \\', "NaN b"]}


def test_objects_need_not_have_the_same_keys():
    assert read('{"x": 1}\n\n{"y": "a", "x": 2}').values == {"x": [1, 2], "y": [None, "a"]}


@pytest.mark.parametrize(
    ("content", "code", "named"),
    [
        ('{"x": 1}\n{"x": 2}\n{"x": }', "invalid_json", "line 3"),
        ('[{"x": 1}, {"x": [2]}]', "nested_values", "Row 1"),
        ('[{"x": 1, "x": 2}]', "repeated_column", "'x'"),
        ('{"x": {"0": 1}}', "not_a_table", "orient='records'"),
        (gzip.compress(b"x,y\n1,a\n")[:-5], "unreadable_file", "gzip"),
        (zipped({"march.csv": "x", "b/april.csv": "x"}), "several_tables", "'march.csv', 'b/april.csv'"),
        ('// cases\n[{"x": 1}]', "invalid_json", "line 1"),
        (zipped({}), "no_rows", "zip"),
        (as_old_workbook(ROWS)[:600], "unreadable_file", "workbook"),
        (as_statistical(pyreadstat.write_dta, ROWS)[:-150], "unreadable_file", "Stata"),
        (as_statistical(pyreadstat.write_sav, ROWS)[:-10], "unreadable_file", "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60" + bytes(500), "unreadable_file", "SAS"),
        ("@relation r\n@attribute x {a}\n@data\na\n50%\n", "ragged_line", "Line 5"),
        ("@relation r\n@data\n", "unreadable_file", "ARFF"),
        (as_parquet(ROWS)[:-20], "unreadable_file", "Parquet"),
        (as_workbook(ROWS)[:-200], "unreadable_file", "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_faulty_file_is_refused_with_the_cause(content, code, named):
    error = refusal(content)
    assert error.code == code
    assert named in error.detail


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(gzip.compress(b"x,y")),
        zipped({"[Content_Types].xml": "", "word/a.xml": ""}),
        b"%PDF-1.7",
        b"<html>",
    ],
    ids=["gzip twice", "document", "pdf", "web"],
)
def test_another_kind_of_file_is_unsupported(content):
    assert isinstance(refusal(content), UnsupportedError)


@pytest.mark.parametrize("write", WRITERS)
def test_the_limit_on_columns(write):
    assert len(read(write(ROWS), {"max_columns": 2}).values) == 2
    assert refusal(write(ROWS), {"max_columns": 1}).code == "too_many_columns"


@pytest.mark.parametrize("form", ["[{}]", '{{"x": 1}}\n{}'])
def test_the_limit_on_depth_ignores_brackets_in_text(form):
    assert read(form.format(json.dumps({"x": '\\"' + "[" * 50}))).profile.rows
    assert refusal(form.format('{"x":' * 50 + "1" + "}" * 50)).code == "json_too_deep"


SWELLING = {
    "gzip": lambda: gzip.compress(b"x\n" * 10**6),
    "zip": lambda: zipped({"a.csv": "x\n" * 10**6}),
    "sparse ARFF": lambda: (
        "@relation r\n" + "".join(f"@attribute x{j} real\n" for j in range(200)) + "@data\n" + "{0 1}\n" * 1000
    ),
    "a long sheet": lambda: workbook_with({"xl/worksheets/sheet1.xml": " " * 10**7}),
    "a far cell": workbook_with_a_far_cell,
    "one shared text in every cell": lambda: workbook_with(
        {
            "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>",
            "xl/worksheets/sheet1.xml": '<c t="s"><v>0</v></c>' * 100,
        }
    ),
    "a constant column": lambda: parquet_of(pl.repeat(1, 10**6, eager=True)),
    "one text in every row": lambda: parquet_of(pl.repeat("a" * 10_000, 1000, eager=True)),
    "one level in every row": lambda: parquet_of(pl.Series(["a" * 10_000] * 1000, dtype=pl.Categorical)),
    "a key of its own in every row": lambda: json.dumps([{f"x{index}": 1} for index in range(1000)]),
}


@pytest.mark.parametrize("kind", SWELLING)
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(kind):
    content = SWELLING[kind]()
    assert len(content) < 50_000
    error = refusal(content, MEGABYTE)
    assert (type(error), error.code) == (TooLargeError, "unpacks_too_large")
