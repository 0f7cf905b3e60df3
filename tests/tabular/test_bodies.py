"""CSV and Arrow rows sent for prediction."""

from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from oddsmith.errors import OddsmithError, UnreadableError
from oddsmith.limits import Limits
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers.bodies import read_arrow_body, read_csv_body
from tests.tabular.support import as_labels, as_written, saved

FEATURES = {"x": None, "region": ("EU", "NA")}
SMALL = Limits(max_prediction_rows=1000, max_prediction_bytes=100_000, max_columns=50)


def csv_table(content, features=FEATURES, imputes=False, order=(), **options):
    data = content.encode() if isinstance(content, str) else content
    return read_csv_body(data, features, ReadOptions(**options), SMALL, imputes=imputes, column_order=order)


def csv_rows(*arguments, **options):
    return csv_table(*arguments, **options).records()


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
    table = csv_table(content)
    assert (table.written("x").numbers.tolist(), table.labels("region").levels) == ([1500.5], ("EU",))


def test_a_missing_word_is_still_there_for_a_model_that_knows_it_as_a_level():
    table = csv_table("x,region\nNA,NA\n1,\n")
    assert as_written(table, "x") == [None, 1]
    assert as_labels(table.written_labels("region")) == ["NA", None]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("before", [0, 150, 300])
def test_neighbours_never_settle_a_cell_with_two_readings(mark, before):
    content = "x;y\n" + "".join(f"{number}{mark}25;a\n" for number in range(before)) + f"45{mark}000;a\n0{mark}125;a\n"
    assert as_written(csv_table(content), "x")[-2:] == [f"45{mark}000", 0.125]
    assert as_written(csv_table(content, decimal=mark), "x")[-2:] == [45, 0.125]


def test_a_body_without_a_header_follows_the_training_file():
    assert csv_rows("EU,,5\n", order=["region", "bad", "x"], header_row=0) == [{"region": "EU", "x": 5}]
    with pytest.raises(OddsmithError, match="3 columns, in its order: 'region', 'bad', 'x'"):
        csv_rows("EU,5\n", order=["region", "bad", "x"], header_row=0)
    with pytest.raises(OddsmithError, match="does not know the order"):
        csv_rows("EU,5\n", header_row=0)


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
        ("x,x\n1,2\n", "repeated_column"),
        ("x,region\n" + "1,EU\n" * 1001, "too_many_rows"),
    ],
    ids=["repeated", "long"],
)
def test_a_refused_csv_body(content, code):
    assert refused(csv_rows, content) == code


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_an_arrow_body(compression):
    columns = {"region": pl.Series(["NA", None], dtype=pl.Categorical), "x": [np.nan, 2], "other": [[1], [2]]}
    body = arrow(pl.DataFrame(columns, strict=False), compression=compression)
    assert read_arrow_body(body, FEATURES, SMALL).records() == [{"region": "NA", "x": None}, {"region": None, "x": 2}]


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"x": np.zeros(1001)}, "too_many_rows"),
        ({f"x{index}": [1] for index in range(51)}, "too_many_columns"),
        ({"region": ["a" * 10**6]}, "unpacks_too_large"),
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


@pytest.mark.parametrize(
    "body",
    [b"x,region\n1,EU", b"\xff" * 7 + b"\x7f", saved(pl.DataFrame({"x": [1]}).write_ipc)],
    ids=["CSV", "junk", "file"],
)
def test_another_kind_of_body_is_not_an_arrow_stream(body):
    with pytest.raises(UnreadableError, match="streaming format"):
        read_arrow_body(body, FEATURES, SMALL)
