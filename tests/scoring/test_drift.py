from functools import cache

import numpy as np
import pytest

from oddsmith.errors import InvalidError
from oddsmith.monitoring.drift import drift
from tests.scoring.training import clouds, fit, matrix_table, probabilities, table, train

X, Y = clouds(1000, 2)
A = X[:, 0]
SITES = np.resize(["east", "north", "west", "west", "east"], 1000)


@cache
def model():
    return train(table(a=A, site=SITES, y=Y)).model


def psi(expected, actual):
    expected, actual = (np.maximum(np.divide(counts, np.sum(counts)), 1e-4) for counts in (expected, actual))
    return np.sum((actual - expected) * np.log(actual / expected))


def decile_psi(old, new):
    edges = [-np.inf, *np.quantile(old, np.arange(1, 10) / 10), np.inf]
    return psi(np.histogram(old, edges)[0], np.histogram(new, edges)[0])


@pytest.mark.parametrize(("shift", "status"), [(0.1, "stable"), (0.55, "shifted"), (1, "drifted"), (100, "drifted")])
def test_numbers_and_the_score_are_binned_by_training_deciles(shift, status):
    codes = np.unique(SITES, return_inverse=True)[1]
    found = drift(model(), table(a=A + shift, site=SITES))
    assert (found.features[0].psi, found.features[0].status) == (pytest.approx(decile_psi(A, A + shift)), status)
    assert found.features[1].psi == pytest.approx(0)
    old, new = (probabilities(model(), np.c_[a, codes])[:, 1] for a in (A, A + shift))
    assert found.score.psi == pytest.approx(decile_psi(old, new))


def test_new_levels_and_missing_values_are_counted_in_bins_of_their_own():
    found = drift(model(), table(a=A, site=["EAST"] * 700 + ["west"] * 100 + ["moon"] * 150 + [None] * 50))
    site = found.features[1]
    assert site.psi == pytest.approx(psi([400, 200, 400, 0, 0], [700, 0, 100, 150, 50]))
    assert (site.missing, site.unseen, site.unseen_values) == (50, 150, ["moon"])
    assert "200 of 1,000 rows cannot be scored" in found.warnings[0].message


def test_a_dataset_with_no_scorable_row_has_drifted():
    found = drift(model(), table(a=["tall", "short"], site=["east", "west"]))
    assert (found.score.status, found.features[0].unseen) == ("drifted", 2)
    assert [notice.code for notice in found.warnings] == ["rows_not_scored", "few_rows"]


@pytest.mark.parametrize("missing", ["drop", "impute"])
@pytest.mark.parametrize("classifier", ["logistic", "knn", "svm"])
def test_a_models_own_dataset_has_not_moved_even_with_gaps(classifier, missing):
    data = table(a=np.where(np.arange(1000) < 200, np.nan, A), site=SITES, y=Y)
    found = drift(train(data, classifier, missing=missing).model, data)
    assert [found.score.psi, *(feature.psi for feature in found.features)] == pytest.approx([0, 0, 0], abs=1e-9)


@pytest.mark.parametrize("common", [0, 1])
def test_a_value_that_fills_every_decile_does_not_hide_a_shift(common):
    def flags(rare):
        return np.where(np.arange(1000) < rare, 1 - common, common)[:, None]

    found = drift(fit(flags(50), Y), matrix_table(flags(500), Y))
    assert found.features[0].psi == pytest.approx(psi([50, 950], [500, 500]))


def test_above_two_classes_the_score_is_that_of_the_class_that_moved_most():
    x, y = clouds(600, 3, 3)
    fitted, moved = fit(x, y), x + np.array([0, 1, 0])
    by_class = map(decile_psi, probabilities(fitted, x).T, probabilities(fitted, moved).T)
    assert drift(fitted, matrix_table(moved, y)).score.psi == pytest.approx(max(by_class))


def test_a_missing_column_is_refused():
    with pytest.raises(InvalidError, match="no column 'site'"):
        drift(model(), table(a=A, y=Y))
