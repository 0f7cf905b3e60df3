import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from oddsmith.classifiers.numerics.folds import assign_folds
from oddsmith.limits import Limits
from oddsmith.training import fitting
from tests.scoring.training import clouds, fit, matrix_table, probabilities, refusal, table, train

X, Y = clouds()


def values(model):
    return [trial.value for trial in model.tuning.trials]


@pytest.mark.parametrize(
    ("metric", "figure", "best"),
    [
        (None, roc_auc_score, np.argmax),
        ("log_loss", log_loss, np.argmin),
        ("brier", brier_score_loss, np.argmin),
        ("error", lambda y, p: np.mean((p > 0.5) != y), np.argmin),
    ],
)
def test_the_table_is_that_of_separate_fits_on_the_same_folds(metric, figure, best):
    ridges, fold, expected = [1000, 1, 30], assign_folds(Y, 3, 4), []
    for ridge in ridges:
        held_out = np.empty(120)
        for k in range(3):
            refit = fit(X[fold != k], Y[fold != k], {"type": "logistic", "ridge": ridge})
            held_out[fold == k] = probabilities(refit, X[fold == k])[:, 1]
        expected.append(figure(Y, held_out))
    model = fit(X, Y, tune={"grid": {"ridge": ridges}, "folds": 3, "metric": metric}, seed=4)
    assert values(model) == pytest.approx(expected)
    assert model.tuning.chosen == {"ridge": ridges[best(expected)]}
    assert model.summary() == fit(X, Y, {"type": "logistic", **model.tuning.chosen}).summary()


@pytest.mark.parametrize(
    ("classifier", "grid"),
    [
        ("knn", {"k": [60, 5]}),
        ("svm", {"cost": [1], "gamma": [1e-4, 1]}),
        ("kernel_density", {"bandwidth": [50, 0.3]}),
        ({"type": "kernel_lda", "kernel": "polynomial"}, {"degree": [1, 2]}),
        ("lda", {"expand.degree": [1, 2]}),
    ],
)
def test_any_setting_is_tuned_to_find_a_curved_boundary(classifier, grid):
    y = (np.linalg.norm(X[:, :2] - X[:, :2].mean(axis=0), axis=1) > 1.4).astype(int)
    model = fit(X[:, :2], y, classifier, tune={"grid": grid, "metric": "error"})
    assert model.tuning.chosen == {name: tried[-1] for name, tried in grid.items()}


def test_many_classes_are_tuned_by_error_and_progress_rises():
    model, cases, _ = train(matrix_table(*clouds(120, 3, 3)), "knn", tune={"grid": {"k": [1, 5, 9]}})
    shares = []
    fitting.fit(model.recipe, cases, shares.append)
    assert model.tuning.metric == "error"
    assert 0 < shares[0] < shares[1] < shares[2] < 1


def test_a_combination_that_cannot_be_fitted_is_recorded_and_passed_over():
    tuning = fit(X, Y, "knn", tune={"grid": {"k": [110, 5]}}).tuning
    assert (tuning.trials[0].value, tuning.chosen) == (None, {"k": 5})
    assert "k is 110" in tuning.trials[0].error


def test_groups_and_a_bootstraps_copies_are_never_parted():
    x, y = clouds(100, 2, gap=0)
    rows, tune = np.arange(100).repeat(3), {"grid": {"k": [1]}, "metric": "error"}
    repeated = table(a=x[rows, 0], b=x[rows, 1], person=rows, y=y[rows])
    leaking = train(repeated, "knn", features=["a", "b"], tune=tune).model
    grouped = train(repeated, "knn", tune=tune | {"group_column": "person"}).model
    model, cases, _ = train(matrix_table(x, y), "knn", tune=tune)
    assert values(leaking)[0] < 0.1
    assert values(grouped)[0] > 0.3
    assert values(fitting.fit(model.recipe, cases.take(rows)))[0] > 0.3


@pytest.mark.parametrize(
    ("tune", "code"),
    [
        ({"grid": {"cost": [1]}}, "invalid_grid"),
        ({"grid": {"k": [5, 0]}}, "invalid_grid"),
        ({"grid": {"type": ["lda"]}}, "invalid_grid"),
        ({"grid": {"k": [1, 2, 3], "expand.degree": [1, 2]}}, "grid_too_large"),
        ({"grid": {"k": [1]}, "folds": 41}, "too_many_folds"),
        ({"grid": {"k": [500]}}, "k_too_large"),
        ({"grid": {"k": [110]}}, "tuning_failed"),
        ({"grid": {"k": [1]}, "group_column": "y"}, "group_column_in_use"),
    ],
)
def test_a_search_that_cannot_work_is_refused(tune, code):
    assert refusal(matrix_table(X, Y), "knn", tune=tune, limits=Limits(max_grid_size=5)).code == code
