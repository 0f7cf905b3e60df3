"""A policy's decisions and reasons, against a slow and obvious reading of its rules."""

from functools import cache

import numpy as np
import pytest

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers, as_list
from oddsmith.scoring.explain.attribution import explain
from oddsmith.scoring.model_file import archive
from oddsmith.scoring.policy import Policy
from oddsmith.training.policies import approval_rate, with_policy
from tests.scoring.training import messy_loans, refusal, table, train, warned

GROUPS = {"MEANS": ["income"], "RECORD": ["delays"], "PLACE": ["town", "branch"]}
RULES = [
    {"name": "DOUBT", "when": "model.probability > 0.3", "decision": "refer"},
    {"name": "RISK", "when": "model.probability > 0.6", "decision": "decline"},
    {"name": "AGE", "when": "age < 21", "decision": "decline", "text": "Below our minimum age"},
    {"name": "POOR", "when": "income < 12000", "decision": "decline"},
]
POLICY = {
    "rules": RULES,
    "offers": {"limit": "income / 4"},
    "reasons": [{"code": code, "text": code.title(), "features": features} for code, features in GROUPS.items()],
}
ROW = {"income": 90000, "age": 40, "delays": 0, "town": "Oslo", "branch": 1}


@cache
def fitted(kind="additive"):
    return train(messy_loans(), kind, features=["income", "delays", "town"], protected=["branch"]).model


def deciding(model=None, **changes):
    return with_policy(model or fitted(), Policy.model_validate(POLICY | changes), messy_loans(), Limits())


def answer(model, **changes):
    return Answers.of(model, model.schema.read_records([ROW | changes])).records()[0]


def rule(when, decision="decline"):
    return {"rules": [{"name": "R", "when": when, "decision": decision}]}


def by_hand(row, probability, contributions):
    income = row["income"]
    holds = {"DOUBT": probability > 0.3, "RISK": probability > 0.6, "AGE": row["age"] < 21}
    holds["POOR"] = None if income is None else income < 12000
    listed = [name for name, held in holds.items() if held is not False]
    declining = [name for name in listed if holds[name] and name != "DOUBT"]
    deciding = declining or listed
    sums = {code: sum(contributions.get(name, 0) for name in names) for code, names in GROUPS.items()}
    ranked = sorted(sums, key=sums.get, reverse=True)
    by_score = ([code for code in ranked if sums[code] > 0] or ranked[:1]) * bool({"DOUBT", "RISK"} & set(deciding))
    return {
        "decision": "decline" if declining else "refer" if listed else "approve",
        "rules": listed,
        "offers": None if declining else {"limit": income and income / 4},
        "reasons": [*(name for name in deciding if name in ("AGE", "POOR")), *by_score][:4],
    }


@pytest.mark.parametrize("kind", ["logistic", "scorecard", "additive", "boosted_trees"])
def test_decisions_and_reasons_are_as_by_hand_in_any_order_of_rules(kind):
    model, rows = archive.load(archive.dump(deciding(fitted(kind))), Limits()), messy_loans().records()
    answers = Answers.of(model, model.schema.read_table(messy_loans()))
    records, columns = answers.records(), answers.columns()
    for row, found, why in zip(rows, records, explain(model, answers.values), strict=True):
        expected = by_hand(row, found["probability"], why["contributions"])
        assert {name: found[name] for name in expected} | {
            "reasons": [it["code"] for it in found["reasons"]]
        } == expected
    assert set(answers.decision_counts()) == {"approve", "refer", "decline"}
    assert as_list(columns["reason_codes"], "") == ["; ".join(it["code"] for it in each["reasons"]) for each in records]
    reversed_ = deciding(fitted(kind), rules=RULES[::-1])
    assert (
        Answers.of(reversed_, reversed_.schema.read_table(messy_loans()), 0.99).decisions.tolist()
        == answers.decisions.tolist()
    )


def test_a_blank_never_slips_past_a_knock_out_and_its_reason_names_it():
    found = answer(deciding(), age=None)
    assert (found["decision"], found["reasons"]) == ("refer", [{"code": "AGE", "text": "Missing information: age"}])
    assert answer(deciding(), age=20)["reasons"] == [{"code": "AGE", "text": "Below our minimum age"}]
    assert (
        answer(deciding(**rule("income / (age - 40) > 1")))["reasons"][0]["text"]
        == "Could not be worked out from: income, age"
    )


def test_without_groups_each_feature_is_a_reason_and_the_largest_stands_if_none_is_adverse():
    model = deciding(**rule("model.probability > 0"), reasons=None)
    parts = explain(model, model.schema.read_records([ROW]).values)[0]["contributions"]
    assert max(parts.values()) < 0
    assert answer(model)["reasons"] == [dict.fromkeys(["code", "text"], max(parts, key=parts.get))]


