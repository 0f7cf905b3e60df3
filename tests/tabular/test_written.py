"""What a stored table still knows of how its cells were written."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.tabular.cells import Cells
from oddsmith.tabular.inference.numerals import Numerals
from oddsmith.tabular.ingest import from_frame
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.spelling import read_numeral
from tests.tabular.support import as_labels, as_parquet, as_written, read, read_column

PIECES = [
    "1",
    "0",
    "234",
    "12",
    "\uff15",
    ".",
    ",",
    "\uff0c",
    " ",
    "'",
    "-",
    "−",
    "+",
    "(",
    ")",
    "$",
    "€",
    "kr",
    "%",
    "\uff05",
    "e",
    "E",
    "\uff0d",
    "9" * 399,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda pieces: "".join(pieces).strip())


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=60))
def test_a_column_is_read_as_each_of_its_cells_would_be(texts):
    found = Numerals.of(Cells(len(texts), text=pl.Series(texts)))
    readings = zip(found.values["."], found.values[","], found.is_percent, strict=True)
    assert list(readings) == [read_numeral(text) for text in found.spellings]


@pytest.mark.parametrize("before", [0, 1200])
def test_only_doubtful_cells_are_left_to_the_model(before):
    found = read_column([*range(5000, 5000 + 23 * before, 23), "$5", "45.000", "12%", "NA", "", "oops", 7, 8])
    assert as_written(found.table, "x")[before:] == [5, "45.000", "12%", None, None, "oops", 7, 8]
    column = found.table.written("x")
    assert column.readings[column.texts.index("45.000")].tolist() == [45, 45000]
    assert [text for text, sign in zip(column.texts, column.is_percent, strict=True) if sign] == ["12%"]
    assert (column.decimal, found.profile.columns[0].percent) == (None, "sign")


@pytest.mark.parametrize(("other", "options"), [("2,5", {}), ("2", {"decimal": ","})])
def test_a_mark_that_is_shown_or_given_leaves_no_doubt(other, options):
    table = read(f"x;y\n45.000;{other}\n", **options).table
    assert (as_written(table, "x"), table.written("x").decimal) == ([45000], ",")


@pytest.mark.parametrize("cells", [["EU", "eu", "NA"], ["1", "2", "NA"], ["1.0", "1.00", "-9"]])
def test_written_labels_are_the_files_own(cells):
    table = read_column([*cells * 100, ""], extra_missing_values=["-9"]).table
    assert as_labels(table.written_labels("x")) == [*cells * 100, None]
    assert as_labels(table.labels("x"))[2] is None
    assert table.missing_values[-2:] == ("?", "-9")


@pytest.mark.parametrize("before", [1, 300])
@pytest.mark.parametrize("code", ["-999", "-999.0", "-999,00", "-999,000", "(999)", "NA"])
def test_a_code_is_missing_by_value(code, before):
    cells = [*(f"{number},25" for number in range(before)), code]
    assert read_column(cells, delimiter=";", extra_missing_values=["-999"]).values["x"][-1] is None


def test_tables_in_memory_are_typed_as_uploads_are():
    columns = {"x": [1.5, None, -9.0], "y": ["a", "A", "NA"]}
    stored = read(as_parquet([["x", "y"], *zip(*columns.values(), strict=True)]), extra_missing_values=["-9"])
    options = ReadOptions(extra_missing_values=["-9"])
    table, profile = from_frame(pl.DataFrame(columns), options)
    assert (table.records(), profile.columns) == (stored.table.records(), stored.profile.columns)
