"""What training does when nothing is asked."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.errors import InvalidError
from oddsmith.monitoring.drift import drift
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.outcomes import default_positive, is_good_outcome
from oddsmith.training import fitting
from tests.scoring.training import clouds, default, refusal, table, train, warned

X, Y = clouds(600, 3)
GRADES = [{"name": "A", "max_probability": 1}]


def data(blank=(), **changes):
    a = X[:, 0].copy()
    a[list(blank)] = np.nan
    return table(**{"a": a, "b": X[:, 1], "c": X[:, 2], "y": Y} | changes)


def answer(model, **row):
    return Answers.of(model, model.schema.read_records([{"a": 1, "b": 1, "c": 1} | row])).records()[0]


@pytest.mark.parametrize(
    ("target", "classes", "positive", "is_assumed"),
    [
        ("status", ("bad", "good"), "bad", False),
        ("status", ("Charged Off", "Fully Paid"), "Charged Off", False),
        ("status", ("default", "non-default"), "default", False),
        ("status", ("Default", "NoDefault"), "Default", False),
        ("status", ("fraud", "regular"), "fraud", False),
        ("status", ("closed", "good"), "closed", False),
        ("status", ("not paid", "paid"), "not paid", False),
        ("status", ("paid", "unpaid"), "unpaid", False),
        ("status", ("in default", "open"), "in default", False),
        ("status", ("paid late", "paid on time"), "paid late", False),
        ("status", ("nonperforming", "performing"), "nonperforming", False),
        ("status", ("K1", "K2"), "K2", True),
        ("status", ("default", "late"), "late", True),
        ("status", ("Baden", "Latest"), "Latest", True),
        ("default", ("No", "Yes"), "Yes", False),
        ("not.fully.paid", ("0", "1"), "1", False),
        ("current_dpd90", ("0", "1"), "1", False),
        ("not_yet_paid", ("0", "1"), "1", False),
        ("y", ("f", "t"), "t", False),
        ("missed_repayment", ("0", "1"), "1", False),
        ("isbad", ("0", "1"), "1", False),
        ("repaid", ("0", "1"), "1", True),
        *((name, ("0", "1"), "1", True) for name in ("isgood", "GOODLOAN", "paidoff", "approval", "good_bad")),
        ("isGood", ("false", "true"), "true", True),
        ("loan_approved", ("N", "Y"), "Y", True),
        ("no_default", ("0.0", "1.0"), "1.0", True),
    ],
)
def test_the_bad_outcome_is_positive(target, classes, positive, is_assumed):
    assert default_positive(target, classes) == (classes.index(positive), is_assumed)


@pytest.mark.parametrize(
    "asked", [{"classifier": "scorecard"}, {"grades": GRADES}, {"policy": {"offers": {"limit": "1"}}}]
)
def test_points_grades_and_policies_never_guess_their_direction(asked):
    assert refusal(data(y=np.array(["K1", "K2"])[Y]), **asked).code == "positive_class_required"
    assert refusal(data(repaid=Y), target="repaid", exclude=["y"], **asked).code == "positive_class_required"
    assert (
        refusal(data(y=np.array(["good", "bad"])[Y]), positive_class="good", **asked).code == "positive_class_is_good"
    )
    assert train(data(y=np.array(["K1", "K2"])[Y]), positive_class="K1", **asked).model.positive_class == "K1"


@pytest.mark.parametrize(
    ("blank", "like"), [(range(9), "impute"), (np.flatnonzero(Y)[:40], "impute"), (range(40), "indicate")]
)
@pytest.mark.parametrize("kind", ["logistic", "qda"])
def test_blanks_have_an_effect_only_if_there_are_enough_to_learn_it(kind, blank, like):
    model, _, found = train(data(blank), kind)
    assert_allclose(found.probabilities, train(data(blank), kind, missing=like).predictions.probabilities)
    assert (model.rows, answer(model, a=None)["imputed"]) == (len(Y), ["a"])
    with pytest.raises(InvalidError, match="column 'b': The value is missing"):
        answer(model, b=None)


def test_a_refit_fills_a_blank_that_its_own_rows_lacked():
    model, cases, _ = train(data([0]))
    refit = fitting.fit(model.recipe, cases.take(np.arange(1, len(Y))))
    assert_allclose(*refit.predict(np.array([[np.nan, 1, 1], [np.median(X[1:, 0]), 1, 1]])).probabilities)


def test_a_blanks_term_gives_way_where_a_class_covariance_would_be_singular():
    together = [*np.flatnonzero(Y)[:8], *np.flatnonzero(Y == 0)[:8]]
    b = X[:, 1].copy()
    b[[*together, *np.flatnonzero(Y == 0)[8:12]]] = np.nan
    assert refusal(data(together, b=b), "qda", missing="indicate").code == "singular_covariance"
    assert train(data(together, b=b), "qda").model.encoder.names == ("a", "a[missing]", "b", "c")


@pytest.mark.parametrize("kind", ["logistic", "additive"])
def test_an_empty_row_is_refused_unless_training_had_one(kind):
    empty = dict.fromkeys("abc")
    with pytest.raises(InvalidError) as refused:
        answer(train(data(), kind, missing="indicate").model, **empty)
    assert refused.value.code == "empty_row"
    with_one = data([0], b=[None, *X[1:, 1]], c=[None, *X[1:, 2]])
    assert answer(train(with_one, kind).model, **empty)["imputed"] == ["a", "b", "c"]


def test_codes_are_special_for_some_types_and_a_warning_for_the_others():
    coded = data(a=np.where(np.arange(len(Y)) % 4, X[:, 0], 365243))
    model = train(coded, "additive").model
    assert (model.inputs[0].special, "365243 in 'a'" in warned(model)["codes_found"]) == ((365243,), True)
    assert "365243 in 'a'" in warned(train(coded).model)["suspected_codes"]
    for kind in ("additive", "logistic"):
        model = train(coded, kind, transforms={"a": {"special": []}}).model
        assert (model.inputs[0].special, {"codes_found", "suspected_codes"} & set(warned(model))) == ((), set())


@pytest.mark.parametrize("kind", ["logistic", "scorecard", "additive", "boosted_trees"])
def test_a_column_of_only_codes_or_of_only_blanks_stops_nothing(kind):
    codes = np.where(np.arange(len(Y)) % 5, np.where(Y, 9999.0, -1), np.nan)
    fields = {"features": ["a", "b", "c"], "transforms": {"a": {"special": [9999, -1]}, "c": {"log": True}}}
    model = train(data(a=codes, c=[None] * len(Y)), kind, **fields).model
    assert answer(model, a=9999)["probability"] > answer(model, a=-1)["probability"]
    assert "'c'" in warned(model)["empty_features"]


def test_a_model_that_labels_nobody_says_what_threshold_would_serve():
    model = train(default(), target="default", features=["student"]).model
    assert "`threshold` of 0.0333" in warned(model)["threshold_too_high"]
    assert "threshold_too_high" not in warned(model.with_threshold(0.0333)) | warned(train(data()).model)


def test_a_book_has_not_drifted_from_its_own_weighted_sample():
    book = default()
    is_bad = book.labels("default").codes == 1
    kept = is_bad | (np.arange(len(book)) % 15 == 0)
    sample = table(balance=book.numbers("balance").values[kept], w=np.where(is_bad, 1, 15)[kept], y=is_bad[kept])
    found = drift(train(sample, weight_column="w").model, book)
    assert max(found.score.psi, found.features[0].psi) < 0.03
    assert drift(train(sample, exclude=["w"]).model, book).score.psi > 0.25


@pytest.mark.parametrize(
    ("target", "positive", "is_good"),
    [("default", 0, True), ("loan_repaid_flag", 1, True), ("repaid", 0, False), ("approved_amount_exceeded", 1, False)],
)
def test_only_a_plain_name_overrules_a_chosen_flag(target, positive, is_good):
    assert is_good_outcome(target, ("0", "1"), positive) == is_good
