"""CSV and Arrow rows sent for prediction."""

from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from app.errors import OddsmithError, UnreadableError
from app.limits import Limits
from app.tabular.arrow_size import measure_stream
from app.tabular.options import ReadOptions
from app.tabular.readers.bodies import read_arrow_body, read_csv_body
from tests.tabular.support import saved

FEATURES = {"x": None, "region": ("EU", "NA")}
SMALL = Limits(max_prediction_rows=1000, max_prediction_bytes=100_000, max_columns=50)


def csv_rows(content, features=FEATURES, imputes=False):
    data = content.encode() if isinstance(content, str) else content
    return read_csv_body(data, features, ReadOptions(), SMALL, imputes=imputes).records()


def arrow(columns, **options):
    return saved(pl.DataFrame(columns).write_ipc_stream, **options)


def refused(read, *arguments):
    with pytest.raises(OddsmithError) as raised:
        read(*arguments)
    return raised.value.code


@pytest.mark.parametrize(
    "content",
    [
        "x,region\n1500.5,EU",
        "region;x;note;note\r\n EU ;1.500,50 €;a;b\r\n".encode("cp1252"),
        "New accounts\n\nx\tregion\n1500.5\tEU\n".encode("utf-16"),
        ',x,region\n0,"$1,500.50",EU\n,,\n,,\n',
    ],
)
def test_a_csv_body_is_read_as_an_upload_is(content):
    assert csv_rows(content) == [{"x": 1500.5, "region": "EU"}]


def test_a_level_of_the_model_is_never_taken_for_missing():
    assert csv_rows("x,region\nNA,NA\n1,N/A\n") == [{"x": None, "region": "NA"}, {"x": 1, "region": None}]


@pytest.mark.parametrize("before", [1, 300])
@pytest.mark.parametrize(("header", "full", "empty"), [("x,y\n", "1,a\n", ",\n"), ("x\n", "1\n", "\n")])
def test_answers_line_up_with_the_rows_sent(before, header, full, empty):
    content = header + full * before + empty + full + empty
    assert [row["x"] for row in csv_rows(content, {"x": None})][before:] == [None, 1]
    assert [row["x"] for row in csv_rows(content, {"x": None}, imputes=True)][before:] == [None, 1, None]


def test_a_header_alone_is_no_rows():
    assert csv_rows("x,region\n") == []


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("x;region\n1,500;EU\n", "ambiguous_numbers"),
        ("x,x\n1,2\n", "repeated_column"),
        ("x,region\n" + "1,EU\n" * 1001, "too_many_rows"),
    ],
    ids=["ambiguous", "repeated", "long"],
)
def test_a_refused_csv_body(content, code):
    assert refused(csv_rows, content) == code


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_an_arrow_body(compression):
    columns = {"region": pl.Series(["NA", None], dtype=pl.Categorical), "x": [np.nan, 2], "other": [[1], [2]]}
    body = arrow(pl.DataFrame(columns, strict=False), compression=compression)
    assert read_arrow_body(body, FEATURES, SMALL).records() == [{"region": "NA", "x": None}, {"region": None, "x": 2}]
    size = measure_stream(body)
    assert (size.rows, size.columns) == (2, 3)


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"x": np.zeros(1001)}, "too_many_rows"),
        ({f"x{index}": [1] for index in range(51)}, "too_many_columns"),
        ({"note": ["a" * 10**6]}, "unpacks_too_large"),
        ({"region": pl.Series(["a" * 1000] * 1000, dtype=pl.Categorical)}, "unpacks_too_large"),
    ],
)
def test_a_small_arrow_body_that_unpacks_to_too_much(columns, code):
    body = arrow(columns, compression="zstd")
    assert len(body) < SMALL.max_prediction_bytes
    assert refused(read_arrow_body, body, FEATURES, SMALL) == code


def test_an_arrow_body_cut_anywhere_gives_all_its_rows_or_none():
    body, lengths = arrow({"x": [1.0, 2.0, 3.0]}), set()
    for end in range(len(body)):
        with suppress(UnreadableError):
            lengths.add(len(read_arrow_body(body[:end], FEATURES, SMALL)))
    assert lengths == {0, 3}
