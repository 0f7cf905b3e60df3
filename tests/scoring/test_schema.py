import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from app.services.serving.json_answers import as_json
from oddsmith.errors import InvalidError
from oddsmith.export.batch import ScoredBlock, likeliest
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.scoring.inputs.reading import ModelReading, NumberReading
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers.bodies import read_csv_body
from tests.scoring.training import clouds, probabilities, read, table, train


@cache
def model(missing="drop"):
    x, y = clouds(60, 1)
    return train(table(a=x[:, 0], site=np.resize(["east", "west"], 60), y=y), missing=missing).model


@pytest.mark.parametrize(
    ("levels", "cell", "code"),
    [
        (["0", "1"], 1, 1),
        (["0", "1"], 1.0, 1),
        (["0", "1"], True, 1),
        (["FALSE", "TRUE"], True, 1),
        (["false", "true"], 1, 1),
        (["0", "1", "2"], True, None),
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
    assert model().schema.read_records([{"extra": [], "site": "west", "a": number}]).checked().tolist() == [[1500, 1]]


@pytest.mark.parametrize("cell", [None, True, "NaN", "1_0", float("inf"), 10**400, [1]], ids=lambda c: str(c)[:5])
def test_every_faulty_cell_is_named(cell):
    with pytest.raises(InvalidError) as raised:
        model().schema.read_records([{"a": 1, "site": "moon"}, {"a": cell, "site": "east"}, {"a": 1}]).checked()
    assert [(fault.row, fault.column) for fault in raised.value.faults] == [(0, "site"), (1, "a"), (2, "site")]
    assert "'east', 'west'" in raised.value.detail


def test_a_null_is_imputed_but_an_absent_column_is_not():
    schema = model("impute").schema
    assert np.isnan(schema.read_records([{"a": None, "site": None}]).checked()).all()
    with pytest.raises(InvalidError, match="Send null"):
        schema.read_records([{"a": 1}]).checked()


def test_in_a_batch_a_faulty_row_gets_its_reason_and_the_rest_are_scored():
    block = ScoredBlock.of(model(), read("a,site,label\n1,east,p\n2,moon,q\nNA,west,r\n-4,west,s\n"), 100, None)
    frame = block.frame(np.arange(4), ["label"], with_reasons=True)
    first, last = probabilities(model(), np.array([[1.0, 0], [-4, 1]]))[:, 1]
    assert frame["probability"].to_list() == pytest.approx([first, None, None, last])
    assert [error and error.split(":")[0] for error in frame["error"]] == [None, "site", "a", None]
    assert frame.select("input_label", "row", "reason_1").row(3) == ("s", 103, "a")
    assert_array_equal(likeliest(block.ranking(), 3), [3, 0])


def reader_of(cells, delimiter=",", **options):
    lines = [f'"{cell}"{delimiter}{row % 2}' for row, cell in enumerate(cells * 3)]
    return train(read("\n".join([f"a{delimiter}y", *lines]), **options), missing="impute").model.schema.readers["a"]


EUROPEAN = ["1,25", "900,5", "20.000", "70.000,75", "31.500"]


@pytest.mark.parametrize(
    ("training", "cell", "value"),
    [
        (EUROPEAN, "1500.5", 1500.5),
        (EUROPEAN, "45.000", 45_000),
        (EUROPEAN, "450.000", 450),
        (EUROPEAN, "1,500", 1.5),
        (EUROPEAN, 45.000, 45),
        (["20,5", "900,5", "70.000,75"], "1,500", 1500),
        (["1.25", "2.5", "7.75"], "1,500", 1.5),
        (["10.25", "20.5", "77.75"], "1,500", 1500),
        (["10.25", "20.5", "77.75"], "12%", 12),
        (["0.25%", "0.5%", "0.75%"], "0.6%", 0.6),
        (["0.25", "0.5", "0.75"], "50%", None),
        (["$700", "$1,200", "$90"], "€ 5", 5),
    ],
)
def test_text_is_read_as_the_training_file_suggests(training, cell, value):
    assert reader_of(training, ";" if "900,5" in training else ",").read(cell) == value


def test_a_percent_sign_that_could_mean_two_things_gets_both_or_a_spreadsheets():
    reader = reader_of(["0.25", "0.5", "0.75"])
    assert "12.34 or 0.1234" in reader.complaint("12.34%")
    assert replace(reader, trained=NumberReading(percent="fraction")).read("12.34%") == 0.1234


@pytest.mark.parametrize("cell", [-999, -999.0, "-999", "-999.00", " -999,0", "N/A", "", float("nan")])
def test_a_missing_code_is_missing_however_it_is_sent(cell):
    assert np.isnan(reader_of(["1.5", "-999", "4.25"], missing_values=["-999"]).read(cell))


def test_a_body_that_states_its_mark_is_read_by_it():
    schema = model().schema
    for mark, value in (None, 1.5), (".", 1500), (",", 1.5):
        body = read_csv_body(
            b'a,site\n"1,500",east', dict.fromkeys(schema.names), ReadOptions(decimal=mark), Limits(), imputes=False
        )
        assert schema.read_table(body).values[0, 0] == value


@pytest.mark.parametrize("classes", [['100%"', "%s\n\\"], ["%b", "{", "é,"]])
def test_json_is_whole_whatever_the_classes_are_called(classes):
    x, y = clouds(60, 1, len(classes))
    fitted = train(table(a=x[:, 0], y=np.array(classes)[y]), missing="impute").model
    answers = Answers.of(fitted, fitted.schema.read({"a": [0.5, None, 99]}))
    found = json.loads(as_json(answers, {"id": ["%d", None, "c"]}))
    assert [list(each["probabilities"]) for each in found] == [list(fitted.classes)] * 3
    assert [list(each["probabilities"].values()) for each in found] == answers.predictions.probabilities.tolist()
    assert [each["label"] for each in found] == [fitted.classes[label] for label in answers.predictions.labels]
    assert [(each["id"], each.get("imputed"), each.get("outside_range")) for each in found] == [
        ("%d", None, None),
        (None, ["a"], None),
        ("c", None, ["a"]),
    ]


@pytest.mark.parametrize(
    ("percent", "value", "is_warned"), [("sign", 131, False), (None, 1.31, True), ("unknown", 1.31, False)]
)
def test_a_spreadsheets_percentage_is_rescaled_only_for_a_model_trained_on_the_sign(percent, value, is_warned):
    fitted, sheet = train(table(a=np.arange(60) + 100.5, y=clouds(60)[1])).model, read("a\n1.31\n")
    sheet.columns["a"].percent = "fraction"
    schema = replace(fitted, reading=ModelReading(numbers={"a": NumberReading(percent=percent)})).schema
    assert (schema.read_table(sheet).values[0, 0], bool(reading_warnings(schema, sheet))) == (value, is_warned)
