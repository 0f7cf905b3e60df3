"""Recording, looking up and erasing decisions, and reporting their outcomes."""

import hashlib
import io
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import polars as pl
import pytest

from app.storage.backup import copy_store
from app.storage.store import Store
from tests.embedded import embedded
from tests.harness import DEFAULT_CSV, STUDENT, eventually, fresh_name, ok, problem

backends = pytest.mark.backends


def applicant(decision_id, **changes):
    return STUDENT | {"application": decision_id} | changes


@backends
def test_nothing_is_recorded_before_the_start_or_after_the_stop(open_desk):
    desk = open_desk(logging=False)
    assert "id" not in desk.decide([applicant("before")])[0]
    assert ok(desk.http.get(desk.log))["recording"] is False
    assert "no decision log" in problem(desk.tell([("before", "No")]), 409)["detail"]
    assert "no decision log" in problem(desk.service.submit("/v1/monitoring-reports", {"model": desk.name}))["detail"]

    assert desk.start(retention_days=30)["retention_days"] == 30
    desk.decide([applicant("during")])
    ok(desk.http.delete(desk.log), 204)
    assert "id" not in desk.decide([applicant("after")])[0]
    assert [desk.http.get(f"{desk.log}/{each}").status_code for each in ("before", "during", "after")] == [
        404,
        200,
        404,
    ]
    assert ok(desk.tell([("during", "No")]))["matched"] == 1
    assert [entry["action"] for entry in desk.audited()[:3]] == ["outcomes.reported", "log.stopped", "log.started"]
    assert f'oddsmith_logged_rows_total{{model="{desk.name}"}} 1.0' in desk.http.get("/metrics").text


@backends
def test_an_entry_has_the_features_as_sent_and_the_answer_as_given(desk):
    odd_id = "2025/17 é?"
    first, made = desk.decide([applicant(odd_id, balance="$1,500.00", surname="Example"), STUDENT])
    (second,) = ok(desk.service.ask(desk.name, [applicant(odd_id)], threshold=0.01))["predictions"]
    newer, older = desk.entries(quote(odd_id))
    assert (older["row"], older["model"]) == (STUDENT | {"balance": "$1,500.00"}, {"name": desk.name, "version": 1})
    for entry, answer in ((older, first), (newer, second), (desk.entries(made["id"])[0], made)):
        assert all(entry[field] == answer[field] for field in ("label", "probability", "probabilities"))
    assert (older["label"], newer["label"], older["predicted_at"] < newer["predicted_at"]) == ("No", "Yes", True)
    page = ok(desk.http.get(f"{desk.log}/{quote(odd_id)}", params={"limit": 1, "cursor": 1}))
    assert (page["items"], page["next"]) == ([older], None)

    problem(desk.service.ask(desk.name, [applicant("sound"), applicant("faulty", balance="lots")]))
    problem(desk.service.ask(desk.name, [applicant("sound"), applicant(["list"])]))
    assert desk.held() == (3, 0)


def test_every_kind_of_request_is_recorded(desk):
    path, frame = f"/v1/models/{desk.name}/predict", pl.DataFrame([applicant("007")])
    as_csv = desk.http.post(path, content=frame.write_csv(), headers={"content-type": "text/csv"})
    assert pl.read_csv(as_csv.content, infer_schema=False)["id"].to_list() == ["007"]
    arrow = {"content-type": "application/vnd.apache.arrow.stream"}
    as_arrow = desk.http.post(path, content=frame.write_ipc_stream(None).getvalue(), headers=arrow)
    assert pl.read_ipc_stream(io.BytesIO(as_arrow.content))["id"].to_list() == ["007"]
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(cell, str) else "FP64", "data": [cell]}
        for name, cell in applicant("007").items()
    ]
    ok(desk.http.post(f"/v2/models/{desk.name}/infer", json={"inputs": inputs}))
    ok(desk.service.ask(desk.name, [applicant("007")], explain=True))
    large = desk.decide([applicant(number) for number in range(5000)])

    entries = desk.entries("007")
    assert [float(entry["row"]["balance"]) for entry in entries] == [STUDENT["balance"]] * 4
    assert {round(entry["probability"], 12) for entry in entries} == {round(large[0]["probability"], 12)}
    assert (desk.entries(4999)[0]["row"], desk.held()) == (STUDENT, (5004, 0))


@backends
def test_the_latest_outcome_wins_even_if_it_came_first(desk):
    key = {"headers": {"Idempotency-Key": fresh_name()}}
    first = ok(desk.tell([(17, "Yes"), ("18", "No"), (17.0, " no ")], **key))
    assert first == {"matched": 0, "unmatched": 2, "skipped": 0, "erased": 0}
    desk.decide([applicant(17)])
    assert desk.entries(17)[0]["outcome"] == "No"
    assert ok(desk.tell([("17", "Yes"), ("19", "No")])) == {"matched": 1, "unmatched": 1, "skipped": 0, "erased": 0}
    assert ok(desk.tell([(17, "Yes"), ("18", "No"), (17.0, " no ")], **key)) == first
    assert (desk.entries(17)[0]["outcome"], desk.held()) == ("Yes", (1, 3))


