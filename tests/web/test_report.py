import base64
import json
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from oddsmith.classifiers.catalogue import describe
from tests.harness import STUDENT, fresh_name, ok
from tests.web.support import (
    HOSTILE_CLASSES,
    HOSTILE_COLUMNS,
    HOSTILE_LEVELS,
    MARKUP,
    Page,
    evaluate,
    post,
    send,
    table,
    visit,
)

CASE = {"0": "0.5", "1": "0", "2": "1"}
TWO_CLASSES_ONLY = ("scorecard", "additive", "blend")
CLASSIFIERS = [{"type": info.type} for info in describe()] + [
    {"type": "logistic", "ridge": 1},
    {"type": "svm", "kernel": "linear"},
    {"type": "kernel_lda", "kernel": "linear"},
]


@pytest.fixture(scope="module")
def datasets(service):
    return {len(classes): service.upload(table(classes)) for classes in ("pq", "pqr")}


@pytest.fixture(scope="module")
def validated(service, default_dataset):
    name = service.train(default_dataset)["name"]
    return name, evaluate(service, name)


def plot_names(page):
    return {source.rpartition("/")[2].partition(".")[0] for source in page.values("img", "src")}


def plots_of(service, page):
    """Each image, parsed: from inside the page, or from the service."""
    return [
        ElementTree.fromstring(
            base64.b64decode(source.partition(",")[2]) if source.startswith("data:") else service.http.get(source).text
        )
        for source in page.values("img", "src")
    ]


def test_the_coefficients_are_those_of_r(service, default_model):
    rows = visit(service, f"/models/{default_model}").rows("Log-odds of Yes against No")
    assert rows["balance"][0] == "0.005737"
    assert {"−0.6468", "0.2363", "0.0062"} <= set(rows["student[Yes]"])


def test_training_figures_are_never_passed_off_as_out_of_sample(service, default_dataset):
    name = service.train(default_dataset)["name"]
    page = visit(service, f"/models/{name}")
    assert page.rows("Confusion table")["Yes"] == ["228", "105"]
    assert "Not out of sample" in page.text
    evaluate(service, name, "test", dataset=default_dataset["id"])
    assert "Not out of sample" in visit(service, f"/models/{name}").text

    holdout = evaluate(service, name, "holdout")
    in_sample = evaluate(service, name, "training")
    page = visit(service, f"/models/{name}")
    assert "Out of sample: 2,500 rows, judged on a 25% holdout" in page.text
    assert page.rows("Metrics")["AUC"][0] == f"{holdout['metrics']['auc']:.3f}"
    assert "Not out of sample" in visit(service, f"/models/{name}", evaluation=in_sample["id"]).text


def test_the_strongest_evidence_is_the_headline_however_old(service, datasets):
    name = service.train(datasets[2], "y")["name"]
    evaluate(service, name, folds=3)
    weaker = evaluate(service, name, "holdout")
    assert "3-fold cross-validation. This is the strongest" in visit(service, f"/models/{name}").text
    assert "holdout. This is not the strongest" in visit(service, f"/models/{name}", evaluation=weaker["id"]).text


def test_the_boundary_starts_on_the_most_telling_features(service):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 4)).round(3)
    lines = [",".join(map(str, [*row, int(2 * row[3] + row[2] + random.normal() > 0)])) for row in x]
    name = service.train(service.upload("\n".join(["a,b,c,d,y", *lines]).encode()), "y")["name"]
    assert visit(service, f"/models/{name}").values("img", "src")[-1].endswith("x=d&y=c")
    assert visit(service, f"/models/{name}", x=0, y=0).values("img", "src")[-1].endswith("x=a&y=d")


def test_a_refused_action_is_shown_in_the_report_with_what_was_typed(service, validated):
    page = visit(service, f"/models/{validated[0]}")
    refused = send(service, page, "evaluations", {"cross_validation.folds": "1"}, 422)
    assert "Folds: It must be at least 2." in refused.text
    assert refused.fields("evaluations")["cross_validation.folds"] == "1"
    assert refused.tables == page.tables
    assert send(service, page, "threshold", {"threshold": "1,5"}, 422).fields("threshold")["threshold"] == "1,5"


def test_a_threshold_sent_twice_is_kept_once(service, datasets):
    name = service.train(datasets[2], "y")["name"]
    evaluate(service, name, folds=2)
    page = visit(service, f"/models/{name}")
    for _ in range(2):
        assert send(service, page, "threshold", {"threshold": ",3"}).url.path == f"/models/{name}@2"


def test_another_models_evaluation_is_refused(service, default_model, validated):
    name, evaluation = validated
    assert f"is of {name}@1" in visit(service, f"/models/{default_model}", 422, evaluation=evaluation["id"]).text


