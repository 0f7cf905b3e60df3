import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from oddsmith.metrics.calibration import fit_intercept, fit_line, logit


def outcomes(seed, rows=2000):
    """Log-odds with heavy tails, on a scale that may be far from the truth."""
    random = np.random.default_rng(seed)
    truth = random.standard_t(3, rows) * 2 - 2
    y = (random.random(rows) < expit(truth)).astype(np.int64)
    return truth * [1, 0.1, 30, -1][seed % 4] + seed, y, random.uniform(1, 20, rows) if seed % 3 else None


def test_only_certainties_are_moved_in():
    assert logit(np.array([0, 1e-20, 0.5, 1])) == pytest.approx([-13.815509558, -46.05170186, 0, 13.815509558])
    assert logit(np.array(0.5)) == 0


@pytest.mark.parametrize("seed", range(8))
def test_the_line_is_scikit_learns(seed):
    x, y, weights = outcomes(seed, rows=30_000 if seed > 3 else 2000)
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x[:, None], y, weights)
    assert fit_line(x, y, weights) == pytest.approx((expected.intercept_[0], expected.coef_[0, 0]), abs=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_the_intercept_makes_the_mean_probability_the_positive_share(seed):
    x, y, weights = outcomes(seed)
    moved = expit(x + fit_intercept(x, y, weights))
    assert np.average(moved, weights=weights) == pytest.approx(np.average(y, weights=weights), abs=1e-10)


@pytest.mark.parametrize(
    ("x", "y"), [([1, 2, 3], [0, 0, 0]), ([2, 2, 2], [0, 1, 0]), ([1, 2, 2, 3], [0, 0, 1, 1]), ([1, 2], [1, 0])]
)
def test_a_line_with_no_finite_estimate(x, y):
    assert fit_line(np.array(x, dtype=float), np.array(y)) is None
