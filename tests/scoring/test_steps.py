"""Each step against a slow, obvious version of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError
from sklearn.linear_model import LogisticRegression

from oddsmith.classifiers.catalogue import describe
from oddsmith.classifiers.design import UNSEEN
from oddsmith.evaluation.refits import Refits
from oddsmith.limits import Limits
from oddsmith.monitoring.drift import drift
from oddsmith.scoring.explain.attribution import attribute
from oddsmith.scoring.explain.effects import effects
from oddsmith.scoring.model_file import archive
from oddsmith.scoring.transforms.settings import Transform
from oddsmith.training import fitting
from oddsmith.training.incomplete import cost_of_dropping
from tests.scoring.training import clouds, coefficients, messy_loans, read, refusal, table, train, warned

STEPS = {
    "income": {"clip": [0.02, 0.98], "log": True, "spline": 4},
    "age": {"cuts": [25, 40]},
    "delays": {"special": [-7, -8]},
    "town": {"pool": 0.05},
}
LOG_ODDS_TYPES = ("logistic", "lda", "additive", "scorecard", "boosted_trees", "blend", "auto")
RECIPE = {"missing": "indicate", "unseen": "average", "transforms": STEPS, "positive_class": "bad"}


def natural_spline(x, knots):
    """The truncated power basis, which spans the same curves as B-splines do."""

    def cubic(k):
        return (np.maximum(x - knots[k], 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (knots[-1] - knots[k])

    return np.column_stack([x, *(cubic(k) - cubic(-2) for k in range(len(knots) - 2))])


def by_hand(cases, learnt):
    """The design of every case, with every constant taken from the rows marked `learnt`."""
    income, age, delays, town, branch = cases.values.T
    known = income[learnt & ~np.isnan(income)]

    def shaped(values):
        return np.log1p(values.clip(*np.quantile(known, [0.02, 0.98])))

    knots = np.quantile(shaped(known), np.linspace(0, 1, 5))
    is_special = np.isin(delays, [-7, -8])
    common = [code for code in range(14) if (town[learnt] == code).mean() >= 0.05]
    return np.column_stack(
        [
            natural_spline(shaped(np.nan_to_num(income, nan=np.median(known))), knots),
            np.isnan(income),
            (age > 25) & (age <= 40),
            age > 40,
            np.where(is_special, np.median(delays[learnt & ~is_special]), delays),
            delays == -7,
            delays == -8,
            *(town == code for code in common),
            np.isnan(town),
            branch,
        ]
    )


def test_every_step_is_fitted_on_a_refits_own_rows():
    model, cases, _ = train(messy_loans(), **RECIPE)
    for learnt in np.ones(900, dtype=bool), np.arange(900) % 3 > 0:
        x = by_hand(cases, learnt)
        peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x[learnt], cases.y[learnt])
        found = Refits(model, cases).predict(0, learnt.astype(int), slice(None)).probabilities
        assert_allclose(found, peer.predict_proba(x), atol=1e-7)


def test_a_step_that_learns_takes_no_shortcut_even_with_no_blanks():
    x, y = clouds(200, 1)
    for steps, is_quick in ({"clip": [0.2, 0.8]}, False), ({"spline": 3}, False), ({"log": True, "cuts": [0.5]}, True):
        model, cases, _ = train(table(a=x[:, 0], y=y), transforms={"a": steps})
        assert (Refits(model, cases).shortcut is not None) == is_quick


def test_the_names_of_terms():
    assert list(coefficients(train(messy_loans(), **RECIPE).model))[1:] == [
        *(f"income[spline {number}]" for number in (1, 2, 3, 4)),
        *("income[missing]", "age[25 to 40]", "age[over 40]", "delays", "delays[=-7]", "delays[=-8]"),
        *(f"town[{level}]" for level in ("New York", "Oslo", "St John's", "Zürich", "(other)", "(missing)")),
        "branch",
    ]


def test_a_spline_is_straight_beyond_the_data_and_survives_ties():
    x, y = clouds(300, 1)
    tied = np.maximum(x[:, 0], np.quantile(x, 0.55))
    model = train(table(a=tied, y=y), transforms={"a": {"spline": 4}}).model
    assert len(model.encoder.terms) == 2
    for far in np.array([10.0, 20, 30]), np.array([-10.0, -20, -30]):
        assert_allclose(np.diff(model.encoder.encode(far[:, None]), n=2, axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("kind", [info.type for info in describe()])
def test_every_type_takes_the_steps(kind):
    settings = {"type": kind, **{"qda": {"shrinkage": 0.1}, "gaussian_mixture": {"components": 1}}.get(kind, {})}
    model, cases, _ = train(messy_loans(300), settings, **RECIPE)
    odd = np.array([[np.nan] * 5, [1e9, 25, -7, UNSEEN, 2], [0, 40, -8, 0, 1], [-5, 41, 99, 3, 10]])
    odd = odd[:, [list(messy_loans(300).columns).index(it.name) for it in model.inputs]]
    values = np.vstack([model.lineage.apply(odd), cases.values[:20]])
    together = model.predict(values).probabilities
    assert_allclose(np.vstack([model.predict(row[None]).probabilities for row in values]), together, atol=1e-12)
    assert_allclose(archive.load(archive.dump(model), Limits()).predict(values).probabilities, together, atol=0)
    _, baselines, contributions = attribute(model, values[:3])
    explained = baselines + contributions.sum(axis=1)
    assert_allclose(
        explained if kind not in LOG_ODDS_TYPES else 1 / (1 + np.exp(-explained)), together[:3, 0], atol=1e-9
    )
    found = drift(model, messy_loans(300))
    assert max(each.psi for each in [found.score, *found.features]) < 1e-9


def test_a_new_level_is_the_pooled_one_or_else_the_average():
    def log_odds(model, towns):
        values = model.schema.read_records([{"town": town} for town in towns]).checked()
        return model.predict_ranked(values).log_odds

    pooled = train(messy_loans(), features=["town"], unseen="average", transforms={"town": {"pool": 0.05}}).model
    assert np.ptp(log_odds(pooled, ["Atlantis", "T1", "T2"])) == 0
    model, cases, predictions = train(messy_loans(), features=["town"], unseen="average")
    assert log_odds(model, ["Atlantis"]) == pytest.approx(predictions.log_odds.mean())
    without = cases.values[:, 0] != 0
    refit = fitting.fit(model.recipe, cases.take(np.flatnonzero(without)))
    log_odds = refit.predict_ranked(cases.values).log_odds
    assert_allclose(log_odds[~without], log_odds[without].mean())


def test_a_pooled_card_prints_the_points_that_a_new_level_gets():
    model = train(messy_loans(), "scorecard", features=["town"], transforms={"town": {"pool": 0.05}}).model
    (town,) = model.summary()["characteristics"]
    assert model.predict(np.array([[UNSEEN]])).points[0] == town["bins"][-1]["points"]


def test_an_added_level_never_takes_the_name_of_a_real_one():
    data = table(a=["!", "(missing)", None, "z"] * 30, y=clouds(120)[1])
    assert train(data, missing="indicate").model.encoder.names == ("a[(missing)]", "a[z]", "a[((missing))]")


def test_flags_speak_of_features_and_spare_special_codes():
    model = train(messy_loans(), **RECIPE).model
    values = np.array([[np.nan, 30, -8, UNSEEN, 2], [1e9, 30, -5, np.nan, 2]])
    flags = {flag: np.argwhere(cells).tolist() for flag, cells in model.schema.flags(values).items()}
    assert flags == {"outside_range": [[1, 0], [1, 2]], "imputed": [[0, 0], [1, 3]], "unseen": [[0, 3]]}


@pytest.mark.parametrize("kind", ["logistic", "additive", "scorecard"])
def test_effects_are_the_models_own_differences(kind):
    model = train(messy_loans(), kind, **RECIPE).model
    by_name = {effect.feature: effect for effect in effects(model)}
    values = np.tile(model.typical_values, (len(by_name["income"].values) + 1, 1))
    values[:, 0] = [*by_name["income"].values, np.nan]
    drawn = [*by_name["income"].log_odds, by_name["income"].categories[0].log_odds]
    assert np.ptp(drawn + model.predict_ranked(values).log_odds) < 1e-9
    assert [category.label for category in by_name["delays"].categories] == ["-7", "-8"]
    assert sum(category.share for category in by_name["town"].categories) == pytest.approx(1)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"transforms": {"town": {"spline": 3}}}, "'town' holds levels"),
        ({"transforms": {"age": {"pool": 0.1}}}, "'age' holds numbers"),
        ({"transforms": {"aeg": {"log": True}}}, "'aeg'"),
        ({"transforms": {"age": {"log": True}}, "exclude": ["age"]}, "'age' is no feature"),
        ({"transforms": {"age": {"monotone": "increasing"}}}, "`logistic` cannot promise"),
        ({"transforms": {"income": {"special": [-999]}}}, "the upload made that a missing value"),
        ({"exclude": ["agee"]}, "'agee'"),
        ({"protected": ["age"], "features": ["age"]}, "'age', which is `protected`"),
        ({"classifier": "additive", "expand": {"degree": 2}}, "`expand`"),
        ({"classifier": "knn", "weight_column": "age"}, "`knn` cannot"),
    ],
)
def test_what_does_not_fit_is_named(fields, named):
    assert named in refusal(messy_loans(), **fields).detail


@pytest.mark.parametrize(
    "steps", [{"spline": 3, "cuts": [1]}, {"cuts": [2, 2]}, {"clip": [0.9, 0.1]}, {"special": [1, 1]}, {"pool": 1}]
)
def test_steps_that_contradict_themselves(steps):
    with pytest.raises(ValidationError):
        Transform(**steps)


def test_steps_that_a_type_has_no_use_for_are_said_to_be_ignored():
    assert "`log` on 'income'" in warned(train(messy_loans(), "additive", **RECIPE).model)["steps_ignored"]


def test_columns_with_another_role_are_no_default_features():
    model = train(messy_loans(), exclude=["income"], protected=["town"], weight_column="age").model
    assert model.schema.names == ["delays", "branch"]
    assert "columns_left_out" not in warned(model)


def test_too_many_levels_leave_a_column_out_unless_it_is_pooled():
    few = Limits(max_levels=5)
    assert "'town' (13 levels)" in warned(train(messy_loans(), limits=few).model)["columns_left_out"]
    assert refusal(messy_loans(), limits=few, features=["town"]).code == "too_many_levels"
    assert "town" in train(messy_loans(), limits=few, transforms={"town": {"pool": 0.05}}).model.schema.names


@pytest.mark.parametrize(("bad", "good", "is_selective"), [(1, 9, False), (2, 0, False), (3, 0, True), (2, 19, True)])
def test_dropping_is_selective_if_it_loses_a_tenth_or_moves_a_share_by_a_tenth(bad, good, is_selective):
    x = np.arange(200.0) % 7
    x[:bad], x[20 : 20 + good] = np.nan, np.nan
    data = table(a=x, y=["bad"] * 20 + ["good"] * 180)
    cost, message = cost_of_dropping(data, "y", ["a"]), warned(train(data, missing="drop").model).get("selective_drop")
    assert (cost.kept, cost.is_selective, message is not None) == (200 - bad - good, is_selective, is_selective)
    if is_selective:
        assert f"'bad' from 10.0% to {(20 - bad) / cost.kept:.1%}" in message
        assert all(word in message for word in ("in 'a'", "`indicate`"))


@pytest.mark.parametrize(("cell", "found"), [("0", "0"), ("-2", "-2"), ("", "blank"), ("ten", "'ten'")])
def test_a_bad_weight_is_refused_with_its_line(cell, found):
    lines = [f"{row % 7},{cell if row == 30 else 1 + row % 13},{row % 2}" for row in range(120)]
    error = refusal(read("\n".join(["a,w,y", *lines])), weight_column="w")
    assert (error.faults[0].line, error.faults[0].message[-len(found) - 1 :]) == (32, f"{found}.")