@pytest.mark.parametrize("positive", ["No", "Yes"])
def test_the_sliders_stops_agree_with_evaluations_at_those_thresholds(service, default_dataset, positive):
    name = service.train(default_dataset, positive_class=positive, threshold=0.137)["name"]
    evaluate(service, name, "holdout")
    page = visit(service, f"/models/{name}")
    stops = json.loads(page.values("div", "data-stops")[0])
    assert len(stops) == 102
    assert page.rows("Confusion table")[f"Actually {positive}"][0] == stops[14]["true_positives"]
    negative = "No" if positive == "Yes" else "Yes"
    for stop in (stops[14], stops[71]):
        asked = {"model": name, "method": {"type": "holdout"}, "threshold": float(stop["exact"])}
        confusion = service.run("/v1/evaluations", asked)["confusion"]
        assert [stop[cell] for cell in ("true_positives", "false_negatives", "false_positives", "true_negatives")] == [
            f"{confusion[actual][called]:,}" for actual in (positive, negative) for called in (positive, negative)
        ]


@pytest.mark.parametrize(
    ("classifier", "classes"),
    [(it, size) for it in CLASSIFIERS for size in (2, 3) if size == 2 or it["type"] not in TWO_CLASSES_ONLY],
    ids=str,
)
@pytest.mark.sweep
def test_every_classifier_has_a_report_and_scores_a_case(service, datasets, classifier, classes):
    positive = "q" if classes == 2 else None
    model = service.train(
        datasets[classes], "y", classifier=classifier, positive_class=positive, validate={"type": "holdout"}
    )
    name, evaluation = model["name"], ok(service.http.get(f"/v1/evaluations/{model['evaluation']}"))
    page = visit(service, f"/models/{name}")
    assert page.rows("Metrics")["Error"][0] == f"{evaluation['metrics']['error']:.2%}"
    assert {"roc", "calibration", "lift", "boundary"} <= plot_names(page)
    assert bool(page.values("div", "data-stops")) == (classes == 2)
    assert "None" not in page.text
    (expected,) = service.predict(name, [{"u": 0.5, "v": 0, "kind": "b"}])
    assert f"The model answers {expected['label']}" in post(service, f"/models/{name}/case", CASE).text


def test_many_classes_are_plotted_one_at_a_time(service):
    classes = [f"c{j:02}" for j in range(20)]
    name = service.train(service.upload(table(classes, rows=200)), "y", classifier={"type": "lda"})["name"]
    evaluate(service, name, folds=2)
    page = visit(service, f"/models/{name}", curves_of=17)
    assert page.tables["Confusion table"][0][1:] == classes
    assert "c17 (AUC" in "".join(plots_of(service, page)[0].itertext())


def test_a_tuned_model_shows_what_was_chosen(service, datasets):
    tune = {"grid": {"ridge": [1], "expand.degree": [2]}}
    page = visit(service, f"/models/{service.train(datasets[2], 'y', tune=tune)['name']}")
    assert "Ridge1 (tuned)" in page.text
    assert "Standardisedyes Polynomial degree2" in page.text
    assert plot_names(page) == {"tuning", "boundary"}


def test_an_imported_model_is_evaluated_on_a_test_dataset(service, default_model, default_dataset):
    name, file = fresh_name(), service.http.get(f"/v1/models/{default_model}/export").content
    ok(service.http.post("/v1/model-imports", params={"name": name}, content=file), 201)
    page = visit(service, f"/models/{name}")
    assert "Not evaluated" in page.text
    assert "cross_validation" not in page.values("option", "value")
    assert "Not evaluated" in visit(service, f"/models/{name}/report.html").text
    page = post(service, f"/models/{name}/evaluations", {"method": "test", "test.dataset": default_dataset["id"]})
    assert page.rows("Confusion table")["Actually Yes"] == ["105", "228"]


def test_a_test_dataset_of_one_class_has_no_curves(service, datasets):
    name = service.train(datasets[2], "y", features=["u"])["name"]
    evaluate(service, name, "test", dataset=service.upload(table("p"))["id"])
    page = visit(service, f"/models/{name}/report.html")
    assert page.rows("Metrics")["AUC"][0] == "–"
    assert "ROC curve" not in page.values("img", "alt")


def test_a_bootstrap_says_that_rows_are_counted_again(service, datasets):
    name = service.train(datasets[2], "y")["name"]
    page = post(service, f"/models/{name}/evaluations", {"method": "bootstrap", "bootstrap.samples": "10"})
    assert "judged on 10 bootstrap samples" in page.text
    assert ".632+" in page.text
    assert "judges a row more than once" in page.text


def test_a_case_gets_the_apis_probability_and_reasons(service, default_model):
    page = post(service, f"/models/{default_model}/case", {"0": "1", "1": STUDENT["balance"], "2": STUDENT["income"]})
    assert "5.79% probability that default is Yes" in page.text
    assert "most first: balance, income" in page.text
    amounts = {name: cells[1] for name, cells in page.rows("Contributions").items()}
    assert amounts.items() >= {"Baseline": "−6.166", "balance": "+3.813", "This case": "−2.790"}.items()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"1": "much"}, "not a finite number"), ({"1": ""}, "is missing"), ({"0": "-1"}, "Choose the level of student")],
)
def test_a_faulty_case_is_refused_by_name(service, default_model, change, cause):
    assert cause in post(service, f"/models/{default_model}/case", {"0": "1", "1": "1", "2": "1"} | change, 422).text


