from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.fitting import fit
from oddsmith.training.training import train
from tests.building.tables import cases_of, draw, raw_export
from tests.scoring.training import table

HONEST = {"exclude": ["recoveries"]}
LOGISTIC, CARD = {"type": "logistic"}, {"type": "scorecard"}


def auto(form):
    return {"type": "auto", "form": form}


def trained(columns, **recipe):
    return train(table(**columns), Recipe(target="bad", **recipe), Limits()).model


def probabilities(model, columns):
    return model.predict(model.schema.read_table(table(**columns)).checked()).probabilities[:, model.positive]


def reasons(model):
    return {it.feature: it.reason for it in model.selection}


def warned(model):
    return {notice.code: notice.message for notice in model.warnings}


@cache
def noise(rows=400, columns=40):
    random = np.random.default_rng(0)
    return {"bad": (np.arange(rows) % 4 == 0) * 1, **{f"x{j}": random.uniform(1, 2, rows) for j in range(columns)}}


def test_selection_keeps_what_is_named_and_one_of_two_twins():
    model = trained(raw_export(), **HONEST, classifier=LOGISTIC, select={"keep": ["n0"]})
    (twin,) = {"score", "score_again"} - set(model.feature_names)
    assert "nearly repeats" in reasons(model)[twin]
    assert [name for name in model.feature_names if name.startswith("n")] == ["n0"]
    assert {it.feature for it in model.selection if it.kept} == {it.name for it in model.inputs}


def test_selection_takes_what_adds_most_and_not_what_is_strongest_alone():
    random = np.random.default_rng(0)
    first, second, blur = random.normal(size=(3, 3000))
    columns = {"first": first, "echo": first + blur / 2, "second": second, "third": (third := random.normal(size=3000))}
    bad = draw(random, 1.5 * first + 0.6 * second + 0.3 * third) * 1
    model = trained(columns | {"bad": bad}, classifier=CARD, select={"max_features": 2})
    assert model.feature_names == ["first", "second"]
    assert "already tell" in reasons(model)["echo"]
    assert "the limit is 2" in reasons(model)["third"]


def test_a_pair_that_tells_nothing_apart_is_kept_only_for_a_classifier_that_can_use_it():
    for kind, expected in (("boosted_trees", {"young", "rents"}), ("logistic", set())):
        model = trained(raw_export(), **HONEST, classifier={"type": kind}, select={})
        assert {"young", "rents"} & set(model.feature_names) == expected


def test_a_ratio_is_found_and_scored_from_its_parts():
    export = raw_export()
    export["net income"] = export.pop("income")
    model = trained(export, **HONEST, classifier=CARD, find_ratios=5, select={})
    assert {name: it.text for name, it in model.derived.items()} == {"debt / net income": 'debt / "net income"'}
    assert {"debt", "net income"} < {it.name for it in model.inputs}
    assert roc_auc_score(export["bad"], probabilities(model, export)) > 0.78


def test_a_card_keeps_its_ratio_and_drops_the_columns_that_earn_no_points():
    model = trained(raw_export(), **HONEST, classifier=CARD, find_ratios=5)
    assert list(model.derived) == ["debt / income"]
    assert len(model.inputs) < 15
    assert "debt / income" not in {it.name for it in model.inputs}


def test_a_ratio_that_leaks_is_not_taken():
    random = np.random.default_rng(0)
    due, bad = random.lognormal(8, 1, 2000), random.random(2000) < 0.2
    columns = {"due": due, "paid": due * np.where(bad, 0.9, 1), "bad": bad * 1}
    assert not trained(columns, classifier=CARD, find_ratios=1).derived


def test_a_monotone_feature_goes_into_no_ratio():
    model = trained(raw_export(), transforms={"income": {"monotone": "increasing"}}, select={"keep": ["income"]})
    rows = {name: column[:1].repeat(50) for name, column in raw_export().items()} | {"income": 200.0 * np.arange(1, 51)}
    assert (np.diff(probabilities(model, rows)) >= 0).all()


@pytest.mark.parametrize(("form", "least_auc"), [("scorecard", 0.77), ("readable", 0.81), ("any", 0.81)])
def test_a_raw_export_with_no_advice(form, least_auc):
    export, later = raw_export(), raw_export(1)
    model = trained(export, classifier=auto(form))
    inputs = {it.name for it in model.inputs}
    assert len(inputs) <= 7
    assert not inputs & {"loan_id", "gender", "recoveries"}
    assert [
        word in reasons(model)[name]
        for name, word in (("loan_id", "identifier"), ("gender", "sex"), ("recoveries", "leak"))
    ] == [True] * 3
    assert model.recipe.protected == ["gender"]
    assert model.threshold == pytest.approx(export["bad"].mean())
    assert [it.type for it in model.leaderboard if it.chosen] == [model.classifier.type]
    assert least_auc < roc_auc_score(later["bad"], probabilities(model, later)) < 0.87


