"""Derived columns and a policy give one answer by every route."""

import csv
import io
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

import oddsmith
from tests.harness import fresh_name, ok

RANDOM, ROWS = np.random.default_rng(0), 900
BOOK = pd.DataFrame(
    {
        "debt": RANDOM.uniform(0, 9000, ROWS).round(),
        "income": np.where(RANDOM.random(ROWS) < 0.05, np.nan, RANDOM.uniform(1000, 9000, ROWS).round()),
        "opened": (np.datetime64("2020-01-01") - RANDOM.integers(0, 4000, ROWS)).astype(str),
        "age": RANDOM.integers(18, 70, ROWS),
    }
)
BOOK["status"] = np.where(RANDOM.logistic(size=ROWS) < (BOOK["debt"] / BOOK["income"]).fillna(1) - 2, "late", "paid")
DERIVE = {"burden": "debt / income", "history": "MONTHS(opened, DATE '2020-06-01')"}
ODD = 'it\'s "odd" --'
POLICY = {
    "rules": [
        {"name": "=AGE", "when": "age < 21", "decision": "decline", "text": "Below our minimum age"},
        {"name": "RISK", "when": "model.probability > 0.5 OR model.points < 0", "decision": "decline"},
        {"name": "DOUBT", "when": "model.grade = 'B' OR model.doubtful OR history < 12", "decision": "refer"},
    ],
    "offers": {"limit": "3 * income", ODD: "CASE WHEN model.grade = 'A' THEN 'o''gold' END"},
}
GRADES = [{"name": "A", "max_probability": 0.3}, {"name": "B", "max_probability": 1}]
SENT = BOOK.drop(columns="status").head(120)
RECORDS = SENT.astype(object).where(SENT.notna(), None).to_dict("records")


@pytest.fixture(scope="module")
def book(service):
    return service.upload(BOOK.to_csv(index=False))


@pytest.fixture(scope="module")
def card(service, book):
    fields = {"derive": DERIVE, "features": ["burden"], "grades": GRADES, "policy": POLICY}
    return service.train(book, target="status", classifier={"type": "scorecard"}, **fields)


@pytest.fixture(scope="module")
def answers(service, card):
    found = service.predict(card["name"], RECORDS)
    assert {answer["decision"] for answer in found} == {"approve", "refer", "decline"}
    return found


def as_columns(answer):
    return answer["decision"], *((answer["offers"] or {}).get(name) for name in POLICY["offers"])


def in_columns(frame):
    chosen = frame[["decision", "offer_limit", f"offer_{ODD}"]].replace("", None).astype({"offer_limit": float})
    return list(chosen.astype(object).where(chosen.notna(), None).itertuples(index=False, name=None))


def change(service, model, status=201, **fields):
    return ok(service.http.post(f"/v1/models/{model}/versions", json=fields), status)


def test_a_version_shows_its_inputs_apart_from_its_features(card):
    assert (card["features"], card["derived"], card["policy"]["offers"]) == (["burden"], DERIVE, POLICY["offers"])
    assert [(it["name"], it["type"]) for it in card["inputs"]] == [
        ("debt", "numeric"),
        ("income", "numeric"),
        ("age", "numeric"),
        ("opened", "date"),
    ]


def test_one_row_and_a_loaded_model_answer_alike(service, card, answers, tmp_path):
    (tmp_path / "file").write_bytes(service.http.get(f"/v1/models/{card['name']}/export").content)
    assert oddsmith.load(tmp_path / "file").answers(RECORDS) == answers
    assert in_columns(oddsmith.load(tmp_path / "file").answers(SENT)) == list(map(as_columns, answers))
    for row, answer in zip(RECORDS[:25], answers, strict=False):
        (alone,) = service.predict(card["name"], [row])
        assert (as_columns(alone), alone["rules"], alone["reasons"]) == (
            as_columns(answer),
            answer["rules"],
            answer["reasons"],
        )


def test_tables_answer_alike_and_keep_a_rules_name_as_text(service, book, card, answers):
    body = service.http.post(
        f"/v1/models/{card['name']}/predict", content=SENT.to_csv(index=False), headers={"Content-Type": "text/csv"}
    )
    scoring = service.run("/v1/scorings", {"model": card["name"], "dataset": book["id"]})
    for text in (body.text, service.http.get(f"/v1/scorings/{scoring['id']}/rows").text):
        frame = pd.DataFrame(csv.DictReader(io.StringIO(text))).head(len(SENT))
        assert in_columns(frame) == list(map(as_columns, answers))
        assert not frame["rules"].str.startswith("=").any()
        assert frame["reason_codes"].str.lstrip("'").tolist() == [
            "; ".join(it["code"] for it in each["reasons"]) for each in answers
        ]


