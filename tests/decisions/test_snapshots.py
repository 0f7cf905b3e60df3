"""The log as a dataset."""

import json
from datetime import date, timedelta

import pytest
from sklearn.metrics import roc_auc_score

from tests.decisions.conftest import Desk
from tests.harness import ROOT, STUDENT, codes, fresh_name, ok, problem

ADDED = ["predicted_at", "model_version", "probability", "label", "decision"]


@pytest.mark.backends
def test_a_snapshot_serves_to_evaluate_and_to_train(desk, service, accounts, upload_rows):
    rows, known = accounts[:1500], accounts[:1000]
    desk.decide([row | {"balance": 0} for row in rows[:10]])
    answers = desk.decide(rows)
    ok(desk.tell((row["application"], row["default"]) for row in [*known, accounts[-1]]))
    dataset, records = desk.snapshot()

    assert list(records[0]) == ["application", "student", "balance", "income", *ADDED, "default"]
    for number, (record, row, answer) in enumerate(zip(records, rows, answers, strict=True)):
        given = {"probability": answer["probability"], "label": answer["label"], "model_version": 1, "decision": None}
        unknown = {} if number < len(known) else {"default": None}
        assert record == row | given | unknown | {"predicted_at": record["predicted_at"]}
    found = service.run("/v1/evaluations", {"model": desk.name, "method": {"type": "test", "dataset": dataset["id"]}})
    auc = roc_auc_score([row["default"] == "Yes" for row in known], [each["probability"] for each in answers[:1000]])
    assert (found["rows"], found["metrics"]["auc"]) == (1000, pytest.approx(auc))
    retrained, direct = service.train(dataset), service.train(upload_rows(known))
    assert retrained["features"] == direct["features"] == list(STUDENT)
    ours, theirs = (service.predict(each["name"], [STUDENT])[0]["probability"] for each in (retrained, direct))
    assert ours == pytest.approx(theirs)


def test_rows_read_back_as_they_were_answered(open_desk, service, accounts, upload_rows):
    regions = ["NA", "EU", "APAC"]
    training = [
        {
            "label": row["default"],
            "region": regions[n % 3],
            "balance": row["balance"] if n % 50 else -999,
            "income": row["income"],
        }
        for n, row in enumerate(accounts[:2000])
    ]
    dataset = upload_rows(training, missing_values=["-999"])
    desk = open_desk(dataset, target="label", missing="impute", unseen="average")
    answers = desk.decide(
        [
            {"application": "NA", "region": "NA", "balance": "$730", "income": "45.000"},
            {"application": "-999", "region": " eu ", "balance": -999, "income": 45000},
            {"application": "c", "region": "Mars", "balance": None, "income": "1.234,5"},
        ]
    )
    snapshot, records = desk.snapshot()
    assert [[record[name] for name in ("application", "region", "balance", "income")] for record in records] == [
        ["NA", "NA", 730, 45000],
        ["-999", "EU", None, 45000],
        ["c", "Mars", None, 1234.5],
    ]
    assert (records[0]["label"], records[0]["logged_label"], codes(snapshot)) == (None, "No", {"column_renamed"})
    assert snapshot["reading"]["missing_values"] == ["-999"]
    scoring = service.run("/v1/scorings", {"model": desk.name, "dataset": snapshot["id"]})
    _, *lines = service.http.get(f"/v1/scorings/{scoring['id']}/rows").text.splitlines()
    assert [float(line.split(",")[2]) for line in lines] == pytest.approx([each["probability"] for each in answers])


def test_versions_share_a_log_that_outlives_them(open_desk, service, default_dataset):
    desk = open_desk(features=["balance", "student"])
    service.train(default_dataset, name=desk.name, features=["income", "balance"], promote=True)
    for decision_id, version in (("a", "@1"), ("b", "@2"), ("c", "@1"), ("a", "")):
        desk.decide([STUDENT | {"application": decision_id}], version)
    assert [record["application"] for record in desk.snapshot("@1")[1]] == ["a", "c"]

    ok(service.http.delete(f"/v1/models/{desk.name}@1"), 204)
    assert [list(entry["row"]) for entry in desk.entries("a")] == [["income", "balance"], ["balance", "student"]]
    shown = [[record[name] for name in ("application", "model_version", *STUDENT)] for record in desk.snapshot()[1]]
    assert shown == [["b", 2, None, 1500, 40000], ["c", 1, "Yes", 1500, None], ["a", 2, None, 1500, 40000]]
    report = desk.monitor(period="year")
    assert (report["periods"][-1]["versions"], "version_deleted" in codes(report)) == ({"1": 1, "2": 2}, True)


