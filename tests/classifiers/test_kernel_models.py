import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError
from scipy.special import expit
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from oddsmith.classifiers.kernel import kernel_features
from tests.scoring.training import clouds, fit, matrix_table, probabilities, recipe, refusal, standardised, warned


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kernel_model", "plain", "expand"),
    [
        ({"type": "kernel_logistic", "kernel": "linear", "ridge": 2}, {"type": "logistic", "ridge": 2}, None),
        ({"type": "kernel_logistic", "kernel": "polynomial", "degree": 1}, {"type": "logistic", "ridge": 0.5}, None),
        ({"type": "kernel_lda", "kernel": "linear", "ridge": 1e-9}, "lda", None),
        ({"type": "kernel_lda", "kernel": "polynomial", "degree": 2, "ridge": 1e-9}, "lda", {"degree": 2}),
    ],
)
def test_a_kernel_with_a_finite_basis_gives_the_plain_method_back(kernel_model, plain, expand, classes):
    (x, y), new = clouds(120, 3, classes), clouds(50, seed=1)[0]
    expected = probabilities(fit(x, y, plain, expand=expand), new)
    assert_allclose(probabilities(fit(x, y, kernel_model), new), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("kernel", "gram"),
    [("radial", rbf_kernel), ("polynomial", lambda a, b: polynomial_kernel(a, b, degree=3, gamma=1))],
)
def test_kernel_logistic_is_the_stationary_point_of_its_objective(kernel, gram):
    """There α = (y − p) / (2·ridge) and Σα = 0, which gives f, up to its intercept, at any other row."""
    (x, y), new = clouds(), clouds(20, seed=1)[0] / 2
    model = fit(x, y, {"type": "kernel_logistic", "kernel": kernel, "ridge": 2})
    alphas = (y - probabilities(model, x)[:, 1]) / 4
    assert alphas.sum() == pytest.approx(0, abs=1e-8)
    f = gram(standardised(new, x), standardised(x)) @ alphas
    assert np.ptp(np.diff(np.log(probabilities(model, new)))[:, 0] - f) < 1e-5


def test_radial_kernel_lda_matches_its_dual_form():
    (x, y), new, ridge = clouds(60), clouds(20, seed=1)[0], 0.05
    z, members = standardised(x), np.eye(2)[y]
    gram, means = rbf_kernel(z, z), members / members.sum(axis=0)
    within = (np.eye(60) - members @ means.T) / 58
    alphas = np.linalg.solve(within @ gram + ridge * np.eye(60), means[:, 1] - means[:, 0])
    log_odds = (rbf_kernel(standardised(new, x), z) - gram @ means.mean(axis=1)) @ alphas + np.log(0.8 / 0.2)
    model = fit(x, y, {"type": "kernel_lda", "ridge": ridge, "priors": {"0": 0.2, "1": 0.8}})
    assert_allclose(probabilities(model, new)[:, 1], expit(log_odds), atol=1e-7)


@pytest.mark.parametrize("classifier", ["kernel_logistic", "kernel_lda"])
def test_landmarks_are_seeded_declared_and_close_to_exact(classifier, monkeypatch):
    x, y = clouds(400, 2)
    exact = fit(x, y, classifier)
    monkeypatch.setattr(kernel_features, "MAX_EXACT_ROWS", 399)
    monkeypatch.setattr(kernel_features, "MAX_LANDMARKS", 100)
    first, again, other = (fit(x, y, classifier, seed=seed) for seed in (1, 1, 2))
    assert (exact.summary()["approximation"], exact.warnings) == (None, ())
    assert (first.summary()["landmarks"], list(warned(first))) == (100, ["nystrom_approximation"])
    assert np.abs(probabilities(first, x) - probabilities(exact, x)).mean() < 0.005
    assert np.array_equal(probabilities(first, x), probabilities(again, x))
    assert not np.array_equal(probabilities(first, x), probabilities(other, x))


def test_a_polynomial_kernel_on_raw_units_warns_and_then_refuses():
    x, y = clouds()
    settings = {"type": "kernel_logistic", "kernel": "polynomial"}
    assert "standardize" in warned(fit(x * 100, y, settings, standardize=False))["kernel_scale"]
    assert refusal(matrix_table(x * 1e6, y), settings, standardize=False).code == "numerical_overflow"


@pytest.mark.parametrize("settings", [{"kernel": "linear", "gamma": 1}, {"degree": 2}])
def test_a_setting_of_another_kernel_is_refused(settings):
    with pytest.raises(ValidationError, match="is a setting of the"):
        recipe({"type": "svm", **settings})


@pytest.mark.parametrize("ridge", [1e-300, 1e-20])
def test_kernel_lda_refuses_a_ridge_that_rounding_would_lose(ridge):
    error = refusal(matrix_table(*clouds(40)), {"type": "kernel_lda", "ridge": ridge})
    assert (error.code, "Raise ridge" in error.detail) == ("singular_covariance", True)
