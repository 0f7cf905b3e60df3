import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.scoring.transforms.terms import Shape, count_terms, expand
from oddsmith.training import fitting
from tests.scoring.training import clouds, coefficients, fit, probabilities, standardised, table, train, warned

X, Y = clouds(120, 2)
SITES = np.resize(["east", "north", "west", "west", "east"], 120)


def test_numbers_are_standardised_then_multiplied_and_dummies_stay_as_they_are():
    model, cases, _ = train(table(a=X[:, 0], site=SITES, y=Y), "knn", expand={"degree": 2})
    a, north, west = standardised(X[:, 0]), SITES == "north", SITES == "west"
    expected = {"a": a, "site[north]": north, "site[west]": west, "a^2": a * a}
    expected |= {"a:site[north]": a * north, "a:site[west]": a * west}
    assert model.encoder.names == tuple(expected)
    assert_allclose(model.encoder.encode(cases.values), np.column_stack([*expected.values()]))


def test_an_expansions_coefficients_are_those_of_the_products_in_own_units():
    a, b = (X * [100, 0.1] + [500, -2]).T
    expanded = train(table(a=a, b=b, y=Y), expand={"degree": 2}).model
    by_hand = train(table(**{"a": a, "b": b, "a^2": a * a, "a:b": a * b, "b^2": b * b}, y=Y)).model
    for figure in "estimate", "std_error":
        assert coefficients(expanded, figure) == pytest.approx(coefficients(by_hand, figure), rel=1e-5)


def test_the_square_of_a_two_valued_number_is_dropped_with_its_multiples():
    model = fit(np.c_[X[:, 0], SITES == "west"], Y, expand={"degree": 3})
    assert model.encoder.names == ("x0", "x1", "x0^2", "x0:x1", "x0^3", "x0^2:x1")
    assert "'x1^2', 'x0:x1^2', 'x1^3'" in warned(model)["collinear_columns"]


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize(("numeric", "dummies"), [(3, []), (0, [1, 4]), (2, [1, 2, 3])])
def test_terms_are_counted_without_being_built(numeric, dummies, degree):
    shapes = [Shape(1 + index, True) for index in range(numeric)] + [Shape(count, False) for count in dummies]
    assert count_terms(shapes, degree) == len(set(expand(shapes, degree)))


def test_a_numeric_column_taken_as_levels_is_ordered_by_value():
    model = train(table(grade=np.resize([10, 2, 1, 2, 10], 120), y=Y), categorical=["grade"]).model
    assert model.encoder.names == ("grade[2]", "grade[10]")


def test_a_refit_learns_its_fill_and_scale_from_its_own_rows():
    x, ridge = X.copy(), {"type": "logistic", "ridge": 5}
    x[::7, 0], x[60:] = np.nan, x[60:] * 50
    model, cases, _ = train(table(x0=x[:, 0], x1=x[:, 1], y=Y), ridge, missing="impute")
    refit = fitting.fit(model.recipe, cases.take(np.arange(60)))
    assert_allclose(probabilities(refit, x[:60]), probabilities(fit(x[:60], Y[:60], ridge, missing="impute"), x[:60]))


@pytest.mark.parametrize("level", ["east", "north"])
def test_a_refit_that_lacks_a_level_warns_and_still_scores_it(level):
    model, cases, _ = train(table(a=X[:, 0], site=SITES, y=Y))
    refit = fitting.fit(model.recipe, cases.take(np.flatnonzero(level != SITES)))
    assert f"'{level}' in 'site'" in warned(refit)["level_absent"]
    assert_allclose(probabilities(refit, cases.values).sum(axis=1), 1)
