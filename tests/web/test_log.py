import pytest

from tests.harness import fresh_name, ok
from tests.web.support import MARKUP, send, shown, train, visit


@pytest.fixture
def logged(service, book):
    """A model's report, and its log's page after four decisions."""
    report = train(service, book, {"method": "none"})
    name = shown(service, report)["name"]
    send(service, visit(service, f"/models/{name}/log"), "settings", {"id_column": "id", "retention_days": "30"})
    ids = ["A-1", "A-2", "A/3", MARKUP]
    service.predict(name, [{"id": it, "income": 90, "debt": -3, "home": "own", "note": "private"} for it in ids])
    return report, visit(service, f"/models/{name}/log")


def test_from_decisions_through_outcomes_to_monitoring_and_a_snapshot(service, logged):
    report, page = logged
    assert "is recording, and holds 4 decisions" in page.text
    page = send(service, page, "outcomes", {"outcomes": "A-1, bad\r\nA-2\tgood\r\nA-9 good"})
    assert "Stored: 2 outcomes of logged decisions, and 1 of ids" in page.text
    assert [(row[0], row[-1]) for row in page.tables["Recent decisions"][-2:]] == [("A-2", "good"), ("A-1", "bad")]
    found = send(service, page, "look-up", {"id": "A-1"})
    assert "at a threshold of 50.00%. The outcome is bad." in found.text
    assert "As sent: income: 90; debt: -3; home: own " in found.text

    watched = send(service, visit(service, report.url.path), "monitoring-reports", {"source": ""})
    (period,) = watched.tables["Periods"][1:]
    assert (period[1], period[4], period[6]) == ("4", "50% (2)", "50.0%")
    assert "the last period monitored, the score is drifted" in watched.text
    assert "50.0% of 2 known outcomes were bad" in watched.text
    assert "4 rows" in send(service, page, "snapshots", {"name": fresh_name()}).text


def test_a_faulty_batch_of_outcomes_is_kept_in_its_form_and_not_stored(service, logged):
    page = send(service, logged[1], "outcomes", {"outcomes": "A-1, bad\nA-2, lost"}, 422)
    assert "Line 2: 'lost'" in page.text
    assert "and 0 outcomes" in page.text
    assert page.fields("outcomes")["outcomes"] == "A-1, bad\nA-2, lost"


def test_an_id_is_erased_and_the_log_stopped(service, logged):
    report, page = logged
    found = send(service, page, "look-up", {"id": MARKUP})
    erased = send(service, found, "erase")
    assert f"{MARKUP} is erased" in erased.text
    assert erased.values("img", "src") == []
    assert "No decision" in send(service, page, "look-up", {"id": MARKUP}, 404).text
    assert "is stopped, and holds 3 decisions" in send(service, page, "stop").text
    assert "An id was erased from the log" in visit(service, report.url.path).rows("Events")


def test_a_dated_dataset_is_monitored_and_reaches_the_file(service, book):
    report = train(service, book, {"method": "none"})
    send(service, report, "monitoring-reports", {"source": f"{book['id']}:1", "period": "quarter"})
    (made,) = ok(service.http.get("/v1/monitoring-reports", params={"model": shown(service, report)["name"]}))["items"]
    file = visit(service, report.url.path + "/report.html")
    assert "Outcomes differ" not in file.text
    rows = file.rows("Periods")
    assert len(made["periods"]) == 4
    for period in made["periods"]:
        assert rows[period["period"]][4:6] == [f"{period['expected']:.1%}", f"{period['observed']:.1%}"]


def test_a_look_up_gives_the_whole_decision_or_works_its_reasons_out(service, logged):
    report, page = logged
    name, row = shown(service, report)["name"], {"id": "B-1", "income": 50, "debt": 3, "home": "own"}
    rule = {"name": "DEBT", "when": "debt > 2", "decision": "decline", "text": MARKUP}
    ok(service.http.post(f"/v1/models/{name}/versions", json={"policy": {"rules": [rule]}}), 201)
    for version in (1, 2):
        service.predict(f"{name}@{version}", [row])
    found = send(service, page, "look-up", {"id": "B-1"})
    by_policy, _, by_label = found.text.partition("Answered bad.")
    assert "Declined." in by_policy
    assert f"{MARKUP} DEBT" in by_policy
    assert "most first: debt" in by_label
    assert {f"/models/{name}@1", f"/models/{name}@2"} <= set(found.values("a", "href"))
    assert found.values("img", "src") == []


def test_ids_are_made_up_until_the_column_that_is_sent_is_named_as_advised(service, logged):
    report, page = logged
    name, row = shown(service, report)["name"], {"ref": "C-1", "income": 50, "debt": 0, "home": "own", "shop": "web"}
    service.predict(name, [row])
    page = visit(service, page.url.path)
    assert "1 decision came without the column id" in page.text
    page = send(service, page, "settings", {"id_column": "ref", "keep": "shop\r\n"})
    assert page.fields("settings")["keep"] == "shop"
    service.predict(name, [row])
    assert "shop: web" in send(service, page, "look-up", {"id": "C-1"}).text


def test_a_retention_that_would_delete_needs_a_tick_for_that_very_number(service, logged):
    warned = send(service, logged[1], "settings", {"retention_days": "0.0000001"}, 409)
    assert "would delete the 4 decisions" in warned.text
    assert "tick the box and save again" in warned.text
    send(service, warned, "settings", {"retention_days": "0.00000001", "confirmed": "0.0000001"}, 409)
    assert send(service, warned, "settings", {"confirmed": "0.0000001"}).fields("settings")["retention_days"] == "1e-07"


def test_erasing_lists_what_still_holds_the_id(service, book, logged):
    erased = send(service, send(service, logged[1], "look-up", {"id": "A-1"}), "erase")
    assert f"the dataset {book['name']}, in id" in erased.text
    assert "Turned away: 1 outcome" in send(service, erased, "outcomes", {"outcomes": "A-1, bad"}).text


def test_columns_to_keep_are_parted_by_commas(service, logged):
    page = send(service, logged[1], "settings", {"keep": 'shop, sales channel, "a, b"'})
    page = send(service, page, "settings")
    assert ok(service.http.get("/v1" + page.url.path))["keep"] == ["shop", "sales channel", "a, b"]


def test_a_file_with_the_source_of_a_derived_outcome_is_offered(service, book):
    name = service.train(book, "lost", derive={"lost": "status = 'bad'"}, features=["debt"])["name"]
    ok(service.http.put(f"/v1/models/{name}/log", json={"id_column": "id"}))
    file = service.upload(b"id,status\nA-1,bad\nA-2,good\n")
    page = visit(service, f"/models/{name}/log", dataset=file["id"])
    assert "with the columns id, status" in page.text
    assert "2 of ids that have no decision yet" in send(service, page, "outcomes").text
