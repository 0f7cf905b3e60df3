"""The shortcut for one row gives, byte for byte, what the arrays give."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from oddsmith.errors import InvalidError
from oddsmith.scoring.answers import Answers, PlainAnswer, answer_records
from tests.scoring.training import messy_loans, train

CELLS = {
    "income": [30000, 18000.5, "25,000", "$41000", -999, None, 1e9, 1e200, "much"],
    "age": [19, 45, 33.0, "52", 69, 200],
    "delays": [-8, -7, 0, 1, 3, 12],
    "town": ["Oslo", "new  york", "NA", "T3", "St John's", "unknown", "Atlantis"],
    "branch": [1, 2, 10],
}
STEPS = {"income": {"spline": 3}, "delays": {"special": [-8, -7]}, "town": {"pool": 0.05}}


def outcome(answer, *arguments):
    try:
        found = answer(*arguments)
    except InvalidError as refusal:
        return None, refusal.detail
    return found, found.as_json({"id": ["7"]})


def by_arrays(model, record, threshold):
    values = model.schema.read({name: [cell] for name, cell in record.items()}).checked()
    return Answers.of(model, values, threshold)


@pytest.mark.parametrize("classifier", ["logistic", "lda"])
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"positive_class": "bad", "missing": "indicate", "unseen": "average", "threshold": 0.2},
        {"missing": "impute", "standardize": True, "transforms": STEPS},
    ],
)
def test_it_answers_and_refuses_as_the_arrays_do(classifier, fields):
    model, random, kinds = train(messy_loans(), classifier, **fields).model, np.random.default_rng(0), Counter()
    for threshold in [None, None, 0, 0.4, 1] * 40:
        record = {name: cells[random.integers(len(cells))] for name, cells in CELLS.items()}
        found, text = outcome(answer_records, model, model.schema, [record], threshold)
        expected, expected_text = outcome(by_arrays, model, record, threshold)
        assert text == expected_text
        if found:
            assert found.threshold == expected.threshold
            assert_array_equal(found.values, expected.values)
            assert_array_equal(found.predictions.labels, expected.predictions.labels)
            assert_array_equal(found.predictions.probabilities, expected.predictions.probabilities)
        kinds[type(found)] += 1
    assert min(kinds[PlainAnswer], kinds[Answers], kinds[type(None)]) > 5