def test_a_faulty_batch_of_outcomes_stores_none(desk, upload_rows):
    refusal = problem(desk.tell([("A", "No"), ("B", "Maybe"), ("", "No"), (None, "No"), ("C", None), ([], "No")]))
    assert "'Maybe'" in refusal["detail"]
    assert [fault["column"] for fault in refusal["errors"]] == ["outcome", "id", "id", "outcome", "id"]

    def send(**body):
        return desk.http.post(f"/v1/models/{desk.name}/outcomes", json=body)

    def file(*rows):
        return upload_rows([{"application": each, "default": outcome} for each, outcome in rows])["id"]

    problem(send())
    problem(send(outcomes=[{"outcome": "No"}]))
    assert "application" in problem(send(dataset=upload_rows([{"id": "A", "default": "No"}])["id"]))["detail"]
    assert [
        fault["line"] for fault in problem(send(dataset=file(("A", "No"), ("", "No"), ("C", "Paid"))))["errors"]
    ] == [3, 4]
    assert desk.held() == (0, 0)

    desk.decide([applicant(1001)])
    assert ok(send(dataset=file((1001, "Yes"), (1002, ""), (1003, "No")))) == {
        "matched": 1,
        "unmatched": 1,
        "skipped": 1,
        "erased": 0,
    }
    assert desk.entries(1001)[0]["outcome"] == "Yes"


@backends
def test_erasing_an_id_leaves_only_its_digest(desk):
    desk.decide([applicant("kept"), applicant("erased", balance=1), applicant("erased"), applicant("last", balance=2)])
    ok(desk.tell([("erased", "Yes"), ("early", "No")]))
    for each in ("erased", "early"):
        ok(desk.http.delete(f"{desk.log}/{each}"), 204)
    problem(desk.http.delete(f"{desk.log}/erased"), 404)
    problem(desk.http.get(f"{desk.log}/%00"), 404)
    assert (desk.held(), desk.entries("last")[0]["row"]["balance"]) == ((2, 0), 2)
    assert desk.audited()[1]["details"] == {
        "id_sha256": hashlib.sha256(b"erased").hexdigest(),
        "rows": 2,
        "outcomes": 1,
    }
    desk.decide([applicant("erased")])
    assert [entry["outcome"] for entry in desk.entries("erased")] == [None]


@backends
def test_an_erased_id_takes_no_outcome_until_it_has_a_new_decision(desk, upload_rows):
    desk.decide([applicant("A"), applicant("B")])
    ok(desk.http.delete(f"{desk.log}/A"), 204)
    cumulative = upload_rows([{"application": each, "default": "No"} for each in "ABC"])
    counts = ok(desk.http.post(f"/v1/models/{desk.name}/outcomes", json={"dataset": cumulative["id"]}))
    assert (counts, desk.held()) == ({"matched": 1, "unmatched": 1, "skipped": 0, "erased": 1}, (1, 2))
    desk.decide([applicant("A")])
    assert ok(desk.tell([("A", "Yes")]))["matched"] == 1
    assert desk.entries("A")[0]["outcome"] == "Yes"


def test_an_id_with_decisions_in_many_blocks_is_erased_from_all(desk):
    for number in range(12):
        desk.decide([applicant("regular"), applicant(number)])
    ok(desk.http.delete(f"{desk.log}/regular"), 204)
    assert (desk.held(), desk.audited()[0]["details"]["rows"]) == ((12, 0), 12)


@backends
def test_the_datasets_and_logs_that_still_hold_an_id_are_found(desk, open_desk, upload_rows):
    wanted, other, unrelated = fresh_name(), open_desk(), open_desk()
    for each in (desk, other):
        each.decide([applicant(wanted), applicant("else")])
    unrelated.decide([applicant("else")])
    snapshot, _ = desk.snapshot()
    outcomes, _ = (upload_rows([{"Application": each, "default": "No"}] * 2) for each in (wanted, wanted + "0"))
    ok(desk.http.delete(f"{desk.log}/{wanted}"), 204)
    found = ok(desk.http.get(f"{desk.log}-holders/{wanted}"))
    assert [(each["id"], each["column"]) for each in found["datasets"]] == [
        (outcomes["id"], "Application"),
        (snapshot["id"], "application"),
    ]
    assert found["logs"] == [other.name]


@backends
def test_recent_decisions_are_paged_newest_first_while_more_arrive(desk):
    for ids in ([0, 1, 2], [3], [4, 5, 6, 7]):
        desk.decide(list(map(applicant, ids)))
    listed, query = [], {"limit": 3}
    while query.get("cursor", "") is not None:
        page = ok(desk.http.get(f"{desk.log}-entries", params=query))
        listed, query["cursor"] = listed + [entry["id"] for entry in page["items"]], page["next"]
        desk.decide([applicant("newer")])
    assert listed == list("76543210")