@pytest.mark.backends
def test_from_and_to_are_both_included(desk):
    for each in "abc":
        desk.decide([STUDENT | {"application": each}])
    first, middle, last = (desk.entries(each)[0]["predicted_at"] for each in "abc")

    def chosen(bounds):
        return "".join(record["application"] for record in desk.snapshot(**bounds)[1])

    assert chosen({"from": middle, "to": middle}) == "b"
    assert chosen({"from": first[:10], "to": last[:10]}) == "abc"
    the_day_before = str(date.fromisoformat(first[:10]) - timedelta(days=1))
    for bounds, words in (({"to": the_day_before}, "no rows"), ({"from": "31/01/2025"}, "2025-01-31")):
        refusal = problem(desk.service.submit("/v1/log-snapshots", {"model": desk.name, "name": "none", **bounds}))
        assert words in refusal["detail"]


def test_probability_is_of_one_class_throughout(desk, service, default_dataset):
    service.train(default_dataset, name=desk.name, positive_class="No")
    answers = [desk.decide([STUDENT | {"application": each}], each)[0] for each in ("@1", "@2")]
    dataset, records = desk.snapshot()
    (warning,) = dataset["warnings"]
    assert "'Yes'" in warning["message"]
    assert [record["probability"] for record in records] == [each["probabilities"]["Yes"] for each in answers]


def test_dates_are_logged_as_inputs_and_outcomes_may_be_derived(open_desk, service, accounts, upload_rows):
    loans = [
        row | {"opened": f"{13 + n % 15}/{1 + n % 12:02}/{2000 + n % 20}", "status": row["default"] + " default"}
        for n, row in enumerate(accounts[:1500])
    ]
    derive = {
        "bad": "CASE WHEN status = 'Yes default' THEN 'Yes' ELSE 'No' END",
        "age": "MONTHS(opened, DATE '2025-01-01')",
    }
    recipe = {"derive": derive, "target": "bad", "features": ["balance", "age"]}
    desk = open_desk(book := upload_rows(loans), **recipe)
    desk.decide([loans[0] | {"opened": "01/02/2010"}, *loans[1:]])
    assert ok(desk.http.post(f"/v1/models/{desk.name}/outcomes", json={"dataset": book["id"]}))["matched"] == 1500
    assert desk.entries("A0")[0]["row"] == {"balance": loans[0]["balance"], "opened": "01/02/2010"}
    snapshot, records = desk.snapshot()
    assert (records[0]["opened"], "age" in records[0]) == ("2010-02-01", False)
    assert [record["bad"] for record in records] == [loan["default"] for loan in loans]
    retrained = service.train(snapshot, **recipe | {"derive": {"age": derive["age"]}})["name"]
    ours, theirs = (service.predict(retrained, [loans[0] | {"opened": day}]) for day in ("01/02/2010", "2010-02-01"))
    assert ours == theirs


def test_a_column_that_is_empty_in_a_snapshot_does_not_stop_retraining(open_desk, service, accounts, upload_rows):
    rare = [row | {"arrears": n % 7 or "", "agency": ["", "X", "Y"][n % 3]} for n, row in enumerate(accounts[:1500])]
    desk = open_desk(upload_rows(rare))
    desk.decide([row | {"arrears": None, "agency": None} for row in accounts[:1500]])
    ok(desk.tell((row["application"], row["default"]) for row in accounts[:1500]))
    snapshot, _ = desk.snapshot()
    for named in ({}, {"features": [*STUDENT, "arrears", "agency"]}):
        assert set(STUDENT) <= set(service.train(snapshot, **named)["features"])


def test_a_model_file_of_format_1_can_be_logged_and_copied(service):
    desk, file = Desk(service, fresh_name()), ROOT / "tests/promises/format_1/coded-1.oddsmith"
    ok(service.http.post(f"/v1/model-imports?name={desk.name}", content=file.read_bytes()), 201)
    desk.start()
    (row, *_), _ = json.loads(file.with_name("answers.json").read_text()).values()
    desk.decide([row | {"rate": "0.5%"}])
    assert desk.snapshot()[1][0]["rate"] == 0.5


def test_outcomes_of_the_approved_alone_draw_a_warning(open_desk, accounts):
    desk = open_desk(threshold=0.05)
    answers = zip(accounts, desk.decide(accounts[:1000]), strict=False)
    ok(desk.tell((row["application"], row["default"]) for row, answer in answers if answer["label"] == "No"))
    assert codes(desk.snapshot()[0]) == {"approved_only"}