@pytest.mark.parametrize(("cell", "decision"), [(True, "decline"), ("Y", "decline"), (0, "approve"), (None, "refer")])
@pytest.mark.parametrize("when", ["listed = 'yes'", "listed", "listed IN ('yes', 'pending')"])
def test_a_declared_flag_is_known_in_any_spelling(when, cell, decision):
    model = deciding(**rule(when), columns={"listed": "categorical", "unread": "date"})
    assert (model.schema.names[3:], answer(model, listed=cell)["decision"]) == (["listed"], decision)
    assert not {"rule_never_true", "unknown_level"} & set(warned(model))


def test_a_level_that_training_lacked_draws_a_warning_and_still_works():
    model = deciding(**rule("town = 'Atlantis'"))
    assert ("'Atlantis' in 'town'" in warned(model)["unknown_level"], "'R'" in warned(model)["rule_never_true"]) == (
        True,
        True,
    )
    found = answer(model, town="atlantis")
    assert (found["decision"], found["unseen"], found["probability"]) == (
        "decline",
        ["town"],
        answer(model, town="Mars")["probability"],
    )
    assert answer(model, town="Mars")["decision"] == "approve"
    assert warned(deciding(model)) == warned(fitted())


def test_an_empty_policy_removes_it_with_its_inputs():
    model = with_policy(deciding(), Policy(), messy_loans(), Limits())
    assert (model.schema.names, "decision" in answer(model)) == (["income", "delays", "town"], False)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (rule("Age < 21"), "The nearest is 'age'"),
        (rule("age"), "must give a condition"),
        (rule("branch = 1"), "`protected`"),
        (rule("y = 'bad'"), "is the target"),
        (rule("model.points < 500"), "only a scorecard"),
        (rule("model.grade = 'A'"), "no grades"),
        ({"offers": {"b": "a"}, "columns": {"a": "categorical"}}, "offers 'a' as it was sent"),
        ({"columns": {"age": "date"}}, "it is numeric"),
        ({"reasons": POLICY["reasons"][:2]}, "'town' in no group"),
        ({"reasons": [*POLICY["reasons"], {"code": "X", "text": "X", "features": ["town"]}]}, "more than one group"),
    ],
)
def test_a_faulty_policy_is_named_with_or_without_a_refit(changes, cause):
    with pytest.raises(InvalidError) as refused:
        deciding(**changes)
    fields = {"features": ["income", "delays", "town"], "protected": ["branch"], "policy": POLICY | changes}
    assert cause in refused.value.detail
    assert cause in refusal(messy_loans(), "additive", **fields).detail


def test_a_code_is_no_quantity_to_a_rule_or_an_offer_wherever_it_is_found():
    random = np.random.default_rng(0)
    is_coded, x = random.random(800) < 0.15, random.normal(size=800)
    data = table(
        x=x,
        arrears=np.where(is_coded, -9, random.integers(0, 6, 800)),
        other=np.where(is_coded, 9, random.integers(9, 200, 800)) + 1.0,
        y=random.logistic(size=800) < x,
    )
    fields = {"features": ["x", "gap"], "derive": {"gap": "CASE WHEN other = 10 THEN 99999 ELSE other END"}}
    policy = {
        "rules": [
            {"name": name, "when": f"{name} > 300", "decision": "decline"} for name in ("arrears", "gap", "bureau")
        ],
        "offers": {"limit": "CASE WHEN x > 9 THEN 2 * arrears ELSE arrears END"},
        "columns": {"bureau": "numeric"},
    }
    model = train(data, "additive", **fields, policy=policy, transforms={"bureau": {"special": [-1]}}).model
    found = answer(model, x=0, arrears=-9, other=10, bureau=-1)
    assert (found["decision"], found["rules"], found["offers"]) == (
        "refer",
        ["arrears", "gap", "bureau"],
        {"limit": None},
    )
    assert "-9 in 'arrears'" in warned(model)["policy_codes_found"]
    assert approval_rate(model, data) == pytest.approx(1 - is_coded.mean(), abs=0.01)


def test_a_declared_type_stands_where_the_dataset_shows_none():
    data = table(x=[1, 2, 4, 3] * 10, unfilled=[None] * 40, y=[0, 1] * 20)
    model = train(data, policy=rule("unfilled > 3") | {"columns": {"unfilled": "numeric"}}).model
    assert answer(model, x=1, unfilled=4)["decision"] == "decline"


def test_a_column_of_0_and_1_is_a_rule_in_a_training_request():
    rows = table(x=np.arange(200.0), watched=np.arange(200) % 2, y=np.where(np.arange(200) % 3, "good", "bad"))
    model = train(rows, "logistic", features=["x"], policy=rule("watched")).model
    decided = Answers.of(model, model.schema.read_records([{"x": 1, "watched": it} for it in (0, 1, "t", None)]))
    assert [it["decision"] for it in decided.records()] == ["approve", "decline", "decline", "refer"]
