from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from app.errors import InvalidError
from app.modelling.batch import ScoredBlock, likeliest
from app.modelling.inputs.cells import LevelMatcher
from app.modelling.inputs.reading import Binder
from tests.modelling.training import clouds, probabilities, read, table, train


@cache
def model(missing="drop"):
    x, y = clouds(60, 1)
    return train(table(a=x[:, 0], site=np.resize(["east", "west"], 60), y=y), missing=missing).model


@pytest.mark.parametrize(
    ("levels", "cell", "code"),
    [
        (["0", "1"], 1, 1),
        (["0", "1"], 1.0, 1),
        (["0", "1"], True, None),
        (["FALSE", "TRUE"], True, 1),
        (["false", "true"], 1, None),
        (["No", "Yes"], " yes ", 1),
        (["AB", "ab"], "ab", 1),
        (["AB", "ab"], "Ab", None),
        (["007", "8"], 7, None),
        (["None", "x"], None, None),
    ],
)
def test_a_cell_matches_a_level_only_where_that_leaves_no_doubt(levels, cell, code):
    assert LevelMatcher(levels).match(cell) == code


@pytest.mark.parametrize("number", [1500, 1500.0, "1500", " 1.5e3"])
def test_columns_bind_by_name_however_a_number_is_sent(number):
    assert Binder(model()).rows([{"extra": [], "site": "west", "a": number}]).tolist() == [[1500, 1]]


@pytest.mark.parametrize("cell", [None, True, "NaN", "1_0", float("inf"), 10**400, [1]], ids=lambda c: str(c)[:5])
def test_every_faulty_cell_is_named(cell):
    with pytest.raises(InvalidError) as raised:
        Binder(model()).rows([{"a": 1, "site": "moon"}, {"a": cell, "site": "east"}, {"a": 1}])
    assert [(fault.row, fault.column) for fault in raised.value.faults] == [(0, "site"), (1, "a"), (2, "site")]
    assert "'east', 'west'" in raised.value.detail


def test_a_null_is_imputed_but_an_absent_column_is_not():
    binder = Binder(model("impute"))
    assert np.isnan(binder.rows([{"a": None, "site": None}])).all()
    with pytest.raises(InvalidError, match="Send null"):
        binder.rows([{"a": 1}])


def test_in_a_batch_a_faulty_row_gets_its_reason_and_the_rest_are_scored():
    block = ScoredBlock.of(model(), read("a,site,label\n1,east,p\n2,moon,q\nNA,west,r\n-4,west,s\n"), 100, None)
    frame = block.frame(np.arange(4), ["label"], with_reasons=True)
    first, last = probabilities(model(), np.array([[1.0, 0], [-4, 1]]))[:, 1]
    assert frame["probability"].to_list() == pytest.approx([first, None, None, last])
    assert [error and error.split(":")[0] for error in frame["error"]] == [None, "site", "a", None]
    assert frame.select("input_label", "row", "reason_1").row(3) == ("s", 103, "a")
    assert_array_equal(likeliest(block.likelihood(), 3), [3, 0])
