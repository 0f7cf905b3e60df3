"""Awkward data gets the right answer, or a message that names the cause."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.training.preparation import cases_to_judge
from tests.scoring.training import clouds, coefficients, matrix_table, read, recipe, refusal, table, train, warned

X, Y = clouds(60, 2)
A, B = X.T
SITES = np.resize(["east", "north", "west"], 60)
ANSWERS = np.array(["no", "yes"])[Y]


def data(**changes):
    return table(**{"a": A, "b": B, "site": SITES, "y": ANSWERS} | changes)


def without(column, rows):
    return [None if row in rows else value for row, value in enumerate(column.tolist())]


def starting(first, column):
    return [*first, *map(str, column[len(first) :])]


@pytest.mark.parametrize(
    ("columns", "fields", "code", "words"),
    [
        ({"y": ["no"] * 60}, {}, "one_class", ["'no'"]),
        ({"a": np.where(Y, np.nan, A)}, {"missing": "drop"}, "one_class", ["'no'", "usable rows"]),
        ({"y": A * B}, {}, "continuous_target", ["'y'", "bands"]),
        ({"y": np.arange(60) % 20 / 4 + 0.1}, {}, "continuous_target", ["20"]),
        ({"y": [f"c{row % 55}" for row in range(60)]}, {}, "too_many_classes", ["55", "50"]),
        ({}, {"features": ["a", "y"]}, "target_among_features", ["'y'"]),
        ({}, {"features": ["a", "a"]}, "repeated_feature", ["'a'"]),
        ({}, {"features": ["Sites"]}, "unknown_column", ["Did you mean 'site'"]),
        ({}, {"features": ["a"], "categorical": ["b"]}, "categorical_not_a_feature", ["'b'"]),
        ({}, {"classifier": {"type": "knn", "k": 61}}, "k_too_large", ["61", "60"]),
        ({"a": without(A, [0])}, {"classifier": {"type": "knn", "k": 60}, "missing": "drop"}, "k_too_large", ["59"]),
        ({}, {"classifier": {"type": "lda", "priors": {"no": 0.5, "Ja": 0.5}}}, "invalid_priors", ["'Ja'", "'yes'"]),
        ({}, {"classifier": {"type": "lda", "priors": {"no": 1}}}, "invalid_priors", ["lacks 'yes'"]),
        ({"y": starting(["odd"] * 3, ANSWERS)}, {"classifier": "qda"}, "class_too_small", ["'odd'", "shrinkage"]),
        ({"y": starting(["odd"], ANSWERS)}, {"classifier": "qda"}, "class_too_small", ["'odd'", "shrinkage"]),
        ({"y": starting(["odd"], ANSWERS)}, {"classifier": "gaussian_mixture"}, "class_too_small", ["'odd'"]),
        ({}, {"positive_class": "maybe"}, "unknown_class", ["'maybe'", "'no', 'yes'"]),
        ({"y": SITES}, {"features": ["a"], "positive_class": "east"}, "positive_class_needs_two_classes", ["3"]),
        ({"y": SITES}, {"features": ["a"], "threshold": 0.3}, "threshold_needs_two_classes", ["3"]),
        ({"a": without(A, [4])}, {"missing": "error"}, "missing_values", ["1 in 'a'"]),
        (
            {"a": without(A, range(30)), "b": without(B, range(30, 60))},
            {"missing": "drop"},
            "no_complete_rows",
            ["30 in 'b'", "impute"],
        ),
        ({"a": starting(["1", "12O4.5"], A)}, {}, "stray_value", ["'12O4.5'", "line 3"]),
        ({"a": A * 1e150}, {}, "value_too_large", ["'a'"]),
        ({"a": [7] * 60}, {"features": ["a"]}, "no_usable_features", ["'a'", "constant"]),
        ({"a": ["2020-01-05", "2021-03-04"] * 30}, {"features": ["a"]}, "unusable_feature", ["'a'", "dates"]),
        ({}, {"limits": Limits(max_terms=3)}, "too_many_terms", ["4 columns"]),
        ({}, {"expand": {"degree": 20}, "limits": Limits(max_terms=600)}, "expansion_too_large", ["650", "polynomial"]),
    ],
)
def test_each_refusal_has_its_own_words(columns, fields, code, words):
    error = refusal(data(**columns), **fields)
    assert error.code == code
    assert [word for word in words if word not in error.detail] == []


def test_priors_must_sum_to_one():
    with pytest.raises(ValidationError, match=r"sum to 0\.9"):
        recipe({"type": "lda", "priors": {"no": 0.5, "yes": 0.4}})


def test_thousands_of_levels_are_refused_by_column():
    error = refusal(table(code=[f"c{row % 2000}" for row in range(8000)], y=[0, 1] * 4000), categorical=["code"])
    assert error.code == "too_many_levels"
    assert "'code' has 2,000 levels" in error.detail


@pytest.mark.parametrize("classifier", ["lda", "qda"])
def test_more_columns_than_rows_point_to_shrinkage(classifier):
    assert "shrinkage" in refusal(matrix_table(*clouds(20, 40)), classifier).detail


@pytest.mark.parametrize("classifier", ["logistic", "lda", "qda"])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_constant_and_later_collinear_columns_go_by_name_whatever_the_units(classifier, unit):
    extra = table(a=A, flat=[0.1 * unit] * 60, b=B / unit, both=(A - 3 * B + 5) * unit, y=Y)
    model, _, predictions = train(extra, classifier)
    assert model.encoder.names == ("a", "b")
    assert "'flat'" in warned(model)["constant_columns"]
    assert "columns: 'both'." in warned(model)["collinear_columns"]
    assert_allclose(predictions.probabilities, train(table(a=A, b=B, y=Y), classifier).predictions.probabilities)


def test_the_order_of_features_decides_which_goes_and_a_penalty_keeps_both():
    twins = data(b=2 * A)
    assert train(twins, features=["b", "a"]).model.encoder.names == ("b",)
    assert train(twins, {"type": "logistic", "ridge": 1}, features=["b", "a"]).model.encoder.names == ("b", "a")


def test_a_close_but_distinct_column_is_kept():
    assert not train(data(b=A + B / 1000)).model.warnings


def test_identifiers_stay_out_of_the_default_features_and_the_model_says_so():
    model = train(data(ticket=[f"T-{row:04}" for row in range(60)])).model
    assert model.recipe.features == ["a", "b", "site"]
    assert "'ticket' (identifier)" in warned(model)["columns_left_out"]


def test_incomplete_rows_are_dropped_and_counted_by_column():
    model, cases, _ = train(
        data(a=without(A, [0, 1]), site=without(SITES, [1, 2, 3]), y=without(ANSWERS, [4])), missing="drop"
    )
    assert "5 of 60 rows" in warned(model)["rows_dropped"]
    assert "1 in 'y', 2 in 'a', 3 in 'site'" in warned(model)["rows_dropped"]
    assert_array_equal(cases.rows, range(5, 60))
    complete = train(table(a=A[5:], b=B[5:], site=SITES[5:], y=ANSWERS[5:])).model
    assert coefficients(model) == pytest.approx(coefficients(complete))


def test_imputing_fills_in_the_median_and_commonest_level_when_training_and_predicting():
    model = train(data(a=without(A, [0]), site=without(SITES, [0, 1])), missing="impute").model
    median = np.median(A[1:])
    filled = train(data(a=[median, *A[1:]], site=starting(["west"] * 2, SITES))).model
    assert coefficients(model) == pytest.approx(coefficients(filled))
    assert "1 in 'a', 2 in 'site'" in warned(model)["values_imputed"]
    gappy, full = model.predict(np.array([[np.nan, 1, np.nan], [median, 1, 2]])).probabilities
    assert_allclose(gappy, full)


def test_a_level_or_class_seen_only_in_dropped_rows_is_forgotten():
    model = train(
        data(a=without(A, [0]), site=starting(["abroad"], SITES), y=starting(["maybe"], ANSWERS)), missing="drop"
    ).model
    assert (model.classes, model.features[2].levels) == (("no", "yes"), ("east", "north", "west"))


@pytest.mark.parametrize(
    ("pair", "assumed"),
    [(("0", "1"), False), (("false", "true"), False), (("No", "Yes"), False), (("2", "10"), True), (("a", "b"), True)],
)
def test_labels_keep_their_spelling_and_natural_order(pair, assumed):
    model, cases, _ = train(data(y=np.array(pair)[Y]))
    assert (model.classes, model.positive_class) == (pair, pair[1])
    assert_array_equal(cases.y, Y)
    assert ("positive_class_assumed" in warned(model)) == assumed


@pytest.mark.parametrize(("pair", "chosen"), [(["2", "10"], 2), (["FALSE", "TRUE"], False), (["a", "b"], "a")])
def test_a_chosen_positive_class_draws_no_warning(pair, chosen):
    model = train(data(y=np.array(pair)[Y]), positive_class=chosen).model
    assert (model.positive, model.warnings) == (0, ())


def test_a_test_set_is_coded_as_the_training_rows_were():
    cases, warnings = cases_to_judge(read("y,site,b,a\nYES,West,1,2\nyes,NA,1,3\n"), train(data()).model)
    assert (cases.values.tolist(), cases.y.tolist()) == ([[2, 1, 2]], [1])
    assert [notice.code for notice in warnings] == ["rows_dropped", "selective_drop"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"y": starting(["maybe"], ANSWERS)}, "holds 'maybe'"), ({"site": starting(["moon"], SITES)}, "Line 2.*'moon'")],
)
def test_a_test_set_with_an_unseen_class_or_level_says_which(changes, words):
    with pytest.raises(InvalidError, match=words):
        cases_to_judge(data(**changes), train(data()).model)