def test_the_inference_protocol_answers_alike(service, card, answers):
    described = ok(service.http.get(f"/v2/models/{card['name']}"))
    inputs = [
        it | {"shape": [len(RECORDS)], "data": [row[it["name"]] for row in RECORDS]} for it in described["inputs"]
    ]
    outputs = ok(service.http.post(f"/v2/models/{card['name']}/infer", json={"inputs": inputs}))["outputs"]
    assert [(it["name"], it["datatype"]) for it in outputs] == [
        (it["name"], it["datatype"]) for it in described["outputs"]
    ]
    assert in_columns(pd.DataFrame({it["name"]: it["data"] for it in outputs[2:]})) == list(map(as_columns, answers))


def test_sql_answers_alike(service, card, answers):
    def statement(dialect):
        return service.http.get(f"/v1/models/{card['name']}/export.sql", params={"dialect": dialect, "table": "t"}).text

    table, sqlite, duck = SENT.reset_index(), sqlite3.connect(":memory:"), duckdb.connect()
    table.to_sql("t", sqlite, index=False)
    duck.register("t", table.astype({"opened": "datetime64[us]"}))
    for frame in (pd.read_sql(statement("sqlite"), sqlite), duck.sql(statement("duckdb")).df()):
        assert in_columns(frame.sort_values("index")) == list(map(as_columns, answers))


def test_the_typed_schema_has_the_inputs_and_the_decision(service, card):
    schemas = ok(service.http.get(f"/v1/models/{card['name']}/openapi.json"))["components"]["schemas"]
    assert schemas["Row"]["properties"]["opened"]["anyOf"][0] == {"type": "string", "format": "date"}
    assert schemas["Prediction"]["properties"]["rules"]["items"]["enum"] == ["=AGE", "RISK", "DOUBT"]
    assert {"decision", "offers", "reasons"} < set(schemas["Prediction"]["required"])


def test_a_policy_carries_over_and_a_calibration_says_what_it_moves(service, card, answers):
    moved = change(service, f"{card['name']}@1", threshold=0.99, purpose="Cards")
    found = service.predict(f"{card['name']}@{moved['version']}", RECORDS)
    assert [it["decision"] for it in found] == [it["decision"] for it in answers]
    calibrated = service.run(
        "/v1/calibrations", {"model": f"{card['name']}@latest", "method": {"type": "base_rate", "rate": 0.02}}
    )
    (warning,) = (it["message"] for it in calibrated["warnings"] if it["code"] == "decisions_change")
    everyone = service.predict(
        f"{card['name']}@latest", BOOK.astype(object).where(BOOK.notna(), None).to_dict("records")
    )
    assert f"now approves {np.mean([it['decision'] == 'approve' for it in everyone]):.1%}" in warning
    assert calibrated["purpose"] == "Cards"
    assert "no grades" in change(service, card["name"], 422, grades=[])["detail"]
    assert [it["name"] for it in change(service, card["name"], policy={}, grades=[])["inputs"]] == ["debt", "income"]


def test_an_imported_version_keeps_its_policy_and_takes_another(service, card, answers):
    name, file = fresh_name(), service.http.get(f"/v1/models/{card['name']}/export").content
    ok(service.http.post("/v1/model-imports", params={"name": name}, content=file), 201)
    assert service.predict(name, RECORDS) == answers
    assert len(change(service, name, policy={"rules": POLICY["rules"][:1]})["inputs"]) == 3


def test_a_faulty_expression_is_refused_before_any_job(service, book):
    for fields in ({"derive": {"x": "debt / incme"}}, {"policy": {"offers": {"x": "debt / incme"}}}):
        body = {"name": fresh_name(), "dataset": book["id"], "target": "status", "classifier": {"type": "logistic"}}
        problem = ok(service.http.post("/v1/models", json=body | fields), 422)
        assert (problem["code"], problem["errors"][0]["column"]) == ("invalid_expression", "x")


def test_a_derived_column_is_a_target_and_a_segment(service, book):
    derive = DERIVE | {"bad": "status = 'late'", "young": "age < 30"}
    version = service.train(book, target="bad", derive=derive, features=["burden", "history"])
    for method in ({"type": "cross_validation", "folds": 3}, {"type": "test", "dataset": book["id"]}):
        found = service.run("/v1/evaluations", {"model": version["name"], "method": method, "by": ["young"]})
        assert [(it["value"], it["rows"]) for it in found["segments"]] == [
            ("false", (BOOK["age"] >= 30).sum()),
            ("true", (BOOK["age"] < 30).sum()),
        ]
    assert "overlaps_training" in {it["code"] for it in found["warnings"]}


def test_training_can_calibrate_in_the_same_job(service, book):
    method, fields = {"type": "base_rate", "rate": 0.05}, {"target": "status", "features": ["debt"]}
    at_once = service.train(book, calibrate=method, threshold=0.1, **fields)
    after = service.run("/v1/calibrations", {"model": service.train(book, **fields)["name"], "method": method})
    assert (at_once["calibration"], at_once["threshold"]) == (after["calibration"], 0.1)
