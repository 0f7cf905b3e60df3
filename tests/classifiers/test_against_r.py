"""Figures from R: glm, MASS's lda and qda, class's knn and e1071's svm; kernel densities are written out in base R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.training import fitting
from tests.scoring.training import coefficients, confusion, default, iris, train

ON_DEFAULT = json.loads(Path(__file__).with_name("r_on_default.json").read_text())
ROWS = [0, 2, 1671, 4447, 9444, 9999]
FEATURES = ["student", "balance", "income"]


@pytest.fixture(scope="module")
def logistic():
    return train(default(), target="default", features=FEATURES)


@pytest.mark.parametrize("case", ON_DEFAULT.values(), ids=ON_DEFAULT)
def test_answers_and_confusion_on_default(case):
    _, cases, (labels, probabilities, scores, *_) = train(default(), target="default", **case["recipe"])
    assert_allclose(confusion(cases.y, labels), case["confusion"], rtol=0, atol=case["slack"])
    found, expected = (probabilities[:, 1], case["probabilities"]) if scores is None else (scores, case["scores"])
    assert_allclose(found[ROWS], expected, rtol=0, atol=case["tolerance"])


def test_logistic_coefficients_on_default(logistic):
    model, summary = logistic.model, logistic.model.summary()
    assert list(coefficients(model)) == ["(intercept)", "student[Yes]", "balance", "income"]
    assert_allclose([*coefficients(model).values()], [-10.86904521, -0.646775808, 5.73650527e-3, 3.03345012e-6], 1e-7)
    errors = coefficients(model, "std_error").values()
    assert_allclose([*errors], [0.492272649, 0.236256926, 2.31904425e-4, 8.20276561e-6], 1e-5)
    assert_allclose([summary["deviance"], summary["aic"]], [1571.544828, 1579.544828])
    assert summary["null_deviance"] == pytest.approx(2920.6, abs=0.05)
    student = summary["coefficients"][1]
    assert_allclose([student["z"], student["p_value"], student["odds_ratio"]], [-2.738, 0.00619, 0.5237], 1e-3)
    assert_allclose(student["interval"], [-1.10983, -0.18372], 1e-4)
    assert_allclose(student["odds_ratio_interval"], np.exp(student["interval"]))
    assert probability_of(model, student=1, balance=1500, income=40000) == pytest.approx(0.0578819, abs=5e-8)


def probability_of(model, **row):
    return model.predict(np.array([[*row.values()]], dtype=float)).probabilities[0, 1]


def test_logistic_at_a_threshold_of_a_tenth(logistic):
    model, cases, _ = logistic
    (negatives, false_alarms), (misses, hits) = confusion(cases.y, model.predict(cases.values, 0.1).labels)
    assert false_alarms + misses == 645
    assert_allclose([hits / 333, negatives / 9667], [0.745, 0.942], atol=5e-4)


@pytest.mark.parametrize(
    ("classifier", "features", "threshold", "expected"),
    [("logistic", FEATURES, 0.5, [[9625, 42], [225, 108]]), ("qda", FEATURES[1:], 0.2, [[9348, 319], [123, 210]])],
)
def test_ten_folds_of_default(classifier, features, threshold, expected):
    model, cases, _ = train(default(), classifier, target="default", features=features, threshold=threshold)
    labels, fold = np.empty_like(cases.y), cases.rows % 10
    for k in range(10):
        refit = fitting.fit(model.recipe, cases.take(np.flatnonzero(fold != k)))
        labels[fold == k] = refit.predict(cases.values[fold == k]).labels
    assert confusion(cases.y, labels) == expected


def test_discriminants_of_iris():
    summary = train(iris(), "lda").model.summary()
    first, second = summary["discriminants"]
    assert_allclose([*first["coefficients"].values()], [-0.8293776, -1.5344731, 2.2012117, 2.8104603], 1e-6)
    assert_allclose([*second["coefficients"].values()], [0.02410215, 2.16452123, -0.93192121, 2.83918785], 1e-6)
    assert_allclose([first["proportion_of_trace"], second["proportion_of_trace"]], [0.9912, 0.0088], atol=5e-5)
    assert_allclose([*summary["means"]["setosa"].values()], [5.006, 3.428, 1.462, 0.246])


@pytest.mark.parametrize(("classifier", "left_out_errors"), [("lda", 3), ("qda", 4)])
def test_errors_on_iris(classifier, left_out_errors):
    model, cases, predictions = train(iris(), classifier)
    assert confusion(cases.y, predictions.labels) == [[50, 0, 0], [0, 48, 2], [0, 1, 49]]
    left_out = model.classifier.leave_one_out(fitting.design(model.recipe, cases))
    assert (left_out.argmax(axis=1) != cases.y).sum() == left_out_errors
