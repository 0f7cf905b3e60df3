"""A replay's figures are those of asking each version about each row."""

import json
import re
from collections import Counter

import polars as pl
import pytest

from tests.evaluation.lending import POLICY, book, decide, derive, said, train, upload
from tests.harness import ok, problem
from tests.web.support import send, visit

BOOK = book(600, seed=11).with_columns(status=pl.when(pl.int_range(600) % 3 > 0).then("status"))


@pytest.fixture(scope="module")
def name(service):
    name = train(service, upload(service, book()), protected=["sex"])["name"]
    derive(service, name, policy=POLICY)
    return name


def replay(service, name, **fields):
    return service.run("/v1/replays", {"model": f"{name}@2", "against": name} | fields)


def answered(service, name, frame):
    rows = frame.drop("opened").to_dicts()
    old, new = (service.predict(f"{name}@{version}", rows) for version in (1, 2))
    return frame.with_columns(
        old=pl.Series(["decline" if it["label"] == "bad" else "approve" for it in old]),
        **{field: pl.Series([it[field] for it in new]) for field in ("decision", "probability", "rules")},
    )


def test_a_dataset_is_decided_as_predictions_are(service, name):
    found, rows = (
        replay(service, name, dataset=upload(service, BOOK)["id"], amount="loan"),
        answered(service, name, BOOK),
    )
    assert {(it["from"], it["to"]): it["rows"] for it in found["swaps"]} == Counter(rows["old", "decision"].rows())
    for swap in found["swaps"]:
        own = rows.filter(old=swap["from"], decision=swap["to"])
        assert (swap["outcomes"], swap["positives"]) == (own["status"].count(), (own["status"] == "bad").sum())
        assert swap["mean_probability"] == pytest.approx(own["probability"].mean())
    for side, column in zip(found["sides"], ("decision", "old"), strict=True):
        approved = rows.filter(pl.col(column) == "approve")
        assert side["expected_positives"] == pytest.approx(approved["probability"].sum())
        assert side["expected_loss"] == pytest.approx((approved["probability"] * approved["loan"]).sum())
        assert side["referral_rate"] == pytest.approx((rows[column] == "refer").mean())
        rates = {sex: len(approved.filter(sex=sex)) / len(rows.filter(sex=sex)) for sex in "fm"}
        assert {it["value"]: it["approval_rate"] for it in side["segments"]} == pytest.approx(rates)
        assert side["segments"][1]["impact_ratio"] == pytest.approx(rates["m"] / rates["f"])
    listed = Counter(rule for rules in rows["rules"] for rule in rules)
    assert [{it["name"]: it["rows"] for it in side["rules"]} for side in found["sides"]] == [listed, {}]
    assert found in ok(service.http.get("/v1/replays", params={"model": name}))["items"]
    assert service.http.delete(f"/v1/replays/{found['id']}").status_code == 204
    problem(service.http.get(f"/v1/replays/{found['id']}"), 404)


def test_a_weighted_sample_is_replayed_as_the_book_that_it_stands_for(service):
    sample = book(400, seed=13).with_columns(w=pl.when(status="good").then(3).otherwise(1))
    whole = sample.select(pl.all().gather(pl.int_range(400).repeat_by("w").explode())).drop("w")
    name = train(service, upload(service, sample), weight_column="w", protected=["sex"])["name"]
    derive(service, name, policy=POLICY)
    found, expected = (
        replay(service, name, dataset=upload(service, it)["id"], amount="loan") for it in (sample, whole)
    )
    scale = len(sample) / len(whole)
    assert found["rows"] == sum(it["rows"] for it in found["swaps"]) == 400
    for ours, theirs in zip(found["swaps"], expected["swaps"], strict=True):
        assert ours["mean_probability"] == pytest.approx(theirs["mean_probability"])
        for field in ("outcomes", "positives"):
            assert ours[f"weighted_{field}"] == pytest.approx(scale * theirs[field])
    for ours, theirs in zip(found["sides"], expected["sides"], strict=True):
        for field in ("approval_rate", "referral_rate"):
            assert ours[field] == pytest.approx(theirs[field])
        for field in ("expected_positives", "expected_loss"):
            assert ours[f"weighted_{field}"] == pytest.approx(scale * theirs[field])
        assert ours["segments"][1]["impact_ratio"] == pytest.approx(theirs["segments"][1]["impact_ratio"])
    answers = service.predict(f"{name}@2", json.loads(sample.write_json()))
    plain_sum = sum(it["probability"] for it in answers if it["decision"] == "approve")
    assert found["sides"][0]["expected_positives"] == pytest.approx(plain_sum)
    ours, theirs = (visit(service, f"/replays/{it['id']}").tables["Swaps"] for it in (found, expected))
    assert [row[-1] for row in ours] == [row[-1] for row in theirs]
    calibrated = service.run("/v1/calibrations", {"model": f"{name}@2", "method": {"type": "base_rate", "rate": 0.3}})
    assert f"it approved {expected['sides'][0]['approval_rate']:.1%}" in said(calibrated)["decisions_change"]


def test_training_rows_are_noticed_in_another_file(service, name):
    mixed = pl.concat([BOOK, book().head(150)])
    message = said(replay(service, name, dataset=upload(service, mixed)["id"]))["overlaps_training"]
    # A few of the others equal a training row by chance.
    assert 150 <= int(re.search(r"about (\d+) of the 550", message)[1]) < 170
    assert "overlaps_training" not in said(replay(service, name, dataset=upload(service, BOOK)["id"]))


def test_rows_that_a_version_refuses_are_left_out_of_every_figure(service, name):
    frame = BOOK.head(50).with_columns(x=pl.when(pl.int_range(50) >= 10).then("x"))
    found = replay(service, name, dataset=upload(service, frame)["id"])
    assert "10 of 50 rows are left out" in said(found)["rows_not_scored"]
    assert found["sides"] == replay(service, name, dataset=upload(service, frame.tail(40))["id"])["sides"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [({"amount": "sex"}, "wrong_type"), ({"amount": "lone"}, "unknown_column"), ({"by": ["opened"]}, "period_needed")],
)
def test_what_cannot_work_is_refused_at_once(service, name, fields, code):
    asked = {"model": f"{name}@2", "against": name, "dataset": upload(service, BOOK.head(20))["id"]}
    assert problem(service.http.post("/v1/replays", json=asked | fields))["code"] == code


def test_the_log_is_replayed_from_the_page_that_promotes(service):
    name = train(service, upload(service, book()))["name"]
    derive(service, name, threshold=0.5)
    assert (
        problem(service.http.post("/v1/replays", json={"model": f"{name}@2", "against": name}))["code"]
        == "no_logged_rows"
    )
    applicants = book(300, seed=12)
    swapped_in = sum(0.3 < it["probability"] <= 0.5 for it in service.predict(name, applicants.select("x").to_dicts()))
    decide(service, name, applicants.with_columns(x=-pl.col("x")), lambda answer: False)
    decide(service, name, applicants, lambda answer: answer["label"] == "good")

    assert "Replay it first" in visit(service, f"/models/{name}@2").text
    form = visit(service, "/replay", model=f"{name}@2")
    assert '"x"' in form.values("option", "value")
    page = send(service, form, "replay", {"amount": '"x"'})
    assert f"Swapped in{swapped_in} are approved only by {name}@2. The outcome is known for none" in page.text
    assert "Expected loss, in x" in page.rows("The two books")
    ((_, rows, _, *swaps),) = visit(service, f"/models/{name}@2").tables["Replays"][1:]
    assert (rows, swaps) == ("300", [str(swapped_in), "0", "0"])
