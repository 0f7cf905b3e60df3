"""Derived columns are columns like any other, and callers never send them."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.monitoring.drift import drift
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.model_file import archive
from oddsmith.training import fitting
from oddsmith.training.derived import for_dataset, with_derived, with_foreseen
from oddsmith.training.preparation import cases_to_judge, prepare
from tests.scoring.training import read, recipe, refusal, table, train, warned

ROWS = 1200
DERIVE = {
    "strain": "LEAST(burden, 2)",
    "burden": "debt / income",
    "tenure": "MONTHS(hired, applied)",
    "housed": "CASE WHEN home IN ('OWN', 'parents') THEN 'settled' WHEN home IS NOT NULL THEN 'other' END",
    "young": "age < 30",
}
FEATURES = ["strain", "tenure", "housed", "young"]
OUTCOME = {
    "outcome": "CASE WHEN status IN ('Charged Off', 'Default') THEN 'bad' WHEN status = 'Fully Paid' THEN 'good' END"
}


@cache
def columns():
    random = np.random.default_rng(0)
    income, months = random.integers(0, 60, ROWS) * 100.0, random.integers(0, 200, ROWS)
    debt, age = random.uniform(0, 4000, ROWS).round(), random.integers(19, 70, ROWS)
    home = random.choice(["own", "parents", "rent", "boat"], ROWS)
    with np.errstate(all="ignore"):
        strain = np.where(income > 0, np.minimum(debt / income, 2), np.nan)
    is_bad = random.logistic(size=ROWS) < 1.5 * np.nan_to_num(strain) - months / 60 + (home == "rent") + (age < 30) - 1
    status = np.where(is_bad, random.choice(["Charged Off", "Default"], ROWS), "Fully Paid")
    raw = {
        "debt": debt,
        "income": income,
        "hired": [f"{month}-28" for month in np.datetime64("2020-06") - months],
        "applied": ["2020-06-01"] * ROWS,
        "home": home,
        "age": age,
        "status": np.where(np.arange(ROWS) % 6, status, "Current"),
        "y": is_bad * 1,
    }
    housed = np.where(np.isin(home, ["own", "parents"]), "settled", "other")
    return raw, {"strain": strain, "tenure": months, "housed": housed, "young": age < 30, "y": is_bad * 1}


def raw(**changes):
    return table(**columns()[0] | changes)


def answer(model, **changes):
    row = {"debt": 900, "income": 3000, "hired": "2015-01-01", "applied": "2020-06-01", "home": "own", "age": 40}
    return Answers.of(model, model.schema.read_records([row | changes])).records()[0]


@pytest.mark.parametrize("kind", ["logistic", "knn", "scorecard", "additive", "boosted_trees"])
def test_they_equal_columns_made_by_hand(kind):
    model, _, trained = train(raw(), kind, derive=DERIVE, features=FEATURES)
    model, by_hand = archive.load(archive.dump(model), Limits()), train(table(**columns()[1]), kind)
    assert sorted(model.schema.names) == ["age", "applied", "debt", "hired", "home", "income"]
    assert model.feature_names == FEATURES
    for found in (trained, Answers.of(model, model.schema.read_table(raw())).predictions):
        assert_allclose(found.probabilities, by_hand.predictions.probabilities, atol=1e-9)
    assert answer(model, income=0)["imputed"] == ["strain"]
    assert {(it.name, it.status) for it in drift(model, raw()).features} == {(name, "stable") for name in FEATURES}


def test_a_new_level_is_no_fault_where_only_an_expression_reads_it():
    model = train(raw(), derive=DERIVE, features=FEATURES).model
    assert answer(model, home="castle") == answer(model, home="rent")


def test_a_derived_blank_that_training_never_had_is_refused_with_its_inputs():
    with pytest.raises(InvalidError, match="'tenure': Derived from 'hired', 'applied', it is blank"):
        answer(train(raw(), derive=DERIVE, features=FEATURES).model, hired=None)


def test_a_derived_target_bars_what_it_reads_and_serves_a_test_set():
    derive = OUTCOME | {"closed": "status <> 'Current'", "senior": "age > 60", "burden": "debt / income"}
    fields = {"target": "outcome", "derive": derive, "protected": ["age"], "exclude": ["y"]}
    model = train(raw(), **fields).model
    assert (model.rows, model.positive_class, model.feature_names) == (
        1000,
        "bad",
        ["debt", "income", "home", "burden"],
    )
    by_status, _ = cases_to_judge(raw(), model)
    by_outcome, _ = cases_to_judge(raw(outcome=np.where(columns()[0]["y"], "bad", "good")), model)
    assert (len(by_status), by_status.y.tolist()) == (1000, by_outcome.y[by_status.rows].tolist())
    for name, why in [("status", "goes into the target"), ("closed", "from 'status'"), ("senior", "`protected`")]:
        assert why in refusal(raw(), **fields, features=["debt", name]).detail


@pytest.mark.parametrize(
    ("derive", "cause"),
    [({"a": "b + 1", "b": "a + 1"}, "circle"), ({"a": "a + 1"}, "circle"), ({"debt": "income"}, "already has")],
)
def test_a_circle_or_a_taken_name_is_refused(derive, cause):
    assert cause in refusal(raw(), derive=derive).detail


def test_a_code_is_blank_in_arithmetic_whether_it_is_given_or_found_and_each_refit_finds_its_own():
    data = raw(debt=np.where(np.arange(ROWS) % 5, columns()[0]["debt"], 9_999_999))
    fields = {"derive": DERIVE, "features": ["burden"]}
    given = train(data, "additive", **fields, transforms={"debt": {"special": [9_999_999]}})
    found = train(data, "additive", **fields)
    assert_allclose(found.predictions.probabilities, given.predictions.probabilities)
    assert "9999999 in 'debt'" in warned(found.model)["codes_found"]
    assert answer(found.model, debt=9_999_999)["imputed"] == ["burden"]
    cases, _ = prepare(data, recipe("additive", **fields), Limits())
    refit = fitting.fit(recipe("additive", **fields), cases.take(np.flatnonzero(np.arange(ROWS) % 5)))
    assert (refit.inputs[0].special, np.isnan(cases.values_for(refit)[::5]).mean() < 0.1) == ((), True)


def test_of_very_many_levels_a_model_keeps_only_those_that_are_named():
    titles = [f"job {row % 700}" if row % 3 else "Teacher" for row in range(ROWS)]
    model = train(
        raw(title=titles), derive={"teaches": "title = 'teacher'"}, features=["teaches"], limits=Limits(max_levels=50)
    ).model
    assert model.inputs[0].levels == ("teacher",)
    assert model.schema.read({"title": ["TEACHER", "job 1"]}).checked().tolist() == [[1], [0]]


def test_a_derived_number_can_be_taken_as_levels():
    model = train(raw(), derive={"decade": "FLOOR(age / 10)"}, features=["decade"], categorical=["decade"]).model
    assert model.schema.read({"age": [19, 45]}).checked().tolist() == [[0], [3]]
    with pytest.raises(InvalidError, match="level not seen"):
        answer(model, age=95)


def test_a_card_asks_only_for_what_it_uses():
    model = train(raw(flat=[1] * ROWS), "scorecard", features=["flat", "debt", "income"]).model
    assert model.schema.names == model.feature_names == ["debt", "income"]
    assert [it["feature"] for it in model.summary()["left_out"]] == ["flat"]


def test_a_models_missing_code_holds_in_what_a_test_sets_target_is_derived_from():
    text = "x,late\n" + "".join(f"{row % 7},{[0, 120, -999][row % 3]}\n" for row in range(60))
    model = train(read(text, extra_missing_values=["-999"]), target="bad", derive={"bad": "late > 90"}).model
    assert len(cases_to_judge(read(text), model)[0]) == model.rows == 40


def test_features_that_read_no_column_are_refused():
    assert refusal(raw(), "additive", derive={"one": "1"}, features=["one"]).code == "no_usable_features"


def test_a_derived_date_is_never_taken_as_levels():
    assert "DAYS or MONTHS" in refusal(raw(), derive={"last": "GREATEST(hired, applied)"}, categorical=["last"]).detail


def test_a_snapshots_outcome_stands_for_a_derived_target_only_if_its_sources_are_gone():
    asked = recipe(target="outcome", derive=OUTCOME | {"closed": "status <> 'Current'", "burden": "debt / income"})
    assert list(for_dataset(asked, ["outcome", "debt", "income"]).derive) == ["burden"]
    assert for_dataset(asked, ["outcome", "status", "debt", "income"]) == asked


@pytest.mark.parametrize("kind", ["logistic", "scorecard"])
def test_two_columns_of_many_levels_are_compared_without_keeping_them(kind):
    home = [f"H{row}" for row in range(ROWS)]
    billing = [name if row % 2 else f"B{row}" for row, name in enumerate(home)]
    y = [row % 10 in (0, 1, 2, 4) for row in range(ROWS)]
    model, _, trained = train(table(home=home, billing=billing, y=y), kind, derive={"same": "home = billing"})
    assert [it.levels for it in model.inputs] == [(), ()]
    assert_allclose(trained.probabilities[:2, 1], [0.6, 0.2], atol=0.01)
    rows = [{"home": "X1", "billing": "X2"}, {"home": "X1", "billing": "x1"}]
    found = Answers.of(model, model.schema.read_records(rows)).predictions
    assert_allclose(found.probabilities, trained.probabilities[:2])


def test_a_code_found_in_a_derived_feature_is_blank_in_arithmetic():
    derive = {"years": "CASE WHEN home = 'boat' THEN 9999 ELSE age END", "per_year": "debt / years"}
    model = train(raw(), "additive", derive=derive, features=["years", "per_year"]).model
    model = archive.load(archive.dump(model), Limits())
    rows = [{"home": home, "age": 40, "debt": 900} for home in ("own", "boat")]
    assert_allclose(model.schema.read_records(rows).values, [[40, 22.5], [9999, np.nan]])


@pytest.mark.parametrize("spelled", [(0, 1), ("f", "t"), (False, True)])
def test_a_flag_is_a_condition_however_it_is_spelled(spelled):
    data = table(a=[spelled[row % 2] for row in range(40)], b=["no", "no", "yes", "yes"] * 10, y=[0, 1, 1, 0, 1] * 8)
    derive = {"both": "a AND b", "same": "a = b"}
    model = train(data, derive=derive, features=["both", "same"]).model
    assert model.schema.read_table(data).values[:4].tolist() == [[0, 1], [0, 0], [0, 0], [1, 1]]


def test_a_column_that_another_dataset_cannot_derive_does_not_stop_the_others():
    other = raw(debt=[None] * ROWS)
    found = with_foreseen(recipe(derive=DERIVE), list(other.columns.values()), DERIVE)
    assert (found[-1].name, found[-1].type) == ("young", "categorical")
    with pytest.raises(InvalidError, match="types=debt:numeric"):
        with_derived(other, recipe(derive=DERIVE), ["burden"])
