import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

from oddsmith.evaluation.refits import Refits
from oddsmith.limits import Limits
from oddsmith.monitoring.drift import drift
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.explain.attribution import attribute
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.model_file import archive
from tests.scoring.training import clouds, matrix_table, train

DATA = matrix_table(*clouds(200))
FIRST = ModelCalibration(intercept=-2.1, slope=0.8, method="logistic", rate=0.1)
SECOND = ModelCalibration(intercept=0.3, slope=1, method="base_rate", rate=0.2)


@pytest.mark.parametrize("positive", ["0", "1"])
@pytest.mark.parametrize("classifier", ["logistic", "scorecard", "svm", {"type": "knn", "k": 4}], ids=str)
def test_calibrations_follow_one_another_and_change_no_label(classifier, positive):
    model, cases, before = train(DATA, classifier, positive_class=positive)
    calibrated = archive.load(archive.dump(model.with_calibration(FIRST).with_calibration(SECOND)), Limits())
    after, p = calibrated.predict(cases.values), before.probabilities[:, model.positive]
    moved_in = np.where(p == 0, 1e-6, np.where(p == 1, 1 - 1e-6, p))
    assert_allclose(after.probabilities[:, model.positive], expit(0.3 - 2.1 + 0.8 * logit(moved_in)))
    assert_allclose(after.probabilities.sum(axis=1), 1)
    assert_array_equal(after.labels, before.labels)
    assert_array_equal([calibrated.predict(row[None]).labels[0] for row in cases.values], before.labels)
    assert_array_equal(after.points, before.points)
    assert drift(calibrated, DATA).score.psi < 1e-9


def test_a_threshold_chosen_after_a_calibration_goes_through_the_next():
    model, cases, _ = train(DATA)
    chosen = model.with_calibration(FIRST).with_threshold(0.05)
    assert chosen.threshold == 0.05
    assert_array_equal(
        chosen.with_calibration(SECOND).predict(cases.values).labels, chosen.predict(cases.values).labels
    )


@pytest.mark.parametrize("kind", ["logistic", "scorecard", "boosted_trees"])
def test_explanations_still_add_up(kind):
    model, cases, _ = train(DATA, kind)
    calibrated = model.with_calibration(FIRST)
    _, baselines, contributions = attribute(calibrated, cases.values)
    assert_allclose(baselines + contributions.sum(axis=1), logit(calibrated.predict(cases.values).probabilities[:, 1]))


@pytest.mark.parametrize("ridge", [0, 1])
def test_each_refit_goes_through_the_stored_map(ridge):
    model, cases, _ = train(DATA, {"type": "logistic", "ridge": ridge})
    copies = (np.arange(200) % 4 > 0).astype(int)
    plain, moved = (Refits(it, cases).predict(0, copies, slice(None)) for it in (model, model.with_calibration(FIRST)))
    assert_allclose(logit(moved.probabilities[:, 1]), -2.1 + 0.8 * logit(plain.probabilities[:, 1]))
    assert_array_equal(moved.labels, plain.labels)


def test_a_probability_on_a_grades_maximum_has_that_grade():
    grades = tuple(Grade(name=name, max_probability=most) for name, most in zip("ABC", (0.1, 0.5, 1), strict=True))
    model = train(DATA).model.with_grades(grades)
    assert model.grade_codes(np.array([0, 0.1, 0.100001, 0.5, 1])).tolist() == [0, 0, 1, 1, 2]


def test_rows_keep_their_order_where_probabilities_round_to_one():
    model = train(DATA, features=["x1"]).model
    ranked = model.predict_ranked(np.array([[50.0], [60], [1e4], [2e4]]))
    assert (ranked.probabilities[:, 1] == 1).all()
    assert (np.diff(ranked.log_odds) > 0).all()