def test_what_is_named_is_neither_left_out_nor_protected():
    model = trained(raw_export(), features=["recoveries", "gender", "score"], classifier=auto("scorecard"))
    assert "recoveries" in model.feature_names
    assert "possible_leak" in warned(model)
    assert model.recipe.protected == []


def test_columns_that_give_the_outcome_away_together_are_named():
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 1500))
    model = trained({"one": a, "two": a + b / 3, "other": c, "bad": draw(random, 12 * b) * 1})
    assert "implausibly good" in (message := warned(model)["possible_leak"])
    assert ("'one" in message, "'two" in message, "other" in message) == (True, True, False)


@pytest.mark.parametrize("form", ["scorecard", "readable", "any"])
def test_noise_gives_the_base_rate(form):
    model = trained(noise(), classifier=auto(form))
    assert "base_rate_only" in warned(model)
    assert probabilities(model, noise()) == pytest.approx(0.25, abs=0.005)


def test_tuning_selects_again_in_each_fold():
    model = trained(noise(), classifier=LOGISTIC, select={}, tune={"grid": {"ridge": [1]}})
    assert "nothing_selected" in warned(model)
    assert model.tuning.trials[0].value < 0.58


def test_copies_of_a_row_are_no_more_evidence_than_the_row():
    columns = dict(noise())
    cases = cases_of(columns.pop("bad"), **columns).take(np.arange(400).repeat(8))
    assert "base_rate_only" in warned(fit(Recipe(target="bad"), cases))


def test_weights_give_the_books_rate_and_threshold():
    export = raw_export(rows=6000, noise=2)
    kept = (export["bad"] == 1) | (np.arange(6000) % 4 == 0)
    sample = {name: column[kept] for name, column in export.items()} | {"w": 4 - 3 * export["bad"][kept]}
    model = trained(sample, weight_column="w")
    assert [model.threshold, probabilities(model, export).mean()] == pytest.approx([export["bad"].mean()] * 2, abs=0.02)


@pytest.mark.parametrize("form", ["scorecard", "any"])
@pytest.mark.parametrize(("rows", "intercept", "others"), [(60, 0, 5), (500, -4.3, 5), (200, 0, 0)])
def test_small_tables_give_a_sensible_model(form, rows, intercept, others):
    random = np.random.default_rng(0)
    x, *rest = random.normal(size=(1 + others, rows))
    columns = {"x": x, **{f"n{j}": it for j, it in enumerate(rest)}, "bad": draw(random, intercept + 1.5 * x) * 1}
    model = trained(columns, classifier=auto(form))
    safe, risky = probabilities(model, {name: [0.0, 0.0] for name in columns} | {"x": [-2.0, 2.0]})
    assert 0.0001 < safe < risky < 0.999


def test_three_classes_only_choose_a_classifier():
    random = np.random.default_rng(0)
    y = np.arange(300) % 3
    columns = {"x": y + random.normal(size=300), "z": random.random(300), "bad": y}
    model = trained(columns, classifier=auto("any"))
    assert {it.type for it in model.leaderboard} == {"logistic", "boosted_trees"}
    for recipe in ({"classifier": auto("scorecard")}, {"select": {}}, {"classifier": LOGISTIC, "find_ratios": 1}):
        with pytest.raises(InvalidError, match="two classes"):
            trained(columns, **recipe)


def test_no_card_is_tried_where_the_bad_class_is_a_guess():
    export = raw_export(rows=600, noise=0)
    model = trained(export | {"bad": np.array(["K1", "K2"])[export["bad"]]})
    assert {it.type for it in model.leaderboard} == {"additive", "logistic"}


def test_a_classifier_that_is_clearly_better_unseats_the_favourite():
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=1500) for name in "abc"}
    y = np.digitize(columns["a"] * columns["b"], [-0.3, 0.3])
    model = trained(columns | {"bad": y}, classifier=auto("any"))
    assert [(it.type, it.chosen) for it in model.leaderboard] == [("boosted_trees", True), ("logistic", False)]
