"""The log keeps all that was answered, who asked, and the further columns that it is told to."""

import polars as pl
import pytest

from tests.embedded import embedded
from tests.harness import DEFAULT_CSV, STUDENT, codes, ok

FIELDS = ("label", "probability", "points", "grade", "decision", "rules", "offers", "reasons")
POLICY = {
    "rules": [
        {"name": "POOR", "when": "income < 5000", "decision": "decline", "text": "Income is too low"},
        {"name": "RISK", "when": "model.probability > 0.1", "decision": "refer"},
    ],
    "offers": {"limit": "income / 10"},
}
GRADES = [{"name": "A", "max_probability": 0.05}, {"name": "B", "max_probability": 1}]
ROWS = [
    STUDENT | {"application": "approved", "balance": 100},
    STUDENT | {"application": "referred", "balance": 2200},
    STUDENT | {"application": "declined", "income": 1000},
]


def send_as(desk, kind, rows):
    if kind == "json":
        return desk.decide(rows)
    if kind == "one by one":
        return [desk.decide([row]) for row in rows]
    frame, path = pl.DataFrame(rows), f"/v1/models/{desk.name}/predict"
    if kind == "csv":
        return desk.http.post(path, content=frame.write_csv(), headers={"content-type": "text/csv"}).raise_for_status()
    inputs = [
        {
            "name": name,
            "shape": [len(rows)],
            "datatype": "BYTES" if cells.dtype == pl.String else "FP64",
            "data": list(cells),
        }
        for name, cells in frame.to_dict().items()
    ]
    return ok(desk.http.post(f"/v2/models/{desk.name}/infer", json={"inputs": inputs}))


@pytest.mark.backends
def test_every_route_logs_the_whole_answer_and_the_kept_columns(open_desk):
    desk = open_desk(classifier={"type": "scorecard"}, features=["balance", "income"], grades=GRADES, policy=POLICY)
    desk.start(keep=["region", "balance", "never sent"])
    rows = [row | {"region": "North", "surname": "Example"} for row in ROWS]
    answers = desk.decide(rows)
    assert [answer["decision"] for answer in answers] == ["approve", "refer", "decline"]
    for kind in ("one by one", "csv", "v2"):
        send_as(desk, kind, rows)
    for row, answer in zip(rows, answers, strict=True):
        entries = desk.entries(row["application"])
        assert [[entry[field] for field in FIELDS[2:]] for entry in entries] == [[answer[it] for it in FIELDS[2:]]] * 4
        assert [entry["row"] for entry in entries] == [{it: row[it] for it in ("balance", "income", "region")}] * 4
        assert {(entry["threshold"], entry["caller"]) for entry in entries} == {(0.5, "anonymous")}
    assert [record["decision"] for record in desk.snapshot()[1]] == ["approve", "refer", "decline"]
    counted = f'oddsmith_decisions_total{{decision="refer",model="{desk.name}",version="1"}} 4.0'
    assert counted in desk.http.get("/metrics").text


def test_an_entry_names_the_key_and_the_threshold_that_was_used(tmp_path, open_desk):
    with embedded(tmp_path / "store") as service:
        desk = open_desk(service.upload(DEFAULT_CSV.read_bytes()), at=service)
        for name, threshold in (("branch", 0.01), ("web", 0.99)):
            key = service.command("keys", "create", name, "--role", "admin").stdout.strip()
            service.http.headers["authorization"] = f"Bearer {key}"
            ok(service.ask(desk.name, [STUDENT | {"application": "A"}], threshold=threshold))
        told = [(entry["caller"], entry["threshold"], entry["label"], entry["decision"]) for entry in desk.entries("A")]
    assert told == [("web", 0.99, "No", None), ("branch", 0.01, "Yes", None)]


@pytest.mark.backends
def test_ids_that_are_made_up_are_counted_and_marked(desk):
    desk.decide([STUDENT])
    desk.decide([STUDENT | {"application": " "}, STUDENT | {"application": "A"}, STUDENT])
    recent = ok(desk.http.get(f"{desk.log}-entries"))["items"]
    assert [entry["made_up_id"] for entry in recent] == [True, False, True, True]
    assert ok(desk.http.get(desk.log))["made_up_ids"] == 3


def test_without_a_policy_the_reasons_are_worked_out_from_the_stored_row(desk, service, default_dataset):
    service.train(default_dataset, name=desk.name, features=["income"])
    row = STUDENT | {"application": "A", "balance": "$1,900"}
    desk.decide([row], "@2")
    (answer,) = service.predict(desk.name, [row], explain=True)
    ok(service.http.delete(f"/v1/models/{desk.name}@2"), 204)
    newer, of_deleted = ok(desk.http.get(f"{desk.log}/A", params={"explain": True}))["items"]
    assert newer["explanation"]["contributions"] == pytest.approx(answer["explanation"]["contributions"])
    assert (newer["reasons"], of_deleted["explanation"], desk.entries("A")[0]["explanation"]) == (None, None, None)


def test_kept_columns_are_typed_in_a_snapshot_and_fill_in_for_a_version_that_lacks_the_input(
    open_desk, service, default_dataset
):
    desk = open_desk(features=["balance"], protected=["student"])
    service.train(default_dataset, name=desk.name, features=["balance", "income"])
    desk.decide([STUDENT | {"application": "before", "term": 1}])
    desk.start(keep=["income", "student", "term", "born"])
    terms = [12, "24", "NA", *range(30, 40), "soon"]
    desk.decide([STUDENT | {"term": term, "born": "1980-01-31", "income": "$20,000"} for term in terms])
    desk.decide([STUDENT], "@2")
    snapshot, records = desk.snapshot()
    assert [record["income"] for record in records] == [None, *[20_000] * len(terms), STUDENT["income"]]
    assert [record["term"] for record in records] == [None, 12, 24, None, *range(30, 40), None, None]
    columns = {column["name"]: (column["type"], column["default_feature"]) for column in snapshot["columns"]}
    assert [columns[name] for name in ("term", "born", "student")] == [
        ("numeric", True),
        ("date", True),
        ("categorical", False),
    ]
    assert codes(snapshot) == {"stray_values"}


def test_no_name_or_value_of_a_kept_column_stops_a_prediction_or_a_snapshot(desk):
    names = [" padded ", "^.*$", "a,b:numeric", "label", "decision"]
    desk.start(keep=names)
    values = [{"a": [1]}, [], True, "", "=1+1", "1,234", 1e308, -(2**63), "\x00"]
    for value in values:
        desk.decide([STUDENT | dict.fromkeys(names, value)])
    assert [entry["row"]["label"] for entry in ok(desk.http.get(f"{desk.log}-entries"))["items"]] == values[::-1]
    records = desk.snapshot()[1]
    assert [[record[name] for record in records[:3]] for name in names] == [['{"a":[1]}', "[]", "true"]] * len(names)
