import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.services.decisions.ids import as_id, read_ids
from oddsmith.errors import InvalidError


def test_ids_are_text():
    assert read_ids([17, 17.0, " 007 ", "NA", 2**63, "a/b é"], "id")[0] == [
        "17",
        "17",
        "007",
        "NA",
        str(2**63),
        "a/b é",
    ]


@pytest.mark.parametrize("cells", [[None] * 3, [None, "", " ", "own"]])
def test_blanks_get_ids_of_their_own(cells):
    ids = read_ids(cells, "id")[0] + read_ids(cells[:3], "id")[0]
    assert len(set(ids)) == len(cells) + 3
    assert {len(each) for each in ids} <= {32, len("own")}


@pytest.mark.parametrize("cell", [True, 1.5, 1e17, [1], {}, "x" * 201, "a\0b", "a\nb"])
def test_what_cannot_be_an_id_is_placed(cell):
    with pytest.raises(InvalidError) as refusal:
        read_ids(["fine", cell], "application")
    assert [(fault.row, fault.column) for fault in refusal.value.faults] == [(1, "application")]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text(max_size=3), max_size=3) | st.lists(st.integers(), max_size=3))
def test_a_column_of_one_kind_is_read_as_each_cell_would_be(cells):
    each = [as_id(cell) for cell in cells]
    if None in each:
        with pytest.raises(InvalidError):
            read_ids(cells, "id")
    else:
        assert all(own in ("", read) and read for own, read in zip(each, read_ids(cells, "id")[0], strict=True))
