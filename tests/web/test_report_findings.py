"""The report draws no conclusion that its figures do not bear out."""

import sqlite3
from contextlib import closing

import polars as pl
import pytest

from tests.evaluation.lending import LATER, POLICY, book, decide, derive, evaluate, on, train, upload
from tests.web.support import post, visit

ALL_CLEAR = "No check on these rows found anything wrong"
HOLDOUT = {"type": "holdout"}


@pytest.fixture(scope="module")
def loans(service):
    return upload(service, book())


@pytest.fixture(scope="module")
def shocked(service):
    return upload(service, book(8000, seed=1, shock=0.9))


def marked(page):
    return page.values("tr", "class").count("marked")


def test_a_bad_quarter_is_named_and_marked_whichever_evaluation_is_shown(service, shocked):
    name = train(service, shocked)["name"]
    evaluate(service, name, LATER, by=["opened:quarter"])
    for table in ("By opened:quarter", "Out of line in other evaluations"):
        page = visit(service, f"/models/{name}")
        assert page.text.count("Segment differs. In 2023-Q2, ") == 1
        assert (ALL_CLEAR in page.text, marked(page)) == (False, 1)
        assert any(name.endswith("2023-Q2 miscalibrated") for name in page.rows(table))
        evaluate(service, name, LATER)


def test_a_bad_quarter_is_named_in_monitoring_though_it_is_not_the_last(service, loans, shocked):
    name = train(service, loans)["name"]
    asked = {"model": name, "dataset": shocked["id"], "date_column": "opened", "period": "quarter"}
    periods = service.run("/v1/monitoring-reports", asked)["periods"]
    assert [period["period"] for period in periods if period["finding"]] == ["2023-Q2"]
    assert "Outcomes differ. In 2023-Q2, " in visit(service, f"/models/{name}").text


def test_a_low_impact_ratio_is_a_figure_to_look_into(service, loans):
    page = visit(service, f"/models/{train(service, loans, protected=['sex'], validate=HOLDOUT)['name']}")
    assert f"under 0.8: {page.rows('By sex')['m look into'][-1]} for sex m" in page.text
    assert marked(page) == 1


def test_a_what_if_leaves_the_document_as_it_was(service, loans):
    name = train(service, loans, validate=HOLDOUT)["name"]
    before = visit(service, f"/models/{name}/report.html")
    what_if = evaluate(service, name, HOLDOUT, threshold=0.15)
    after = visit(service, f"/models/{name}/report.html", evaluation=what_if["id"])
    assert "at a threshold of 0.3," in after.text
    assert [after.tables[it] for it in ("Metrics", "Confusion table")] == [
        before.tables[it] for it in ("Metrics", "Confusion table")
    ]


def test_a_version_shows_only_its_own_record_and_the_worst_drift(service, loans):
    name = train(service, loans)["name"]
    decide(service, name, book(300, seed=2).with_columns(x=book(300, seed=2)["x"] + 3))
    service.run("/v1/monitoring-reports", {"model": name})
    train(service, loans, name=name)
    derive(service, name, threshold=0.2)
    (period,) = visit(service, f"/models/{name}@1").tables["Periods"][1:]
    assert (period[3].split()[:2], period[-1]) == (["drifted", "x"], "version 1")
    assert "Periods" not in visit(service, f"/models/{name}@2").tables
    assert "Version 3 answered none of these rows" in visit(service, f"/models/{name}@3").text


def test_deleting_a_middle_version_hides_no_evidence(service, loans):
    name = train(service, loans, validate=HOLDOUT)["name"]
    derive(service, name, threshold=0.2)
    derive(service, f"{name}@2", threshold=0.1)
    assert service.http.delete(f"/v1/models/{name}@2").is_success
    assert "It was run on version 1" in visit(service, f"/models/{name}@3").text


def test_the_gap_that_a_base_rate_intends_is_no_fault(service, loans):
    name = train(service, loans)["name"]
    service.run("/v1/calibrations", {"model": name, "method": {"type": "base_rate", "rate": 0.03}})
    other = upload(service, book(seed=3))
    form = visit(service, f"/models/{name}@2").fields("evaluations")
    assert (form["method"], form["test.dataset"]) == ("test", other["id"])
    evaluate(service, f"{name}@2", HOLDOUT)
    text = visit(service, f"/models/{name}@2").text
    assert ("A gap is intended" in text, "Miscalibrated" in text) == (True, False)
    evaluate(service, f"{name}@2", on(other))
    assert "Miscalibrated" in visit(service, f"/models/{name}@2").text