@backends
def test_a_retention_that_would_delete_must_be_confirmed(desk):
    desk.start(retention_days=730)
    desk.decide([applicant("A"), applicant("B")])
    ok(desk.tell([("A", "No")]))
    desk.start(retention_days=73)
    refusal = problem(desk.http.put(desk.log, json={"id_column": "application", "retention_days": 1e-8}), 409)
    assert (refusal["code"], "2 decisions and 1 outcome " in refusal["detail"]) == ("would_delete", True)
    assert (ok(desk.http.get(desk.log))["retention_days"], desk.held()) == (73, (2, 1))


@backends
def test_retention_runs_by_itself(desk):
    desk.decide([applicant("A")])
    ok(desk.tell([("A", "No")]))
    desk.start(retention_days=1e-6, confirm=True)
    eventually(lambda: desk.held() == (0, 0))
    assert [(entry["actor"], entry["details"]["rows"]) for entry in desk.audited()[:1]] == [("retention", 1)]


@backends
def test_the_log_goes_with_its_model(desk, default_dataset):
    desk.decide([applicant("A")])
    ok(desk.tell([("A", "No")]))
    ok(desk.http.delete(f"/v1/models/{desk.name}"), 204)
    desk.service.train(default_dataset, name=desk.name)
    assert "id" not in desk.decide([applicant("A")])[0]
    assert desk.held() == (0, 0)


@backends
def test_a_model_deleted_under_traffic_leaves_nothing_to_its_successor(desk, default_dataset):
    def ask_until_refused(_):
        while (response := desk.service.ask(desk.name, [applicant("A")])).is_success:
            pass
        return response.status_code

    with ThreadPoolExecutor(4) as pool:
        refusals = pool.map(ask_until_refused, range(4))
        eventually(lambda: desk.held()[0] > 10)
        ok(desk.http.delete(f"/v1/models/{desk.name}"), 204)
        assert list(refusals) == [404] * 4
    desk.service.train(default_dataset, name=desk.name)
    desk.start()
    assert desk.held() == (0, 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"id_column": "id", "keep": ["id"]},
        {"id_column": "id", "keep": ["default"]},
        {"id_column": "balance"},
        {"id_column": "default"},
        {"id_column": ""},
        {"id_column": "id", "retention_days": 0},
    ],
)
def test_unsound_settings_are_refused(service, default_model, settings):
    problem(service.http.put(f"/v1/models/{default_model}/log", json=settings))


def test_a_locked_database_gives_a_503_and_a_backup_has_the_log(tmp_path, open_desk):
    with embedded(tmp_path / "store", log_wait_seconds=1) as service:
        desk = open_desk(service.upload(DEFAULT_CSV.read_bytes()), at=service)
        desk.decide([applicant("answered")])
        with closing(sqlite3.connect(service.store / "oddsmith.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert problem(service.ask(desk.name, [applicant("refused")]), 503)["code"] == "log_too_slow"
            assert [service.http.get(f"/health/{what}").status_code for what in ("ready", "recording")] == [200, 503]
        ok(service.http.get("/health/recording"))
        ok(desk.tell([("answered", "No")]))
        entries = desk.entries("answered")
        copy_store(Store(service.store), Store(tmp_path / "copy"))
    with embedded(tmp_path / "copy", job_worker=False) as restored:
        desk.service, desk.http = restored, restored.http
        desk.decide([applicant("later")])
        assert (desk.entries("answered"), desk.held()) == (entries, (2, 1))


@pytest.mark.parametrize("erased", ["/log/{id}", ""], ids=["the id", "the model"])
def test_an_erased_id_is_in_none_of_the_databases_files(desk, erased):
    def is_on_disk():
        return any(decision_id.encode() in path.read_bytes() for path in desk.service.store.glob("oddsmith.db*"))

    decision_id = fresh_name()
    desk.decide([applicant(decision_id), *map(applicant, range(300))])
    ok(desk.tell([(decision_id, "No")]))
    assert is_on_disk()
    ok(desk.http.delete(f"/v1/models/{desk.name}" + erased.format(id=decision_id)), 204)
    assert not is_on_disk()


@pytest.mark.parametrize(
    "written",
    [
        ["aB0", "Ab0", "NA"],
        ["12E3", "12000", "7"],
        ["12E3", "012", "12000", *(str(n**2) for n in range(200, 1700))],
    ],
    ids=["levels", "few numbers", "many numbers"],
)
def test_a_file_of_outcomes_keeps_its_ids_as_written(desk, upload_rows, written):
    desk.decide([applicant(each) for each in written])
    dataset = upload_rows([{"application": each, "default": "No"} for each in written])
    counts = ok(desk.http.post(f"/v1/models/{desk.name}/outcomes", json={"dataset": dataset["id"]}))
    assert counts == {"matched": len(written), "unmatched": 0, "skipped": 0, "erased": 0}
