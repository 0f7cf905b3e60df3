import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from oddsmith.classifiers.linear import newton
from tests.scoring.training import (
    clouds,
    coefficients,
    fit,
    iris,
    matrix_table,
    probabilities,
    refusal,
    standardised,
    table,
    train,
    warned,
)


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


@pytest.mark.parametrize("classes", [2, 3])
def test_ridge_minimises_its_stated_objective(classes):
    x, y = clouds(80, 3, classes)
    z, vectors = with_ones(standardised(x)), 1 if classes == 2 else classes

    def logs(beta):
        scores = z @ beta.reshape(4, vectors)
        return log_softmax(np.column_stack([0 * scores, scores]) if classes == 2 else scores, axis=1)

    def objective(beta):
        return -logs(beta)[np.arange(80), y].sum() + 3 * np.square(beta[vectors:]).sum()

    best = minimize(objective, np.zeros(4 * vectors)).x
    assert_allclose(probabilities(fit(x, y, {"type": "logistic", "ridge": 3}), x), np.exp(logs(best)), atol=1e-5)


@pytest.mark.parametrize("ridge", [0.01, 5])
def test_many_classes_and_columns_match_scikit_learn_without_a_hessian(ridge):
    x, y = clouds(300, 50, 6)
    model = fit(x, y, {"type": "logistic", "ridge": ridge})
    peer = LogisticRegression(C=1 / (2 * ridge), solver="newton-cg", tol=1e-12).fit(standardised(x), y)
    assert_allclose(probabilities(model, x), peer.predict_proba(standardised(x)), atol=1e-6)
    assert model.summary()["converged"]


def test_many_rows_start_from_a_subsample_and_end_at_the_optimum(monkeypatch):
    x, y = clouds(3000, 3, 3)
    plain = probabilities(fit(x, y), x)
    monkeypatch.setattr(newton, "SUBSAMPLE_ROWS", 300)
    assert_allclose(probabilities(fit(x, y), x), plain, atol=1e-9)


def test_multinomial_estimates_and_errors_are_against_the_last_class():
    x, y = clouds(200, 2, 3)
    rows = fit(x, y).summary()["coefficients"]
    assert [row["class"] for row in rows] == ["0"] * 3 + ["1"] * 3
    z, beta = with_ones(x), np.reshape([row["estimate"] for row in rows], (2, 3))
    p = softmax(np.column_stack([z @ beta.T, np.zeros(200)]), axis=1)[:, :2]
    assert_allclose(z.T @ (np.eye(3)[y][:, :2] - p), 0, atol=1e-7)
    information = sum(np.kron(np.diag(q) - np.outer(q, q), np.outer(row, row)) for q, row in zip(p, z, strict=True))
    assert_allclose([row["std_error"] for row in rows], np.sqrt(np.linalg.inv(information).diagonal()), 1e-5)


def test_a_penalised_fit_has_own_units_and_says_why_it_has_no_p_values():
    x, y = clouds()
    x = x * [100, 1, 0.01] + 50
    model = fit(x, y, {"type": "logistic", "ridge": 1})
    log_odds = with_ones(x) @ [*coefficients(model).values()]
    assert_allclose(1 / (1 + np.exp(-log_odds)), probabilities(model, x)[:, 1])
    assert {*coefficients(model, "p_value").values(), model.summary()["aic"]} == {None}
    assert "p-values" in model.summary()["note"]


def test_the_other_positive_class_negates_the_estimates():
    x, y = clouds()
    assert coefficients(fit(x, y, positive_class="0")) == {term: -b for term, b in coefficients(fit(x, y)).items()}


def test_a_year_and_its_square_keep_their_digits():
    x, y = clouds(300, 1)
    years = np.round(2010 + 4 * x)
    centred = np.hstack([years - 2010, (years - 2010) ** 2])
    raw, plain = fit(np.hstack([years, years**2]), y), fit(centred, y)
    assert not raw.warnings
    for figure in "estimate", "std_error":
        assert coefficients(raw, figure)["x1"] == pytest.approx(coefficients(plain, figure)["x1"], 1e-5)


def test_one_wild_value_on_its_own_side_changes_nothing():
    x, y = clouds()
    model = fit(np.vstack([x, [0, 1e9, 0]]), np.append(y, 1))
    assert coefficients(model) == pytest.approx(coefficients(fit(x, y)), 1e-5)
    assert not model.warnings


def test_a_fit_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(newton.newton, "__defaults__", (2, newton.TOLERANCE))
    model = fit(*clouds())
    assert list(warned(model)) == ["not_converged"]
    assert not model.summary()["converged"]


def test_too_many_coefficients_for_standard_errors_are_refused():
    error = refusal(matrix_table(*clouds(300, 60, 50)))
    assert (error.code, "ridge" in error.detail) == ("too_many_terms", True)


class TestSeparation:
    @pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
    def test_complete_names_the_column_and_suggests_ridge(self, unit):
        x, _ = clouds()
        message = warned(fit(x * unit, (x[:, 1] > 0).astype(int)))["separation"]
        assert message.startswith("Complete separation: 'x1' can")
        assert "ridge" in message

    def test_by_two_columns_together(self):
        x, _ = clouds(300)
        message = warned(fit(x, (x[:, 0] + x[:, 2] > 1).astype(int)))["separation"]
        assert ("'x0'" in message, "'x2'" in message) == (True, True)

    def test_quasi_complete_names_the_level(self):
        x, y = clouds()
        site = np.where((y == 1) & (np.arange(120) < 20), "rare", np.resize(["east", "north"], 120))
        message = warned(train(table(a=x[:, 0], site=site, y=y)).model)["separation"]
        assert message.startswith("Quasi-complete separation: 'site[rare]' can")

    def test_one_class_of_three(self):
        assert "separation" in warned(train(iris()).model)

    def test_a_merely_strong_predictor_is_not_called_separating(self):
        x = np.arange(-500.0, 500)[:, None] + 0.5
        y = (x[:, 0] > 0).astype(int)
        y[[499, 500]] = 1, 0
        assert set(warned(fit(x, y))) == {"possible_leak"}

    def test_ridge_mends_it(self):
        x, _ = clouds()
        assert set(warned(fit(x, (x[:, 1] > 0).astype(int), {"type": "logistic", "ridge": 1}))) == {"possible_leak"}
