"""Each period's figures, against a drift check and scikit-learn on that period's rows alone."""

from datetime import UTC, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score
from sqlalchemy import update

from app.storage import decisions
from app.storage.decision_tables import BlockRow
from app.storage.store import Store
from tests.harness import codes, ok, problem


def indices(found):
    return {"score": found["score"]["psi"]} | {feature["name"]: feature["psi"] for feature in found["features"]}


def drift_of(service, model, dataset):
    return pytest.approx(indices(service.run("/v1/drift-checks", {"model": model, "dataset": dataset["id"]})))


def backdate(desk, first_row, moment):
    store = Store(desk.service.store, desk.service.settings.get("database_url"))
    with store.write() as session:
        later = (BlockRow.log == decisions.find_log(session, desk.name).position, BlockRow.start >= first_row)
        session.execute(update(BlockRow).where(*later).values(predicted_at=moment))
    store.engine.dispose()


def assert_judged(period, rows, answers, weights=None):
    y, p = [row["default"] == "Yes" for row in rows], [answer["probability"] for answer in answers]
    found = (
        period["outcomes"],
        period["observed"],
        period["expected"],
        period["metrics"]["auc"],
        period["metrics"]["brier"],
    )
    scores = (score(y, p, sample_weight=weights) for score in (roc_auc_score, brier_score_loss))
    assert found == pytest.approx((len(y), np.average(y, weights=weights), np.average(p, weights=weights), *scores))


@pytest.mark.backends
def test_a_log_by_month(desk, service, accounts, upload_rows):
    january, march = accounts[:1200], [row | {"balance": row["balance"] + 700} for row in accounts[1100:1600]]
    desk.decide(january[:5])
    answers = desk.decide(january)
    desk.decide(march)
    backdate(desk, 0, datetime(2025, 1, 31, 23, 59, tzinfo=UTC))
    backdate(desk, 1205, datetime(2025, 3, 1, tzinfo=UTC))
    ok(desk.tell((row["application"], row["default"]) for row in january[:900]))

    report = desk.monitor(period="month")
    first, second = report["periods"]
    shown = [(each["period"], each["rows"], each["outcome_share"], each["score"]["status"]) for each in (first, second)]
    assert shown == [("2025-01", 1200, 0.75, "stable"), ("2025-03", 500, 0, "drifted")]
    assert first["mean_probability"] == pytest.approx(np.mean([answer["probability"] for answer in answers]))
    assert_judged(first, january[:900], answers[:900])
    assert (second["observed"], second["expected"], second["metrics"]) == (None, None, None)
    assert indices(second) == drift_of(service, desk.name, upload_rows(march))
    assert desk.monitor(**{"from": "2025-02-01"})["periods"] == [second]

    path = f"/v1/monitoring-reports/{report['id']}"
    for plot, words in (("volume", "Outcome known"), ("stability", "balance"), ("outcomes", "Yes, expected")):
        assert words in ElementTree.fromstring(service.http.get(f"{path}/plots/{plot}.svg").content).itertext()
    assert (
        ok(service.http.get(path))
        == ok(service.http.get("/v1/monitoring-reports", params={"model": desk.name}))["items"][1]
    )
    ok(service.http.delete(path), 204)
    problem(service.http.get(path), 404)


def test_each_version_is_held_against_its_own_training_rows(desk, service, accounts, upload_rows):
    service.train(upload_rows(accounts[:3000]), name=desk.name, features=["balance"])
    service.run("/v1/calibrations", {"model": desk.name, "method": {"type": "base_rate", "rate": 0.3}})
    desk.decide(accounts[:300], "@1")
    desk.decide(accounts[300:900], "@2")
    desk.decide(accounts[:300], "@3")
    backdate(desk, 0, datetime(2025, 1, 1, tzinfo=UTC))
    (whole,), (first,), (second,), (third,) = (desk.monitor(each)["periods"] for each in ("", "@1", "@2", "@3"))
    assert indices(third) == pytest.approx(indices(first))
    assert (whole["versions"], third["mean_probability"] > 3 * first["mean_probability"]) == (
        {"2": 600, "3": 300},
        True,
    )
    pooled = {name: (2 * indices(second).get(name, psi) + psi) / 3 for name, psi in indices(third).items()}
    assert indices(whole) == pytest.approx(pooled)


def test_a_dated_table_with_weights_and_faulty_rows(service, accounts, upload_rows):
    rows = [
        row | {"kept": 1 + n % 3, "opened": f"{13 + n % 2}/0{3 + n % 2}/2025"} for n, row in enumerate(accounts[:3000])
    ]
    model = service.train(upload_rows(rows), weight_column="kept")["name"]
    rows[0]["opened"], rows[1]["student"], rows[3]["balance"] = "", "Retired", ""
    request = {"model": model, "period": "quarter", "dataset": upload_rows(rows)["id"], "date_column": "opened"}
    report = service.run("/v1/monitoring-reports", request)

    first, second = report["periods"]
    assert [(each["period"], each["rows"]) for each in (first, second)] == [("2025-Q1", 1499), ("2025-Q2", 1500)]
    assert codes(report) == {"rows_undated", "rows_not_scored", "overlaps_training"}
    assert_judged(second, rows[5::2], service.predict(model, rows[5::2]), [row["kept"] for row in rows[5::2]])
    assert indices(second) == drift_of(service, model, upload_rows(rows[1::2]))

    assert "closed" in problem(service.submit("/v1/monitoring-reports", request | {"date_column": "closed"}))["detail"]
    problem(service.submit("/v1/monitoring-reports", request | {"date_column": None}))


def test_three_classes_have_rates_for_each(open_desk, accounts, upload_rows):
    rows = [row | {"default": ["early", "late", "never"][n % 3]} for n, row in enumerate(accounts[:600])]
    desk = open_desk(upload_rows(rows))
    answers = desk.decide(rows[:8])
    backdate(desk, 0, datetime(2025, 1, 1, tzinfo=UTC))
    ok(desk.tell((row["application"], row["default"]) for row in rows[:4]))
    assert desk.entries("A0")[0]["probability"] == max(answers[0]["probabilities"].values())
    (period,) = desk.monitor()["periods"]
    early = [answer["probabilities"]["early"] for answer in answers]
    rates = {"mean_probability": np.mean(early), "observed": 0.5, "expected": np.mean(early[:4])}
    assert (period["classes"]["early"], period["observed"]) == (pytest.approx(rates), None)


def test_probabilities_that_round_to_one_are_still_ranked(open_desk, service, upload_rows):
    desk = open_desk(features=["balance"])
    rows = [
        {"application": f"A{n}", "balance": 20_000 + 100 * n, "default": "No" if n < 10 else "Yes", "day": "2025-01-31"}
        for n in range(20)
    ]
    assert {answer["probability"] for answer in desk.decide(rows)} == {1}
    backdate(desk, 0, datetime(2025, 1, 1, tzinfo=UTC))
    ok(desk.tell((row["application"], row["default"]) for row in rows))
    for source in ({}, {"dataset": upload_rows(rows)["id"], "date_column": "day"}):
        assert desk.monitor(**source)["periods"][0]["metrics"]["auc"] == 1
