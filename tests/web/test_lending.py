"""What a lender's reviewer reads: cards, grades, calibration and segments, each against the API's own figures."""

import pytest

from tests.harness import ok
from tests.web.support import evaluate, loans, post, send, shown, train, visit


@pytest.fixture(scope="module")
def card(service, book):
    return train(service, book, {"classifier": "scorecard", "protected": "5", "grades": "A 20%\nB 50%\nC 100%"})


def evaluation_of(service, model):
    return ok(service.http.get(f"/v1/evaluations/{model['evaluation']}"))


def test_the_card_is_the_apis_and_its_plots_are_drawn(service, card):
    model = shown(service, card)
    bins = [(it["label"], str(it["points"])) for each in model["summary"]["characteristics"] for it in each["bins"]]
    assert sorted(tuple(row[:2]) for row in card.tables["Scorecard"][1:] if row[1:]) == sorted(bins)
    assert f"below {model['threshold_points']:.1f} points" in card.text
    links = [link for link in card.values("a", "href") if link.startswith("/v1")]
    assert {"scorecard.csv", "export.sql", "docs"} <= {link.rpartition("/")[2].partition("?")[0] for link in links}
    for address in card.values("img", "src") + links:
        assert service.http.get(address).is_success, address


def test_a_cut_is_moved_and_the_card_trained_again(service, book, card):
    form = visit(service, f"/datasets/{book['id']}", like=shown(service, card)["name"])
    page = send(service, form, book["id"], {"cuts.2": "45 55"})
    assert "over 45, up to 55" in page.rows("Scorecard")
    assert list(page.rows("Grades"))[1:] == ["A", "B", "C"]


def test_a_case_is_read_as_typed_and_gets_points_a_grade_and_flags(service, card):
    name = shown(service, card)["name"]
    (expected,) = service.predict(name, [{"income": None, "debt": 1.5, "home": "boat"}])
    page = send(service, card, "case", {"0": "N/A", "1": "1,5", "2": "2"})
    assert f"{expected['probability']:.2%} probability" in page.text
    assert f"Points{expected['points']}Grade{expected['grade']}" in page.text.replace(" ", "")
    assert "Read as missing: income" in page.text
    assert "scored as an average level: home" in page.text


def test_a_case_starts_with_numbers_as_the_training_file_wrote_them(service):
    content = "x;y\n" + "0,5;a\n1,234;b\n1,234;a\n2000,5;b\n" * 5
    name = service.train(service.upload(content.encode()), "y")["name"]
    page = visit(service, f"/models/{name}")
    assert "Decimal mark comma" in page.text
    assert f"{service.predict(name, [{'x': 1.234}])[0]['probability']:.2%}" in send(service, page, "case").text


def test_grades_and_protected_columns_are_judged_unasked(service, card):
    evaluation = evaluation_of(service, shown(service, card))
    assert [grade["name"] for grade in evaluation["grades"]] == ["A", "B", "C"]
    assert {segment["value"] for segment in evaluation["segments"]} == {"f", "m"}
    for grade in evaluation["grades"]:
        assert card.rows("Grades")[grade["name"]][1:3] == [str(grade["rows"]), str(grade["positives"])]
    for segment in evaluation["segments"]:
        assert card.rows("By sex")[segment["value"]][-1] == f"{segment['impact_ratio']:.2f}"


def test_later_business_by_period_becomes_the_headline_and_reaches_the_file(service, book):
    page = train(service, book)
    later = {"method": "out_of_time", "out_of_time.from": "2024-07-01", "by": ['"home"', '"opened:quarter"']}
    assert set(later["by"]) <= set(page.values("input", "value"))
    send(service, page, "evaluations", later)
    send(service, page, "evaluations", {"method": "holdout"})
    file = visit(service, page.url.path + "/report.html")
    assert "301 rows, judged on the later rows, with opened from 2024-07-01" in file.text
    assert "299 were only learnt from" in file.text
    assert [name for name in file.tables if name.startswith("By ")] == ["By opened:quarter", "By home"]
    assert list(file.rows("By opened:quarter"))[1:] == ["2024-Q3", "2024-Q4"]


def test_copied_rows_are_not_called_out_of_sample(service, book):
    name = service.train(book, "status", features=["income", "debt"], missing="indicate")["name"]
    evaluate(service, name, "test", dataset=service.upload(loans(first=1000))["id"])
    page = visit(service, f"/models/{name}")
    assert "Overlaps training" in page.text
    assert "Out of sample:" not in page.text


def test_a_new_threshold_or_grades_keep_the_parents_evidence(service, book):
    first = train(service, book)
    send(service, first, "drift-checks", {"dataset": book["id"]})
    second = send(service, first, "threshold", {"threshold": "0.137"})
    third = send(service, second, "grades", {"grades": "low 10%\nhigh 100%"})
    assert "Out of sample: 600 rows" in third.text
    assert f"Drift in {book['name']}" in third.tables
    own = send(service, third, "evaluations", {"cross_validation.folds": "3"})
    assert "It was run on version 1" in third.text
    assert "It was run on version 1" not in own.text
    for table in ("Confusion table", "Grades", "Metrics"):
        assert third.tables[table] == own.tables[table]


def test_a_calibrated_version_says_to_what_and_borrows_only_the_ranking(service, book):
    first = train(service, book)
    page = send(service, first, "calibrations", {"base_rate.rate": "3%"})
    assert "Calibrated to a base rate of 3.00%, from version 1" in page.text
    assert f"AUC{evaluation_of(service, shown(service, first))['metrics']['auc']:.3f}" in page.text
    assert "Not checked since calibration" in page.text
    graded = send(service, page, "grades", {"grades": "all 1"})
    assert "from version 1" in graded.text
    assert "A gap is intended" in send(service, graded, "evaluations", {"method": "holdout"}).text
    assert "Base rate: " in send(service, first, "calibrations", {"base_rate.rate": "3"}, 422).text


def test_the_slider_weighs_its_rates_and_finds_an_approval_rate(service, book):
    page = train(service, book, {"weight_column": "6"})
    evaluation = evaluation_of(service, shown(service, page))
    assert f"Error{evaluation['metrics']['error']:.1%}" in page.text
    choice = ok(service.http.get(f"/v1/evaluations/{evaluation['id']}/threshold", params={"approval_rate": 0.8}))
    stop = ok(service.http.get(page.values("div", "data-source")[0] + "&approval_rate=80%25"))
    assert float(stop["exact"]) == choice["threshold"]
    assert stop["approved_positive"] == f"{choice['approved_positive_rate']:.1%}"


def test_a_change_of_contract_is_told_before_promotion(service, book):
    name = shown(service, train(service, book))["name"]
    assert "was that of 'bad' and is that of 'good'" in train(service, book, {"name": name, "positive.7": "1"}).text


def test_a_comparison_gives_the_gap_in_its_own_metric_and_by_segment(service, book, card):
    models = [shown(service, card)["name"], shown(service, train(service, book))["name"]]
    page = post(service, "/compare", {"models": models, "method": "holdout", "metric": "brier", "by": '"home"'})
    gap = ok(service.http.get("/v1" + page.url.path))["ranking"][1]["difference"]
    assert page.tables["Gaps to the best model"][0][2] == "Brier score less the best’s"
    assert float(page.tables["Gaps to the best model"][1][2]) == pytest.approx(gap["estimate"], rel=0.05)
    assert {"home: own", "home: rent"} <= set(page.rows("Segments"))
