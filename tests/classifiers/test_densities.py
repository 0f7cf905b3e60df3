"""The classifiers that apply Bayes' rule, against their densities written out in full."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

from oddsmith.classifiers.generative import gaussian_mixture
from tests.scoring.training import clouds, fit, matrix_table, probabilities, refusal, standardised, warned

PRIORS = {"0": 0.1, "1": 0.6, "2": 0.3}
given_or_not = pytest.mark.parametrize("priors", [None, PRIORS])


def bayes(log_densities, y, priors=None):
    weights = np.bincount(y) if priors is None else [*priors.values()]
    return softmax(np.column_stack(log_densities) + np.log(weights), axis=1)


def covariances(x, y, classifier, shrinkage):
    own = [np.cov(x[y == j].T) for j in range(3)]
    pooled = np.average(own, axis=0, weights=np.bincount(y) - 1)
    diagonal = np.diag(pooled.diagonal())
    return [(1 - shrinkage) * each + shrinkage * diagonal for each in (own if classifier == "qda" else [pooled] * 3)]


@given_or_not
@pytest.mark.parametrize("classifier", ["lda", "qda"])
@pytest.mark.parametrize(("columns", "shrinkage"), [(3, 0), (3, 0.4), (3, 1), (60, 0.4)])
def test_discriminants(classifier, columns, shrinkage, priors):
    (x, y), new = clouds(40, columns, 3), clouds(30, columns, 3, seed=1)[0]
    model = fit(x, y, {"type": classifier, "shrinkage": shrinkage, "priors": priors})
    spreads = covariances(x, y, classifier, shrinkage)
    logs = [multivariate_normal(x[y == j].mean(axis=0), spreads[j]).logpdf(new) for j in range(3)]
    assert_allclose(probabilities(model, new), bayes(logs, y, priors), atol=1e-9)


@pytest.mark.parametrize("standardize", [False, True])
def test_means_and_covariances_are_in_the_datas_units(standardize):
    x, y = clouds(90, 3, 3)
    x = x * [1000, 1, 0.01] + 7
    lda, qda = (fit(x, y, classifier, standardize=standardize).summary() for classifier in ("lda", "qda"))
    assert_allclose(lda["covariance"], covariances(x, y, "lda", 0)[0])
    assert_allclose([*qda["covariances"].values()], covariances(x, y, "qda", 0))
    for summary in lda, qda:
        assert_allclose([*summary["means"]["1"].values()], x[y == 1].mean(axis=0))


@given_or_not
@pytest.mark.parametrize("bandwidth", [None, 0.3, 1e-4])
def test_kernel_density(bandwidth, priors):
    (x, y), new = clouds(60, 2, 3), clouds(30, 2, 3, seed=1)[0] * 3
    logs = []
    for j in range(3):
        rows = standardised(x)[y == j]
        width = bandwidth or len(rows) ** (-1 / 6)
        bumps = [multivariate_normal(row, width**2).logpdf(standardised(new, x)) for row in rows]
        logs.append(np.logaddexp.reduce(bumps) - np.log(len(rows)))
    model = fit(x, y, {"type": "kernel_density", "bandwidth": bandwidth, "priors": priors})
    assert_allclose(probabilities(model, new), bayes(logs, y, priors), atol=1e-9)


@given_or_not
def test_a_mixture_of_one_is_the_maximum_likelihood_normal_plus_the_floor(priors):
    x, y = clouds(90, 3, 3)
    z = standardised(x)
    normals = [(z[y == j].mean(axis=0), np.cov(z[y == j].T, bias=True) + 0.01 * np.eye(3)) for j in range(3)]
    model = fit(x, y, {"type": "gaussian_mixture", "components": 1, "priors": priors})
    assert_allclose(probabilities(model, x), bayes([multivariate_normal(*n).logpdf(z) for n in normals], y, priors))


def test_bic_finds_each_classs_clusters_and_the_summary_describes_the_density():
    centres = np.repeat([[0, 0], [8, 0], [0, 8], [8, 8]], 100, axis=0)
    x, y = centres + np.random.default_rng(0).normal(size=(400, 2)), np.repeat([0, 1, 1, 1], 100)
    model = fit(x, y, "gaussian_mixture")
    summary, between = model.summary(), np.random.default_rng(1).uniform(2, 6, (30, 2))
    assert summary["components"] == {"0": 1, "1": 3}
    densities = [
        sum(c["weight"] * multivariate_normal([*c["mean"].values()], c["covariance"]).pdf(between) for c in mixture)
        for mixture in summary["mixtures"].values()
    ]
    assert_allclose(probabilities(model, between), bayes(list(np.log(densities)), y))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_mixture_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(gaussian_mixture, "MAX_ITERATIONS", 1)
    assert "not_converged" in warned(fit(*clouds(), {"type": "gaussian_mixture", "components": 3}))


def test_a_column_constant_in_one_class_needs_shrinkage_in_qda():
    x, y = clouds()
    x[y == 1, 2] = 5
    error = refusal(matrix_table(x, y), "qda")
    assert error.code == "singular_covariance"
    assert error.detail.startswith("Within class '1', 'x2' is constant")
    assert fit(x, y, {"type": "qda", "shrinkage": 0.1}).rows == 120


@pytest.mark.parametrize("classifier", ["lda", "qda"])
def test_a_column_that_is_the_class_is_named(classifier):
    x, y = clouds()
    assert "'x3' is constant within every class" in refusal(matrix_table(np.c_[x, y], y), classifier).detail
