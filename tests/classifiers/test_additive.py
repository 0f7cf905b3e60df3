import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from oddsmith.classifiers.additive.additive import Additive
from oddsmith.classifiers.additive.smoothing import _with_signs
from oddsmith.classifiers.design import Predictor
from oddsmith.errors import InvalidError
from tests.classifiers.designs import LOAN_PREDICTORS, design, loans


def effects(form):
    return {effect["feature"]: effect for effect in form.summary((), ())["effects"]}


@pytest.fixture(scope="module")
def shapes():
    """A wave, a line and noise."""
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, (8000, 3))
    return design(x, random.random(8000) < expit(np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] - 1))


def test_each_curve_gets_the_smoothing_that_its_shape_needs(shapes):
    found = effects(Additive().fit(shapes).fitted)
    for name, truth in [("x0", lambda x: np.sin(2 * x)), ("x1", lambda x: 0.5 * x), ("x2", np.zeros_like)]:
        values, log_odds = np.array([list(point.values()) for point in found[name]["points"]]).T
        assert np.abs(log_odds - truth(values)).mean() < 0.15
    assert found["x0"]["degrees_of_freedom"] > 1.5 * found["x1"]["degrees_of_freedom"]
    assert list(found) == ["x1", "x0", "x2"]


def test_more_smoothing_is_flatter(shapes):
    usual, smoothed = (effects(Additive(smoothing=factor).fit(shapes).fitted)["x0"] for factor in (1, 100))
    assert smoothed["degrees_of_freedom"] < usual["degrees_of_freedom"] / 2
    assert smoothed["importance"] < usual["importance"]


def test_with_hardly_a_penalty_bins_and_levels_are_a_logistic_regression():
    x, y, _ = loans()
    x, y = x[np.isfinite(x[:, 3])][:, [1, 3]], y[np.isfinite(x[:, 3])]
    weights = np.resize([0.5, 1.5], len(y))
    predictors = [Predictor("age", cuts=(30.0, 60.0)), LOAN_PREDICTORS[3]]
    form = Additive(smoothing=0.001).fit(design(x, y, predictors, weights=weights)).fitted
    dummies = np.column_stack([x[:, 0] > 30, x[:, 0] > 60, x[:, 1:] == [1, 2, 3]])
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(dummies, y, weights).decision_function(dummies)
    assert_allclose(form.log_odds(x), expected, atol=2e-3)


def test_the_summary_is_the_model():
    x, y, _ = loans()
    form = Additive().fit(design(x, y, LOAN_PREDICTORS)).fitted
    found, parts = effects(form), form.contributions(x)[1]
    months = found["months"]
    drawn = np.interp(x[:, 2], *np.array([list(point.values()) for point in months["points"]]).T)
    for special in months["special"]:
        drawn[x[:, 2] == special["value"]] = special["log_odds"]
    assert_allclose(drawn, parts[:, 2], atol=1e-12)
    assert months["importance"] == pytest.approx(np.abs(drawn).mean())
    assert months["missing"] is None
    assert_allclose(parts[np.isnan(x[:, 0]), 0], found["income"]["missing"])
    assert [point["value"] for point in found["home"]["points"]] == ["own", "rent", "parents", "other"]


def test_an_outlier_hardly_moves_the_fit():
    x, y, _ = loans()
    wild = x.copy()
    wild[np.nanargmax(x[:, 0]), 0] = 1e15
    usual, other = (Additive().fit(design(rows, y, LOAN_PREDICTORS)).fitted.log_odds(x) for rows in (x, wild))
    assert_allclose(other, usual, atol=1e-9)


def test_signs_are_held_at_the_likeliest_point():
    random = np.random.default_rng(0)
    root, best, signs = random.normal(size=(6, 6)), random.normal(size=6), np.array([0, 1, 1, -1, -1, 0])
    best[1:4] = -1, 1, 1
    bounds = [{0: (None, None), 1: (0, None), -1: (None, 0)}[sign] for sign in signs]
    expected = minimize(lambda b: np.square(root @ (b - best)).sum(), np.zeros(6), bounds=bounds, tol=1e-14).x
    assert_allclose(_with_signs(best, np.linalg.inv(root.T @ root), signs), expected, atol=1e-4)


def test_too_many_levels_are_refused_by_name():
    with pytest.raises(InvalidError, match="'postcode' has the most"):
        Additive().fit(design([0, 1, 2, 3], [0, 1, 0, 1], [Predictor("postcode", tuple(map(str, range(7000))))]))
