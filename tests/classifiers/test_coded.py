"""Levels kept as codes give what their dummies give."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith.classifiers.generative.lda import Lda
from oddsmith.classifiers.linear import newton
from oddsmith.classifiers.linear.logistic import Logistic
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.errors import InvalidError
from tests.classifiers.designs import design

ROWS = 1500
NUMBERS = {
    "plain": lambda x: x * [1, 1e6, 1e-6] + [3, 0, 0],
    "offset": lambda x: x + np.array([1e7, 0, 0]),
    "nearly collinear": lambda x: np.column_stack([x[:, 0], x[:, 0] + 1e-4 * x[:, 1], x[:, 2]]),
    "none": lambda x: x[:, :0],
}


def both(numbers="plain", classes=2, sizes=(4, 12, 2), **fields):
    """One design, dense and coded. The dense columns lie between the first coded feature's and the others'."""
    random = np.random.default_rng(0)
    x, levels = random.normal(size=(ROWS, 3)), random.integers(sizes, size=(ROWS, len(sizes)))
    y = np.digitize(x[:, 0] + np.sin(levels).sum(axis=1) + random.logistic(size=ROWS), np.arange(classes - 1))
    dense = NUMBERS[numbers](x)
    starts = np.cumsum([0, *np.subtract(sizes, 1)]) + dense.shape[1] * (np.arange(len(sizes) + 1) > 0)
    codes = np.where(levels > 0, starts[:-1] + levels - 1, starts[-1]).astype(np.int32)
    matrix = CodedMatrix(dense, sizes[0] - 1 + np.arange(dense.shape[1]), codes, int(starts[-1]))
    dummies = [levels[:, [j]] == np.arange(1, size) for j, size in enumerate(sizes)]
    full = design(np.hstack([dummies[0], dense, *dummies[1:]]), y, **fields)
    return full, replace(full, x=dense, coded=matrix)


def test_the_matrix_does_what_its_dense_form_does():
    full, coded = both()
    x, matrix, weights = full.x, coded.coded, np.linspace(0, 2, ROWS)
    assert_array_equal(matrix.to_dense(), x)
    assert_array_equal(matrix.take(np.arange(3)).ranges(), [x[:3].min(axis=0), x[:3].max(axis=0)])
    assert_allclose(matrix.sums(weights) / weights.sum(), np.average(x, axis=0, weights=weights))
    assert_allclose(matrix.scatter(x.std(axis=0)), ROWS * np.corrcoef(x.T), atol=1e-9)
    many = matrix.take(np.tile(np.arange(ROWS), 50))
    assert_allclose(many.scatter(x.std(axis=0)), 50 * ROWS * np.corrcoef(x.T), atol=1e-7)


@pytest.mark.parametrize("numbers", NUMBERS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("settings", [Logistic(), Logistic(ridge=3), Lda(), Lda(shrinkage=0.2)], ids=str)
def test_fits_and_scores_agree(settings, classes, numbers):
    full, coded = both(numbers, classes)
    expected, found = settings.fit(full).fitted, settings.fit(coded).fitted
    for form in (expected, found):
        assert_allclose(form.score_coded(coded.coded).probabilities, expected.score(full.x).probabilities, atol=1e-8)
    assert_allclose(found.log_odds(full.x), expected.log_odds(full.x), atol=1e-7)


@pytest.mark.parametrize("numbers", NUMBERS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weights", [None, np.resize([0.5, 1.5], ROWS)], ids=["unweighted", "weighted"])
def test_estimates_and_standard_errors_agree(numbers, classes, weights):
    tables = [Logistic().fit(it).fitted.summary(it.classes, it.terms) for it in both(numbers, classes, weights=weights)]
    expected, found = ([(row["estimate"], row["std_error"]) for row in table["coefficients"]] for table in tables)
    assert_allclose(found, expected, rtol=2e-5)


def test_many_classes_and_levels_fit_without_a_hessian_and_from_a_subsample(monkeypatch):
    monkeypatch.setattr(newton, "SUBSAMPLE_ROWS", 400)
    full, coded = both(classes=4, sizes=(40, 40))
    expected, found = (Logistic(ridge=1).fit(it).fitted.score(full.x).probabilities for it in (full, coded))
    assert_allclose(found, expected, atol=1e-6)


def test_a_level_with_one_class_is_named():
    designs = both()
    y = np.where(designs[0].x[:, 8] == 1, 0, designs[0].y)
    expected, found = (Logistic().fit(replace(it, y=y)).warnings for it in designs)
    assert found == expected
    assert "separation: 'x8' can" in found[0].message


def test_lda_leaves_one_out_and_refuses_a_telling_dummy_alike():
    full, coded = both()
    assert_allclose(Lda().leave_one_out(coded), Lda().leave_one_out(full), atol=1e-10)
    with pytest.raises(InvalidError, match="'x17' is constant within every class"):
        Lda().fit(replace(coded, y=full.x[:, 17].astype(int)))


@pytest.mark.parametrize("weights", [None, np.resize([0.5, 1.5], ROWS)], ids=["unweighted", "weighted"])
def test_the_quick_refit_is_the_plain_one_or_declines(weights):
    full, coded = both(weights=weights)
    refit = Logistic().refitter(coded)
    fold, drawn = np.flatnonzero(np.arange(ROWS) % 10), np.random.default_rng(0).integers(ROWS, size=ROWS)
    for rows in (fold, drawn, np.arange(ROWS)):
        plain = Logistic().fit(design(full.x[rows], full.y[rows], weights=None if weights is None else weights[rows]))
        found = refit(np.bincount(rows, minlength=ROWS) * 1.0, slice(None))
        assert_allclose(found, plain.fitted.score(full.x).probabilities, atol=1e-7)
    assert refit(1 - full.x[:, 8], rows) is None
    assert refit(1 - full.x[:, 8] * full.y, rows) is None


@pytest.mark.parametrize("numbers", ["plain", "nearly collinear"])
def test_a_start_saves_steps_and_a_bad_one_does_no_harm(numbers):
    for data in both(numbers):
        cold = Logistic().fit(data).fitted
        warm = Logistic().fit(replace(data, start=cold)).fitted
        misled = Logistic().fit(replace(data, start=replace(cold, coefficients=-500 * cold.coefficients))).fitted
        assert warm.iterations == 1 < cold.iterations
        assert_allclose([warm.deviance, misled.deviance], cold.deviance)
