"""Each quick way to refit gives what the recipe gives, or declines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.training import fitting
from tests.scoring.training import clouds, matrix_table, probabilities, table, train


def prepared(data, classifier, **fields):
    model, cases, _ = train(data, classifier, **fields)

    def refit(copies):
        return probabilities(fitting.fit(model.recipe, cases.take(np.arange(len(cases)).repeat(copies))), cases.values)

    return model.recipe.classifier, fitting.design(model.recipe, cases), refit


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize(
    ("classes", "priors", "expand"), [(2, None, {"degree": 2}), (3, None, None), (2, {"0": 0.3, "1": 0.7}, None)]
)
def test_closed_form_leave_one_out(kind, classes, priors, expand):
    x, y = clouds(48, 2, classes)
    classifier, design, refit = prepared(matrix_table(x * [1e6, 1], y), {"type": kind, "priors": priors}, expand=expand)
    expected = [refit(copies)[row] for row, copies in enumerate(1 - np.eye(48, dtype=int))]
    assert_allclose(classifier.leave_one_out(design), expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_leave_one_out_declines_with_shrinkage_or_a_row_that_holds_up_a_column(kind):
    x, y = clouds()
    lone = np.isin(np.arange(120), [np.argmax(y == 0), np.argmax(y == 1)] if kind == "qda" else [0])
    for columns, shrinkage in (x, 0.2), (np.c_[x, lone], 0):
        classifier, design, _ = prepared(matrix_table(columns, y), {"type": kind, "shrinkage": shrinkage})
        assert classifier.leave_one_out(design) is None


def test_the_logistic_refitter_on_bootstraps_folds_and_single_rows():
    classifier, design, refit = prepared(matrix_table(*clouds(200, 3, 2)), "logistic")
    quick, rows = classifier.refitter(design), np.arange(200)
    bootstraps = np.random.default_rng(0).multinomial(200, np.full(200, 1 / 200), 5)
    for copies in (*bootstraps, (rows % 3 > 0).astype(int), (rows > 0).astype(int)):
        assert_allclose(quick(copies.astype(float), rows[::-3]), refit(copies)[::-3], atol=1e-7)


def test_the_logistic_refitter_declines_what_the_recipe_would_warn_of():
    x, y = clouds()
    site = np.resize(["east", "north", "west", "west", "east"], 120)
    classifier, design, _ = prepared(table(a=x[:, 0], site=site, y=y), "logistic")
    quick = classifier.refitter(design)
    for kept in site != "north", site != "east", (site != "north") | (y == 1), y == 0:
        assert quick(kept.astype(float), slice(None)) is None


def test_a_penalised_fit_has_no_refitter():
    classifier, design, _ = prepared(matrix_table(*clouds()), {"type": "logistic", "ridge": 1})
    assert classifier.refitter(design) is None