def test_compare_starts_on_fair_rows_and_shows_types_and_thresholds(service, loans):
    name, fair = train(service, loans)["name"], upload(service, book(seed=4))
    train(service, upload(service, book(seed=5)), name=name, classifier={"type": "lda"}, threshold=0.4)
    form = visit(service, "/compare", model=f"{name}@2").fields("compare")
    assert (form["models"], form["method"], form["test.dataset"]) == ([f"{name}@2", f"{name}@1"], "test", fair["id"])
    shown = {tuple(row[-2:]) for row in post(service, "/compare", form).tables["Ranking"][1:]}
    assert {(threshold, kind.split()[0]) for threshold, kind in shown} == {("0.3", "Logistic"), ("0.4", "Linear")}


def test_the_document_says_how_the_model_was_built_and_what_it_decides(service, loans):
    derived = {"outcome": "CASE WHEN status = 'bad' THEN 'bad' ELSE 'good' END", "flag": "loan > 9980"}
    fields = {
        "derive": derived,
        "exclude": ["loan"],
        "protected": ["sex"],
        "purpose": "Cards <only>",
        "limitations": "Not for loans",
    }
    name = service.train(loans, "outcome", classifier={"type": "scorecard"}, validate=HOLDOUT, **fields)["name"]
    derive(service, name, policy=POLICY)
    file = visit(service, f"/models/{name}@2/report.html")
    for words in ("PurposeCards <only>", "LimitationsNot for loans", f"defined as {derived['outcome']}"):
        assert words in file.text
    assert {stage: row[0] for stage, row in file.rows("From columns to features").items()} == {
        "Stage": "Columns",
        "Columns in the dataset": "6",
        "Derived from them": "+2",
        "Identifiers and dates": "−2",
        "Protected": "−1",
        "The outcome, and what goes with it": "−2",
        "Not offered to the model": "−1",
        "Candidates": "2",
        "Left off the card": "−1",
        "Features": "1",
    }
    assert sum(int(row[2]) for row in file.tables["Score bands"][1:]) == 250
    assert file.rows("Rules")["SIZE"] == ["decline", "loan > 9000", "The loan is <too> large"]
    assert (file.rows("Offers")["limit"], file.rows("Reasons")["R1"]) == (["2 * loan"], ["Past conduct", "x"])
    # Version 1 was judged without the policy, so its approvals are not this version's.
    assert ("Decisions" in file.tables, file.rows("By sex")["f"][-1]) == (False, "–")
    judged = evaluate(service, f"{name}@2", HOLDOUT)
    assert f"Approved{judged['decisions'][0]['share']:.1%} by its policy" in visit(service, f"/models/{name}@2").text


def test_a_likely_leak_is_not_praised(service):
    leaky = upload(service, book().with_columns(recovered=(pl.col("status") == "bad") * pl.col("loan")))
    text = visit(service, f"/models/{train(service, leaky, features=['x', 'recovered'])['name']}").text
    assert ("very well" in text, "cannot be trusted" in text) == (False, True)


def test_a_stored_card_whose_positive_class_is_the_good_one_says_so(service, loans):
    """Such a card can no longer be trained, so the stored description is given the class that a release would take."""
    name = train(service, loans, classifier={"type": "scorecard"})["name"]
    assert "Upside down" not in visit(service, f"/models/{name}").text
    with closing(sqlite3.connect(service.store / "oddsmith.db")) as database, database:
        database.execute(
            "UPDATE versions SET document = json_set(document, '$.positive_class', 'good') WHERE name = ?", [name]
        )
    text = visit(service, f"/models/{name}").text
    assert "Upside down. Its positive class, good, is the good outcome. So the riskiest get the most points" in text
    assert "more are better" not in text


def test_pairs_are_drawn(service):
    frame = book(3000).with_columns(
        status=pl.when((pl.col("x") > 0.5) != (pl.col("loan") > 5000)).then("status").otherwise(pl.lit("good"))
    )
    model = train(service, upload(service, frame), features=["x", "loan"], classifier={"type": "additive", "pairs": 1})
    (source,) = (it for it in visit(service, f"/models/{model['name']}").values("img", "src") if "pairs" in it)
    assert "What each pair of features adds" in service.http.get(source).text
