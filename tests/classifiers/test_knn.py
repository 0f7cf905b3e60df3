import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.scoring.training import clouds, fit, probabilities, standardised


def slow_shares(x, y, new, k):
    distances = np.linalg.norm(new[:, None] - x, axis=2)
    near = distances <= np.sort(distances)[:, [k - 1]] * (1 + 1e-9)
    return near @ np.eye(y.max() + 1)[y] / near.sum(axis=1, keepdims=True)


def assert_scores(model, new, expected):
    """Together, and one at a time."""
    assert_allclose(probabilities(model, new), expected)
    encoded = model.encoder.encode(new).tolist()
    assert_allclose([model.fitted.score_one(row).probabilities for row in encoded], expected)


@pytest.mark.parametrize("k", [1, 2, 7, 100, 1500])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_every_row_tied_with_the_kth_counts(k, decimals):
    (x, y), new = clouds(1500, 3, 3), clouds(100, 3, 3, seed=1)[0]
    x, new = x.round(decimals), new.round(decimals)
    expected = slow_shares(standardised(x), y, standardised(new, x), k)
    assert_scores(fit(x, y, {"type": "knn", "k": k}), new, expected)


@pytest.mark.parametrize("spoil", [lambda x: x + 1e9, lambda x: x * 1e-60, lambda x: x * [1e8, 1, 1e-8]])
def test_unstandardised_rows_keep_their_neighbours_at_any_scale(spoil):
    (x, y), new = clouds(600), clouds(100, seed=1)[0]
    x, new = spoil(x.round(1)), spoil(new.round(1))
    assert_scores(fit(x, y, "knn", standardize=False), new, slow_shares(x, y, new, 5))


@pytest.mark.parametrize(("gap", "share"), [(1e-10, 0.5), (1e-8, 0)])
def test_a_tie_is_within_a_billionth(gap, share):
    model = fit(np.array([[-1], [1 + gap], [9.5], [-9.5]]), [0, 1, 1, 0], {"type": "knn", "k": 1}, standardize=False)
    labels, shares, _ = model.predict(np.zeros((1, 1)))[:3]
    assert (labels[0], shares[0, 1]) == (0, share)
