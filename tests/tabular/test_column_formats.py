"""What a format says of a column beyond its values: types, number formats, labels and missing codes."""

import io
import json
from datetime import UTC, date, datetime
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_ipc_stream, write_parquet

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.tabular.ingest import ingest
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import DeclaredMissing
from oddsmith.tabular.readers.bodies import read_arrow_body
from oddsmith.tabular.table import Table as StoredTable
from tests.tabular.support import as_old_workbook, as_statistical, as_workbook, read, refusal, saved

KEY = UUID("12345678-1234-5678-1234-567812345678")
EVENING = Array.from_arrow(pl.Series([datetime(2024, 1, 31, 20, tzinfo=UTC)]))
UNUSUAL = {
    "uuid": (Array([KEY.bytes], DataType.binary(16)), "identifier", str(KEY)),
    "bytes": (Array([b"\xff\x00"], DataType.binary()), "identifier", "ff00"),
    "text as bytes": (Array([b"good"], DataType.binary()), "categorical", "good"),
    "decimal256": (Array([1.5], DataType.float64()).cast(DataType.decimal256(50, 2)), "numeric", 1.5),
    "offset": (EVENING.cast(DataType.timestamp("us", tz="+05:30")), "date", "2024-02-01T01:30:00+05:30"),
    "list": (Array.from_arrow(pl.Series([[1, 2]])), "identifier", "[1,2]"),
}


def written(write, column):
    file = io.BytesIO()
    write(Table.from_pydict({"x": Array([2.5], DataType.float64()), "other": column}), file)
    return file.getvalue()


def formatted_workbook(rows, formats):
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(rows)))
    for row in book.active.iter_rows():
        for position, text in formats.items():
            row[position].number_format = text
    return saved(book.save)


@pytest.mark.parametrize("kind", UNUSUAL)
def test_an_unusual_column_fails_neither_an_upload_nor_a_request(kind):
    column, expected_type, value = UNUSUAL[kind]
    found = read(written(write_parquet, column))
    assert (found.types["other"], found.values) == (expected_type, {"x": [2.5], "other": [value]})
    assert read_arrow_body(written(write_ipc_stream, column), ["x"], Limits()).records() == [{"x": 2.5}]


def test_a_request_may_use_a_wide_decimal_but_not_a_list():
    decimals, lists = (written(write_ipc_stream, UNUSUAL[kind][0]) for kind in ("decimal256", "list"))
    assert read_arrow_body(decimals, ["other"], Limits()).records() == [{"other": 1.5}]
    with pytest.raises(InvalidError, match="'other' holds lists"):
        read_arrow_body(lists, ["other"], Limits())


def test_a_json_column_of_objects_is_an_identifier():
    found = read('[{"x": 1, "tags": {"a": 1}}, {"x": 2, "tags": []}]')
    assert (found.types["tags"], found.values["tags"]) == ("identifier", ['{"a":1}', "[]"])


@pytest.mark.parametrize("write", [formatted_workbook, as_old_workbook])
def test_a_sheet_says_which_numbers_are_percentages(write):
    rows = [[None, "a", "b", "c", "d", "e"], [None, 0.12, 0.12, 12, 0.12, date(2024, 1, 31)]]
    found = read(write(rows, {1: "0.00%", 2: "0.0%;[Red]-0.0%", 3: '0"%"', 5: "yyyy-mm-dd"}))
    assert [column.percent for column in found.profile.columns] == ["fraction", "fraction", None, None, None]
    assert found.table.records() == [{"a": 0.12, "b": 0.12, "c": 12, "d": 0.12, "e": "2024-01-31"}]


def test_a_percentage_typed_as_text_among_fractions_is_a_fraction():
    rows = [["y", "share"], *(["a", step / 1000] for step in range(100, 199)), ["b", "15.7%"]]
    found = read(as_old_workbook(rows, {1: "0%"}))
    assert found.values["share"][-2:] == [0.198, 0.157]
    assert (found.profile.columns[1].percent, found.warnings) == ("fraction", {})


@pytest.mark.parametrize(("others", "warns"), [((12, 14), True), ((0.12, 0.14), False)])
def test_one_cell_formatted_as_a_percentage_warns_where_it_is_out_of_scale(others, warns):
    book = openpyxl.Workbook()
    for row in (["y", "share"], ["a", others[0]], ["b", 0.15], ["a", others[1]]):
        book.active.append(row)
    book.active["B3"].number_format = "0%"
    assert ("mixed_formats" in read(saved(book.save)).warnings) == warns


