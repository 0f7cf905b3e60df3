"""The training form, the bin editor and the policy page, as plain forms."""

import pytest

from tests.harness import fresh_name, ok
from tests.web.support import HOSTILE_CLASSES, HOSTILE_COLUMNS, HOSTILE_LEVELS, post, send, shown, table, train, visit


def preview(service, page, form, changes=None, status=200):
    """Asks for a live form again, as its script would, until nothing is pending."""
    address = page.forms[form][0] + "/preview"
    page = post(service, address, page.fields(form) | (changes or {}), status)
    while any("data-pending" in attributes for _, attributes in page.tags):
        page = post(service, address + "?while=waiting", page.fields(form))
    return page


def test_a_screening_unticks_a_leak_once_and_never_undoes_the_users_own_ticks(service, book):
    form, weight, debt = book["id"], "6", "3"
    page = preview(service, visit(service, f"/datasets/{form}"), form, {"target": "7", "features": ["2", weight]})
    assert weight not in page.fields(form)["features"]
    assert "Not used, for seeming to give the outcome away: weight." in page.text
    page = preview(service, page, form, {"target": "4"})
    assert {"2", weight} <= set(page.fields(form)["features"])
    assert debt not in page.fields(form)["features"]

    name = service.train(book, "status", features=["income", "debt", "weight"])["name"]
    page = preview(service, visit(service, f"/datasets/{form}", like=name), form, {"features": ["2", weight]})
    assert set(page.fields(form)["features"]) == {"2", weight, "d0"}
    assert "Used, despite seeming to give the outcome away: weight." in page.text


def test_a_bad_outcome_that_only_the_user_knows_is_asked_for_and_then_heeded(service):
    form = service.upload(table("pq"))["id"]
    page = preview(service, visit(service, f"/datasets/{form}"), form, {"target": "3", "classifier": "scorecard"})
    assert "positive.3" not in page.fields(form)
    page = send(service, page, form, status=422)
    assert "Train with “Bad outcome” set to the bad one" in page.text
    assert shown(service, send(service, page, form, {"positive.3": "0", "method": "none"}))["positive_class"] == "p"


def test_a_derived_column_at_fault_stops_the_training(service, book):
    page = train(service, book, {"derive.0.name": "x", "derive.0.expression": "debt +"}, 422)
    assert "The derived column 'x'" in page.text


def test_a_new_direction_redraws_the_cuts_and_an_unchanged_card_is_not_trained(service, book):
    name = service.train(book, "status", features=["income", "debt"], classifier={"type": "scorecard"})["name"]
    first = visit(service, f"/models/{name}/bins", feature="debt")
    assert "no version was made" in send(service, preview(service, first, "bins"), "bins", status=422).text
    page = preview(service, first, "bins", {"monotone": "decreasing"})
    assert "it would be left off the card" in page.text
    page = preview(service, preview(service, page, "bins"), "bins", {"monotone": ""})
    assert page.tables["Bins"] == first.tables["Bins"]


def test_new_bins_on_a_chosen_card_leave_its_other_features_and_ratios_alone(service, book):
    asked = {"classifier": {"type": "auto", "form": "scorecard"}, "derive": {"twice": "2 * debt"}, "exclude": ["debt"]}
    card = service.train(book, "status", validate={"type": "holdout"}, refit=False, **asked)
    page = preview(service, visit(service, f"/models/{card['name']}/bins", feature="twice"), "bins", {"do": "split >9"})
    made = shown(service, send(service, page, "bins"))
    for field in ("features", "inputs", "derived", "rows", "threshold"):
        assert made[field] == card[field], field
    old, new = ({it["feature"]: it["bins"] for it in each["summary"]["characteristics"]} for each in (card, made))
    assert [it["label"] for it in new["income"]] == [it["label"] for it in old["income"]]
    assert new["twice"][-1]["label"] == "over 9"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({}, "Write at least one rule"),
        ({"rule.0.name": "R"}, "Give each rule a name and a condition"),
        ({"rule.0.name": "A;B", "rule.0.when": "debt > 1"}, "such as a semicolon"),
        ({"rule.0.name": "R", "rule.0.when": "sex = 'f'"}, "may not read 'sex', which is protected"),
    ],
)
def test_a_refused_policy_says_why_and_makes_no_version(service, book, typed, cause):
    name = service.train(book, "status", features=["debt"], protected=["sex"])["name"]
    assert cause in send(service, visit(service, f"/models/{name}/policy"), "policy", typed, 422).text
    assert len(ok(service.http.get(f"/v1/models/{name}/versions"))["items"]) == 1


def test_a_policy_comes_back_to_its_form_whole_and_can_be_removed(service, book):
    policy = {
        "rules": [{"name": "LIST", "when": "listed = 'yes'\nOR debt > 2", "decision": "refer", "text": "On a list"}],
        "offers": {"limit": "3 * income"},
        "reasons": [{"code": "R1", "text": "Debt", "features": ["income", "debt"]}],
        "columns": {"listed": "categorical"},
    }
    name = service.train(book, "status", features=["income", "debt"], policy=policy)["name"]
    page = visit(service, f"/models/{name}/policy")
    assert "policy already" in send(service, page, "policy", status=422).text
    case = send(service, visit(service, f"/models/{name}"), "case", {"0": "40", "1": "0"})
    assert "Referred." in case.text
    assert "limit120" in case.text
    for row in ("rule.0", "offer.0"):
        page = preview(service, page, "policy", {"remove": row})
    assert shown(service, send(service, page, "policy"))["policy"] is None


