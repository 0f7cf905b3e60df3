"""Logistic regression with sampling weights."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from oddsmith.classifiers.linear import newton
from oddsmith.classifiers.linear.logistic import Logistic
from tests.classifiers.designs import design
from tests.scoring.training import clouds

COPIES = np.resize([1, 3, 5], 300)


def weighted(classes):
    return design(*clouds(300, 3, classes), weights=COPIES / COPIES.mean())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("ridge", [0, 4])
def test_a_weight_is_so_many_copies_of_the_row(classes, ridge):
    data = weighted(classes)
    repeated = Logistic(ridge=ridge * COPIES.mean()).fit(design(data.x.repeat(COPIES, axis=0), data.y.repeat(COPIES)))
    form = Logistic(ridge=ridge).fit(data).fitted
    assert_allclose(form.score(data.x).probabilities, repeated.fitted.score(data.x).probabilities, atol=1e-9)
    assert form.null_deviance == pytest.approx(repeated.fitted.null_deviance / COPIES.mean())


@pytest.mark.parametrize("classes", [2, 3])
def test_standard_errors_are_the_sandwich_ones(classes):
    data = weighted(classes)
    form = Logistic().fit(data).fitted
    reported = slice(1, 2) if classes == 2 else slice(0, 2)
    p, observed = form.score(data.x).probabilities[:, reported], np.eye(classes)[data.y][:, reported]
    rows = list(zip(np.column_stack([np.ones(300), data.x]), p, observed, COPIES, strict=True))
    bread = np.linalg.inv(sum(w * np.kron(block_diag(*q) - np.outer(q, q), np.outer(z, z)) for z, q, _, w in rows))
    scores = np.array([w * np.kron(y - q, z) for z, q, y, w in rows])
    summary = form.summary(data.classes, data.terms)
    expected = np.sqrt(np.diag(bread @ scores.T @ scores @ bread))
    assert_allclose([row["std_error"] for row in summary["coefficients"]], expected, rtol=1e-5)
    assert summary["aic"] is None
    assert "HC0" in summary["note"]


def test_the_quick_refit_keeps_the_weights():
    data, drawn = weighted(2), np.random.default_rng(0).integers(300, size=300)
    resample = replace(data, x=data.x[drawn], y=data.y[drawn], weights=data.weights[drawn])
    quick = Logistic().refitter(data)(np.bincount(drawn, minlength=300) * 1.0, slice(None))
    assert_allclose(quick, Logistic().fit(resample).fitted.score(data.x).probabilities, atol=1e-7)


def test_starting_from_a_subsample_ends_at_the_same_fit(monkeypatch):
    data = weighted(2)
    expected = Logistic().fit(data).fitted.log_odds(data.x)
    monkeypatch.setattr(newton, "SUBSAMPLE_ROWS", 90)
    assert_allclose(Logistic().fit(data).fitted.log_odds(data.x), expected, atol=1e-8)
