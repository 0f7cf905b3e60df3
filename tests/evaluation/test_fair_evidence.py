"""Rows that cannot judge a model are not passed off as rows that can."""

import polars as pl
import pytest

from tests.evaluation.lending import LATER, LOGISTIC, POLICY, book, decide, derive, evaluate, on, said, train, upload
from tests.harness import fresh_name, ok, problem
from tests.web.support import visit


@pytest.fixture(scope="module")
def loans(service):
    return upload(service, book())


def test_the_approved_alone_name_no_winner(service, loans):
    name = train(service, loans)["name"]
    snapshot = decide(service, name, book(seed=1), lambda answer: answer["label"] == "good")
    known = {"name": fresh_name(), "where": [{"column": "status", "op": "present"}]}
    subset = ok(service.http.post(f"/v1/datasets/{snapshot['id']}/subsets", json=known), 201)
    assert "approved_only" in said(train(service, subset, name=name, classifier={"type": "lda"}))
    assert "approved_only" in said(service.run("/v1/monitoring-reports", {"model": name}))
    assert "approved_only" in said(service.run("/v1/screenings", {"dataset": subset["id"], "target": "status"}))
    comparison = service.run("/v1/comparisons", {"models": [f"{name}@1", f"{name}@2"], "method": on(subset)})
    assert [(it["beyond_noise"], it["verdict"][:9]) for it in comparison["ranking"]] == [(None, "No winner")] * 2
    assert "ranks first" not in visit(service, f"/comparisons/{comparison['id']}").text


def test_accounts_scored_twice_are_training_rows_whatever_their_values(service, loans):
    name, first = train(service, loans)["name"], book(400, seed=2)
    train(service, decide(service, name, first), name=name)
    again = pl.concat([first.head(150).with_columns(x=pl.col("x") + 0.00037), book(100, seed=3)])
    decide(service, name, again.head(1))
    ok(service.http.put(f"/v1/models/{name}/aliases/live", json={"version": 2}))
    decide(service, name, again)
    second = service.run("/v1/log-snapshots", {"model": f"{name}@2", "name": fresh_name()})
    assert "150 of the 250 rows" in said(evaluate(service, f"{name}@2", on(second)))["overlaps_training"]
    assert "150 of the 250 rows" in said(service.run("/v1/monitoring-reports", {"model": name}))["overlaps_training"]
    replay = service.run("/v1/replays", {"model": f"{name}@2", "against": f"{name}@1"})
    assert "400 of these 500 ids" in said(replay)["overlaps_training"]
    assert not {"overlaps_training", "approved_only"} & set(said(evaluate(service, f"{name}@1", on(second))))


def test_monitoring_on_the_training_file_says_so(service, loans):
    asked = {"model": train(service, loans)["name"], "date_column": "opened", "period": "year"}
    for dataset, warns in ((loans, True), (upload(service, book(seed=4)), False)):
        assert (
            "overlaps_training" in said(service.run("/v1/monitoring-reports", asked | {"dataset": dataset["id"]}))
        ) == warns


def test_without_a_refit_the_rows_held_out_were_never_trained_on(service, loans):
    model = train(service, loans, validate=LATER, refit=False)
    earlier, later = (upload(service, book().filter(pl.col("opened").dt.year() == year)) for year in (2022, 2023))
    assert model["summary"]["coefficients"] == train(service, earlier)["summary"]["coefficients"]
    judged, served = (
        ok(service.http.get(f"/v1/evaluations/{model['evaluation']}")),
        evaluate(service, model["name"], on(later)),
    )
    assert (judged["refits"], judged["metrics"]) == (0, served["metrics"])
    assert "overlaps_training" not in said(served)
    assert evaluate(service, model["name"], {"type": "training"})["rows"] == model["rows"] == earlier["rows"]
    assert derive(service, model["name"], threshold=0.2)["training"]["rows"] == earlier["rows"]


def test_a_holdout_without_a_refit_is_the_usual_one(service, loans):
    both = [train(service, loans, validate={"type": "holdout"}, refit=refit) for refit in (False, True)]
    own, refitted = (ok(service.http.get(f"/v1/evaluations/{it['evaluation']}"))["metrics"] for it in both)
    assert ([it["rows"] for it in both], own) == ([750, 1000], pytest.approx(refitted))
    asked = {"name": fresh_name(), "dataset": loans["id"], "target": "status", "classifier": LOGISTIC, "refit": False}
    assert problem(service.http.post("/v1/models", json=asked))["code"] == "refit_needed"


def test_approved_means_the_policys_decision(service, loans):
    name, applicants = train(service, loans, policy=POLICY)["name"], book(400, seed=5)
    decisions = [it["decision"] for it in service.predict(name, applicants["x", "loan"].to_dicts())]
    rows, dataset = applicants.with_columns(approved=pl.Series(decisions) == "approve"), upload(service, applicants)
    found = evaluate(service, name, on(dataset), by=["sex"], threshold=0.9)
    assert [it["approval_rate"] for it in found["segments"]] == pytest.approx(
        [rows.filter(sex=sex)["approved"].mean() for sex in "fm"]
    )
    assert {it["decision"]: it["rows"] for it in found["decisions"]} == {it: decisions.count(it) for it in decisions}
    assert found["decisions"][0]["observed"] == pytest.approx((rows.filter("approved")["status"] == "bad").mean())
    decide(service, name, applicants)
    for source in ({}, {"dataset": dataset["id"], "date_column": "opened"}):
        periods = service.run("/v1/monitoring-reports", {"model": name, "period": "year"} | source)["periods"]
        assert sum(it["approval_rate"] * it["rows"] for it in periods) == pytest.approx(decisions.count("approve"))

    without_loans = upload(service, applicants.drop("loan"))
    assert service.run("/v1/drift-checks", {"model": name, "dataset": without_loans["id"]})["rows"] == 400
    lacking = evaluate(service, name, on(without_loans), by=["sex"])
    assert ("'loan'" in said(lacking)["policy_not_applied"], lacking["segments"][0]["approval_rate"]) == (True, None)


def test_an_approval_rate_needs_the_bad_outcome_to_be_positive(service, loans):
    model = train(service, loans, positive_class="good", validate={"type": "holdout"})
    refusal = service.http.get(f"/v1/evaluations/{model['evaluation']}/threshold", params={"approval_rate": 0.3})
    assert problem(refusal)["code"] == "positive_class_is_good"


def test_a_sample_by_outcome_has_not_drifted_from_its_book_or_from_itself(service):
    whole = book(6000, seed=6).with_columns(x=pl.col("x") + 2 * (pl.col("status") == "bad"))
    is_bad = pl.col("status") == "bad"
    sample = upload(service, whole.filter(is_bad | (pl.int_range(6000) % 6 == 0)).with_columns(kept=6 - 5 * is_bad))
    name = train(service, sample, weight_column="kept")["name"]
    for dataset in (sample, upload(service, whole)):
        found = service.run("/v1/drift-checks", {"model": name, "dataset": dataset["id"]})
        assert (found["score"]["status"], found["features"][0]["status"]) == ("stable", "stable")
