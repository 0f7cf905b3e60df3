"""The shortcut for one row gives what the arrays give."""

import json
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from oddsmith.errors import InvalidError
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.explain.attribution import explain, explain_one
from oddsmith.scoring.one_row import answer_one
from tests.scoring.training import messy_loans, train

CELLS = {
    "income": [30000, 18000.5, "25,000", "$41000", 52000, -999, None, 1e9, "much"],
    "age": [19, 45, 33.0, "52", 69, 200, None],
    "delays": [-8, -7, 0, 1, 3, 12],
    "town": ["Oslo", "new  york", "NA", "T3", "St John's", "unknown", "Atlantis"],
    "branch": [1, 2, 10],
}
STEPS = {"income": {"spline": 3}, "delays": {"special": [-8, -7]}, "town": {"pool": 0.05}}
GRADES = [{"name": "A", "max_probability": 0.2}, {"name": "B", "max_probability": 1}]
POLICY = {
    "rules": [
        {"name": "RISK", "when": "model.probability > 0.5", "decision": "decline"},
        {"name": "LATE", "when": "delays > 6 OR town = 'Atlantis'", "decision": "decline", "text": "Late payments"},
        {"name": "DOUBT", "when": "model.doubtful AND model.grade = 'B'", "decision": "refer"},
    ],
    "offers": {"limit": "income / 10", "kind": "CASE WHEN age < 30 THEN 'starter' WHEN age < 60 THEN town END"},
}


def rounded(record):
    return json.loads(json.dumps(record), parse_float=lambda text: pytest.approx(float(text), abs=1e-12))


@pytest.mark.parametrize("classifier", ["logistic", "lda", "scorecard", "additive", "boosted_trees"])
@pytest.mark.parametrize(
    "fields",
    [
        {"missing": "auto", "unseen": "error"},
        {"missing": "impute", "standardize": True, "transforms": STEPS, "threshold": 0.2},
        {
            "derive": {"pace": "income / age"},
            "unseen": "average",
            "grades": GRADES,
            "policy": POLICY,
            "transforms": STEPS,
        },
    ],
)
def test_it_answers_as_the_arrays_do_or_leaves_them_the_fault(classifier, fields):
    check_against_arrays(train(messy_loans(), classifier, **fields).model, rounds=25)


@pytest.mark.parametrize(
    "classifier",
    [
        {"type": "qda", "shrinkage": 0.1},
        "kernel_density",
        "gaussian_mixture",
        "knn",
        "svm",
        "kernel_logistic",
        "kernel_lda",
        "blend",
    ],
)
def test_so_does_a_form_that_scores_only_arrays(classifier):
    fields = {"missing": "impute", "unseen": "average", "grades": GRADES, "policy": POLICY}
    check_against_arrays(train(messy_loans(), classifier, **fields).model, rounds=4)


def check_against_arrays(fitted, rounds):
    random, kinds = np.random.default_rng(0), Counter()
    calibrated = fitted.with_calibration(ModelCalibration(intercept=-0.4, slope=0.9, method="logistic", rate=0.1))
    for model, threshold in [(fitted, None), (calibrated, None), (fitted, 0), (calibrated, 0.4), (fitted, 1)] * rounds:
        record = {name: cells[random.integers(len(cells))] for name, cells in CELLS.items()}
        found = answer_one(model, model.schema, record, threshold)
        kinds[found is None] += 1
        if found is None:
            with pytest.raises(InvalidError):
                Answers.of(model, model.schema.read_records([record]), threshold)
            continue
        expected = Answers.of(model, model.schema.read_records([record, record]), threshold)
        assert (found.record, found.threshold) == (rounded(expected.records()[0]), expected.threshold)
        assert_array_equal([found.inputs] * 2, expected.inputs)
        assert explain_one(model, found.values) == rounded(explain(model, expected.values)[0])
    assert min(kinds[True], kinds[False]) > rounds // 5