def test_a_case_takes_the_dates_behind_a_derived_feature(service, book):
    derive = {"age": "MONTHS(opened, DATE '2025-01-01')"}
    name = service.train(book, "status", derive=derive, features=["age"])["name"]
    page = send(service, visit(service, f"/models/{name}"), "case", {"0": "2024-03-31"})
    assert page.rows("Contributions")["age"][0] == "10"
    refused = send(service, page, "case", {"0": "soon"}, 422)
    assert "opened: " in refused.text
    assert "Row " not in refused.text


def test_users_text_stays_text_in_the_screening_and_the_editors(service):
    dataset = service.upload(table(HOSTILE_CLASSES, HOSTILE_COLUMNS, HOSTILE_LEVELS))
    groups = {HOSTILE_COLUMNS[2]: {"groups": [[level] for level in HOSTILE_LEVELS]}}
    asked = {"classifier": {"type": "scorecard"}, "transforms": groups, "name": fresh_name()}
    card = service.train(dataset, HOSTILE_COLUMNS[3], **asked)
    form = preview(service, visit(service, f"/datasets/{dataset['id']}", like=card["name"]), dataset["id"])
    pages = [form, visit(service, f"/models/{card['name']}/policy")]
    pages += [visit(service, f"/models/{card['name']}/bins", feature=name) for name in card["features"]]
    for page in pages:
        assert HOSTILE_COLUMNS[0] in page.text
        assert not {"img", "b"} & {tag for tag, _ in page.tags}
    again = shown(service, send(service, form, dataset["id"], {"method": "none"}))
    assert again["recipe"]["transforms"] == card["recipe"]["transforms"]


def test_a_leak_is_to_be_unticked_and_not_added_to_the_features(service, book):
    page = train(service, book, {"features": ["2", "6"], "method": "none"})
    assert "known when the decision is made, untick it under “Features”" in page.text


def test_a_refusal_lists_only_the_first_faulty_cells(service, book):
    page = train(service, book, {"weight_column": "3"})
    assert page.text.count("debt: A weight must be a number above 0") == 10
    assert "errors lists" not in page.text


@pytest.mark.parametrize(
    "method",
    [
        {"type": "cross_validation", "folds": 2, "repeats": 2, "seed": 4},
        {"type": "cross_validation", "fold_column": "home"},
        {"type": "holdout", "seed": 4},
    ],
)
def test_training_again_validates_on_the_same_rows(service, book, method):
    first = service.train(book, "status", features=["debt"], validate=method)
    again = shown(service, send(service, visit(service, f"/datasets/{book['id']}", like=first["name"]), book["id"]))
    before, after = (ok(service.http.get(f"/v1/evaluations/{it['evaluation']}")) for it in (first, again))
    assert (after["method"], after["metrics"]) == (before["method"], before["metrics"])


def test_a_cut_takes_no_percent_sign_and_one_left_in_its_box_is_trained(service, book):
    assert "with no percent sign" in train(service, book, {"cuts.2": "40% 60%"}, 422).text
    name = service.train(book, "status", features=["income"], classifier={"type": "scorecard"})["name"]
    page = visit(service, f"/models/{name}/bins")
    assert "with no percent sign" in preview(service, page, "bins", {"cut.0.value": "30%"}, 422).text
    made = shown(service, send(service, page, "bins", {"new_cut": "51.25"}))
    assert 51.25 in made["recipe"]["transforms"]["income"]["cuts"]


def test_a_subset_takes_a_list_with_commas_and_asks_for_a_value_left_out(service, book):
    page, asked = (
        visit(service, f"/datasets/{book['id']}/subsets"),
        {"name": fresh_name(), "column.1": "0", "op.1": "in"},
    )
    assert "Fill in the value to compare 'id' with." in send(service, page, "subsets", asked, 422).text
    assert shown(service, send(service, page, "subsets", asked | {"value.1": "A-1, A-2"}))["rows"] == 2


def test_bins_are_merged_until_only_missing_values_stand_apart(service, book):
    asked = {"features": ["income", "debt"], "transforms": {"income": {"cuts": [50]}}}
    name = service.train(book, "status", classifier={"type": "scorecard"}, **asked)["name"]
    page = visit(service, f"/models/{name}/bins", feature="income")
    assert "merge 0" in page.values("button", "value")
    made = shown(service, send(service, preview(service, page, "bins", {"do": "merge 0"}), "bins"))
    assert len(made["summary"]["characteristics"][0]["bins"]) == 2
    form = visit(service, f"/datasets/{book['id']}", like=f"{name}@2")
    for method in ("scorecard", "additive", "blend", "boosted_trees", "logistic"):
        again = shown(service, send(service, form, book["id"], {"classifier": method, "method": "none"}))
        assert again["recipe"]["transforms"]["income"]["cuts"] == []