def test_a_drift_check_appears_in_the_report(service, datasets):
    name = service.train(datasets[2], "y")["name"]
    newer = service.upload(table("pq", levels=["a", "new"]))
    assert "checked last" not in post(service, f"/models/{name}/drift-checks", {"dataset": datasets[2]["id"]}).text
    page = post(service, f"/models/{name}/drift-checks", {"dataset": newer["id"]})
    assert f"In {newer['name']}, the rows checked last" in page.text
    assert "and kind moved" in page.text
    rows = page.rows(f"Drift in {newer['name']}")
    assert rows["u"][:2] == ["0.000", "stable"]
    assert (rows["kind"][1], rows["kind"][-1]) == ("drifted", "new")


def test_a_threshold_is_kept_promoted_and_rolled_back(service, datasets):
    name = service.train(datasets[2], "y")["name"]
    assert "Promote version 2" in post(service, f"/models/{name}/threshold", {"threshold": "0.2"}).text
    post(service, f"/models/{name}@2/promote")
    assert ok(service.http.get(f"/v1/models/{name}"))["threshold"] == 0.2
    assert "Roll back to version 1" in visit(service, f"/models/{name}@1").text
    assert list(post(service, f"/models/{name}@1/promote").rows("Events"))[1:] == [
        "Version 1 became live, in place of version 2",
        "Version 2 became live, in place of version 1",
        "Version 2 was made with a new threshold or grades",
        "Version 1 became live",
        "Version 1 was trained",
    ]


def test_the_file_refers_to_nothing_outside_itself(service, validated):
    name, _ = validated
    response = service.http.get(f"/models/{name}/report.html")
    assert response.headers["content-disposition"] == f'attachment; filename="{name}-1-report.html"'
    page = Page(response)
    addresses = [it[key] for _, it in page.tags for key in ("src", "href", "action") if key in it]
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert len(plots_of(service, page)) == 6
    assert list(page.rows("Signatures"))[1:] == ["Author", "Validator", "Approver"]
    del page.tables["Signatures"]
    assert page.tables == visit(service, f"/models/{name}").tables


def test_reports_keep_the_large_libraries_out_of_the_api_process(service, validated):
    name, _ = validated
    visit(service, f"/models/{name}/report.html")
    post(service, f"/models/{name}/case", CASE | {"0": "0"})
    loaded = {part for region in psutil.Process(service.process.pid).memory_maps() for part in region.path.split("/")}
    assert "orjson" in loaded
    assert not [part for part in loaded if part in ("matplotlib", "sklearn") or "polars" in part]


def test_users_text_stays_text_on_every_page_and_plot(service):
    dataset = service.upload(table(HOSTILE_CLASSES, HOSTILE_COLUMNS, HOSTILE_LEVELS))
    fields = {
        "target": 3,
        "features": [0, 1, 2],
        "classifier": "logistic",
        "method": "none",
        "name": (name := fresh_name()),
    }
    post(service, f"/datasets/{dataset['id']}", fields)
    other = service.train(dataset, HOSTILE_COLUMNS[3], classifier={"type": "gaussian_mixture"})["name"]
    evaluate(service, name, folds=2)
    newer = service.upload(table(HOSTILE_CLASSES, HOSTILE_COLUMNS, [MARKUP, "<b>"]))
    post(service, f"/models/{name}/drift-checks", {"dataset": newer["id"]})
    paths = ["/", "/compare", f"/datasets/{dataset['id']}", f"/models/{other}", f"/models/{name}"]
    pages = [
        post(service, f"/models/{name}/case", CASE),
        post(service, f"/models/{name}/case", CASE | {"0": f'">{MARKUP}'}, 422),
        post(service, "/compare", {"models": [name, other], "method": "holdout"}),
        visit(service, "/datasets/" + MARKUP, 404),
        *(visit(service, path) for path in [*paths, f"/models/{name}/report.html"]),
    ]
    for page in pages:
        assert MARKUP in page.text or HOSTILE_CLASSES[0] in page.text, page.url
        assert not [tag for tag, attributes in page.tags if tag == "b" or "onerror" in attributes], page.url
    assert list(pages[-1].rows("Features"))[1:] == HOSTILE_COLUMNS[:3]
    for page in pages[-2:]:
        plots = plots_of(service, page)
        assert not [it for plot in plots for it in plot.iter() if it.tag.endswith(("}img", "}b", "}script"))]
        assert {*HOSTILE_COLUMNS[:2], *HOSTILE_CLASSES} <= set(plots[-1].itertext())