@pytest.mark.parametrize("write", [as_workbook, as_old_workbook])
def test_an_error_cell_is_missing_with_a_warning(write):
    found = read(write([["y", "x"], ["a", 1.5], ["b", "#DIV/0!"]]))
    assert found.values["x"] == [1.5, None]
    assert "#DIV/0! in B3" in found.warnings["error_cells"]


def test_only_the_chosen_sheet_is_searched_for_errors():
    book = as_workbook(Notes=[["#REF!"]], Cases=[["y", "x"], ["a", 1], ["b", "=1+1"]])
    assert ": 'a formula in B3'." in read(book).warnings["error_cells"]


@pytest.mark.parametrize("days", [1e10, -1e12])
def test_a_huge_duration_is_refused_by_its_row(days):
    error = refusal(formatted_workbook([["x"], [1], [days]], {0: "[h]:mm:ss"}))
    assert (error.code, error.faults[0].line) == ("unreadable_cell", 3)


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_are_levels_unless_they_only_mark_a_few_quantities(write):
    rows = [["home", "age", "opened"], *([age % 3, age, date(2024, 1, 31)] for age in (*range(21, 40), 21, 99))]
    labels = {"home": {0: "rents", 1: "owns"}, "age": {99: "refused"}}
    found = read(as_statistical(write, rows, variable_value_labels=labels))
    assert found.types == {"home": "categorical", "age": "numeric", "opened": "date"}
    assert found.values["home"][:3] == ["rents", "owns", "2"]
    assert "99 = refused" in found.warnings["labels_ignored"]


def test_a_files_own_missing_codes_are_missing_in_their_column():
    rows = [["income", "change", "town"], [-9.0, -9.0, "x"], [995.0, 1.5, "Oslo"], [2.5, 2.0, "Oslo"]]
    missing = {"income": [-9, {"lo": 990, "hi": 999}], "town": ["x"]}
    found = read(as_statistical(pyreadstat.write_sav, rows, missing_ranges=missing))
    assert found.values == {"income": [None, None, 2.5], "change": [-9, 1.5, 2], "town": [None, "Oslo", "Oslo"]}
    declared = [column.declared_missing for column in found.profile.columns]
    assert declared == [DeclaredMissing(codes=[-9, 995], ranges=[(990, 999)]), None, DeclaredMissing(words=["x"])]
    stata = as_statistical(pyreadstat.write_dta, [["x", "y"], [1.5, "a"], [None, "b"]])
    assert read(stata).values["x"] == [1.5, None]


def test_statas_single_precision_keeps_its_shortest_spelling():
    frame = pd.DataFrame({"x": np.array([5.1, np.nan], np.float32), "y": ["a", "b"]})
    assert read(saved(frame.to_stata, write_index=False)).values["x"] == [5.1, None]


def test_arff_has_levels_dates_quotes_and_sparse_rows():
    found = read(
        "@relation r\n@attribute bad {0,1}\n@attribute 'day of sale' date yyyy-MM-dd\n@attribute x numeric\n"
        "@data\n1,'2024-01-31',1.234\n% a note\n{1 ?}\n"
    )
    assert found.values == {"bad": ["1", "0"], "day of sale": ["2024-01-31", None], "x": [1.234, 0]}
    assert found.table.lines.tolist() == [6, 8]


def test_sparse_json_is_stored_without_its_empty_cells(tmp_path):
    rows = [
        {f"x{row % 200}": "NA" if row == 405 else row / 2 if row % 2 else "a"} if row != 7 else {}
        for row in range(2000)
    ]
    source, stored = tmp_path / "upload", tmp_path / "table"
    source.write_text(json.dumps(rows))
    profile = ingest(source, stored, ReadOptions(), Limits())
    assert pl.read_parquet(stored).width == 1
    expected = [{name: cell for name, cell in row.items() if cell != "NA"} for row in rows if row]
    assert sum(len(expected) - column.missing for column in profile.columns) == 1998

    part = StoredTable.open(stored, profile.columns, offset=400, rows=10).filter(np.arange(10) != 1)
    filled = [{name: cell for name, cell in row.items() if cell is not None} for row in part.records()]
    assert filled == [expected[400], *expected[402:410]]
    assert part.written_labels("x5").levels == ("NA",)
