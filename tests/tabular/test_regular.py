"""The polars shortcut against the `csv` module."""

import csv
import io

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from oddsmith.tabular.inference.missing import without_missing
from oddsmith.tabular.inference.numerals import Numerals
from oddsmith.tabular.profile import Column
from oddsmith.tabular.readers.bodies import untyped_table
from oddsmith.tabular.readers.regular import RegularReader
from oddsmith.tabular.table import Table
from oddsmith.tabular.typed import TypedColumn
from tests.tabular.support import as_written, read, read_column

SEEDED = settings(max_examples=150, derandomize=True, database=None, deadline=None)
MEASUREMENTS = [f"{number}.25" for number in range(300)]

_cells = st.text('a1 ,"\n', max_size=4)
_quoted = _cells.map(lambda cell: '"' + cell.replace('"', '""') + '"')
_lines = st.lists(st.text("a1 ", max_size=2) | _quoted | _cells, min_size=1, max_size=3).map(",".join)


@SEEDED
@given(st.lists(_lines, min_size=1, max_size=3), st.integers(1, 3))
@example(['a,"b, ""c"""', ',""'], 2)
@example(["a,b,c", "d"], 2)
@example(["a,b", "", "c,d"], 2)
def test_a_block_is_split_as_the_csv_module_would_or_left_to_it(lines, width):
    block = "\n".join(lines) + "\n"
    columns = RegularReader(",", [set()] * width, [""], None).read(block.encode())
    if columns is not None:
        rows = zip(*(column.spelled().fill_null("") for column in columns), strict=True)
        assert list(map(list, rows)) == [row or [""] for row in csv.reader(io.StringIO(block), strict=True)]
        assert columns[0].rows == block.count("\n")


def test_an_ordinary_block_takes_the_shortcut_and_keeps_no_text_for_numbers():
    reader = RegularReader(",", [set(MEASUREMENTS), {"1"}, {"a"}], ["", "NA"], None)
    measured, whole, words = reader.read(b'1.5,2,"a, b"\nNA,,c\n')
    assert (measured.numbers.to_list(), whole.numbers.to_list()) == ([1.5, None], [2, None])
    assert (measured.text, whole.text, words.text.to_list()) == (None, None, ["a, b", "c"])


@SEEDED
@given(st.text("019.,-+e ", min_size=1, max_size=6) | st.sampled_from(["inf", "1e999", "0x1"]), st.sampled_from(".,"))
@example("1.234", ",")
@example("1,234", ".")
def test_a_number_has_the_value_that_its_text_would(cell, mark):
    sample = {text.replace(".", mark) for text in MEASUREMENTS}
    fast, plain = (
        RegularReader(";", [values, set()], [""], None).read(f"{cell};a\n".encode())[0] for values in (sample, set())
    )
    found, expected = (
        Numerals.of(without_missing(cells, [""], None)[0]).numbers(mark).to_list() for cells in (fast, plain)
    )
    assert found == expected


@pytest.mark.parametrize("code", ["007", "12345678901234567"])
def test_a_late_code_keeps_its_spelling(code):
    assert read_column([5] * 300 + [code]).values["x"][-2:] == ["5", code]


def test_a_column_given_as_levels_keeps_every_spelling():
    assert read_column([*MEASUREMENTS, "1.10"], types=["x:categorical"]).values["x"][-1] == "1.10"


def test_measurements_settle_the_mark_of_another_column():
    text = "x;y\n" + "".join(f"{cell.replace('.', ',')};1,234\n" for cell in MEASUREMENTS)
    assert set(read(text).values["y"]) == {1.234}


@SEEDED
@given(
    st.lists(
        st.text("019.,-+e ", max_size=6) | st.from_regex(r" ?-?[019]{1,4}[.,]500 ?", fullmatch=True),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(".,"),
)
def test_in_a_request_the_shortcut_leaves_the_same_cells_in_doubt(cells, mark):
    block = "".join(f"{cell};a\n" for cell in cells).encode()
    found = RegularReader(";", [{f"1{mark}5"}, set()], [""], None, numeric=[0]).read(block)[0]
    plain = untyped_table([pl.Series("x", cells)], len(cells))
    fast = Table.of(
        [TypedColumn(Column(name="x", type="numeric"), without_missing(found, [], None)[0])], len(cells), None, []
    )
    assert as_written(fast, "x") == as_written(plain, "x")
