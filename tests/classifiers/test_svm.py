import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from oddsmith.classifiers.kernel import machines
from oddsmith.classifiers.kernel.calibration import couple, fit_sigmoid
from tests.scoring.training import clouds, default, fit, matrix_table, recipe, refusal, standardised, train, warned

LINEAR = {"type": "svm", "kernel": "linear"}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"gamma": "auto"}),
        ({"gamma": 2, "cost": 10}, {"gamma": 2, "C": 10}),
        ({"kernel": "linear", "ridge": 5}, {"kernel": "linear", "C": 0.1}),
        ({"kernel": "polynomial", "cost": 0.1}, {"kernel": "poly", "gamma": 1, "coef0": 1, "C": 0.1}),
        ({"class_weights": "balanced"}, {"gamma": "auto", "class_weight": "balanced"}),
        ({"class_weights": {"1": 4}}, {"gamma": "auto", "class_weight": {1: 4}}),
    ],
)
def test_scores_and_support_vectors_are_those_of_svc(ours, theirs):
    (x, y), new = clouds(), clouds(50, seed=1)[0]
    model, peer = fit(x, y, {"type": "svm", **ours}), SVC(tol=1e-7, **theirs).fit(standardised(x), y)
    assert_allclose(model.predict(new).scores, peer.decision_function(standardised(new, x)), rtol=1e-3, atol=1e-3)
    order = peer.support_.argsort()
    assert_array_equal(model.support_rows, peer.support_[order])
    assert_allclose(model.fitted.support_vectors().alphas, np.abs(peer.dual_coef_[0, order]), atol=5e-3)
    assert [*model.summary()["support_vectors"].values()] == peer.n_support_.tolist()


@pytest.mark.parametrize(("multiclass", "wrap"), [("ovo", lambda machine: machine), ("ova", OneVsRestClassifier)])
def test_committees_vote_as_scikit_learns_do(multiclass, wrap):
    (x, y), new = clouds(200, 3, 4), clouds(300, 3, 4, seed=1)[0]
    model = fit(x, y, {"type": "svm", "multiclass": multiclass})
    peer = wrap(SVC(gamma="auto", tol=1e-4)).fit(standardised(x), y)
    assert_array_equal(model.predict(new).labels, peer.predict(standardised(new, x)))
    assert len(model.summary()["machines"]) == {"ovo": 6, "ova": 4}[multiclass]


def test_linear_weights_are_in_own_units_and_minimise_hinge_plus_ridge():
    x, y = clouds(60, 2)
    x = x * [100, 0.1] + 5
    model = fit(x, y, LINEAR | {"ridge": 2})
    intercept, *weights = model.summary()["weights"].values()
    assert_allclose(intercept + x @ weights, model.predict(x).scores, atol=1e-9)

    def objective(beta):
        return np.maximum(1 - (2 * y - 1) * (beta[0] + standardised(x) @ beta[1:]), 0).sum() + 2 * beta[1:] @ beta[1:]

    ours = np.array([intercept + x.mean(axis=0) @ weights, *(weights * x.std(axis=0, ddof=1))])
    assert objective(ours) <= minimize(objective, np.zeros(3), method="Nelder-Mead", tol=1e-9).fun + 1e-3
    assert model.summary()["margin"] == pytest.approx(1 / np.linalg.norm(ours[1:]))


def test_support_rows_count_the_rows_that_were_dropped():
    x, y = clouds()
    gappy = fit(np.vstack([np.full((3, 3), np.nan), x]), np.append([0, 1, 0], y), "svm", missing="drop")
    assert_array_equal(gappy.support_rows, fit(x, y, "svm").support_rows + 3)


@pytest.mark.parametrize("kernel", ["linear", "radial"])
@pytest.mark.parametrize("seed", range(4))
def test_on_noise_it_warns_and_label_score_and_probability_agree(kernel, seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(200, 3)), random.integers(2, size=200)
    model = fit(x, y, {"type": "svm", "kernel": kernel}, positive_class=str(seed % 2))
    labels, shares, scores = model.predict(3 * random.normal(size=(500, 3)))[:3]
    assert_array_equal(labels == model.positive, scores > 0)
    assert_array_equal(shares[:, model.positive] > model.threshold, scores > 0)
    assert (np.diff(shares[scores.argsort(), model.positive]) >= 0).all()
    assert "class_weights" in warned(model)["degenerate_fit"]


def test_a_linear_machine_calls_all_of_default_no_until_classes_are_weighted():
    plain = train(default(), LINEAR, target="default")
    assert not plain.predictions.labels.any()
    assert "every training row 'No'" in warned(plain.model)["degenerate_fit"]
    model, cases, predictions = train(default(), LINEAR | {"class_weights": "balanced"}, target="default")
    assert "degenerate_fit" not in warned(model)
    assert predictions.labels[cases.y == 1].mean() > 0.85
    assert predictions.probabilities[:, 1].mean() == pytest.approx(0.0333, abs=0.002)


def test_probabilities_come_from_held_out_scores():
    x, y = clouds(200, gap=0)
    _, _, predictions = train(matrix_table(x, y), {"type": "svm", "gamma": 100, "cost": 100})
    assert_array_equal(predictions.labels, y)
    assert predictions.probabilities[y == 1, 1].mean() < 0.6


def test_the_sigmoid_recovers_the_one_that_drew_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(size=20_000)
    assert_allclose(fit_sigmoid(scores, random.random(20_000) < expit(2 * scores - 1)), [2, -1], atol=0.06)


def test_coupling_recovers_the_probabilities_behind_consistent_pairs():
    p = np.random.default_rng(0).dirichlet(np.ones(5), 20)
    assert_allclose(couple(p[:, :, None] / (p[:, :, None] + p[:, None])), p)


def test_a_class_of_one_row_cannot_be_held_out():
    x, y = clouds()
    assert "calibration_in_sample" in warned(fit(x, np.append(y[1:], 2), "svm"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_solver_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(machines, "MAX_ITERATIONS", 5)
    assert "not_converged" in warned(fit(*clouds(), "svm"))


def test_contradictory_or_misnamed_settings_are_refused():
    with pytest.raises(ValidationError, match="only one"):
        recipe({"type": "svm", "cost": 1, "ridge": 1})
    assert refusal(matrix_table(*clouds()), {"type": "svm", "class_weights": {"2": 1}}).code == "invalid_class_weights"
