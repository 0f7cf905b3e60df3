from xml.etree import ElementTree

import polars as pl
import pytest

from tests.evaluation.support import simulated
from tests.harness import DEFAULT_CSV, codes, ok, problem

CURVES = ["roc", "precision_recall", "lift", "calibration", "thresholds", "approval"]
HOSTILE = "<script>$x^$&"
FOLDS = {"type": "cross_validation", "folds": 3}


def evaluate(service, model, method, **fields):
    return service.run("/v1/evaluations", {"model": model, "method": method, **fields})


def svg_text(service, path, **params):
    response = service.http.get(path, params=params)
    assert response.headers["content-type"] == "image/svg+xml", response.text
    return " ".join(ElementTree.fromstring(response.content).itertext())


@pytest.fixture(scope="module")
def evaluation(service, default_model):
    return evaluate(service, default_model, {"type": "training"})


@pytest.fixture(scope="module")
def three_classes(service):
    frame = simulated(90, classes=3).with_columns(y=pl.format(HOSTILE + "{}", "y")).rename({"x0": HOSTILE})
    tune = {"grid": {"cost": [0.1, 1, 10]}}
    return service.train(service.upload(frame.write_csv()), "y", classifier={"type": "svm"}, tune=tune)["name"]


@pytest.mark.backends
def test_evaluations_are_kept_listed_and_deleted(service, default_dataset):
    name = service.train(default_dataset)["name"]
    first, second = (evaluate(service, name, FOLDS, threshold=threshold) for threshold in (0.5, 0.1))
    assert second["metrics"]["sensitivity"] > 0.7 > first["metrics"]["sensitivity"]
    assert ok(service.http.get("/v1/evaluations", params={"model": name}))["items"] == [second, first]
    ok(service.http.delete(f"/v1/evaluations/{first['id']}"), 204)
    problem(service.http.get(f"/v1/evaluations/{first['id']}/curves/roc"), 404)


@pytest.mark.backends
def test_a_test_dataset(service, default_model):
    accounts = pl.read_csv(DEFAULT_CSV).tail(2000)

    def method(frame):
        return {"type": "test", "dataset": service.upload(frame.write_csv())["id"]}

    called = [prediction["label"] for prediction in service.predict(default_model, accounts.to_dicts())]
    found = evaluate(service, default_model, method(accounts.select(reversed(accounts.columns))))
    assert found["metrics"]["error"] == (accounts["default"] != pl.Series(called)).mean()
    only_payers = evaluate(service, default_model, method(accounts.filter(default="No")))
    assert (only_payers["metrics"]["auc"], "undefined_metric" in codes(only_payers)) == (None, True)
    for column in ("default", "student"):
        changed = method(accounts.with_columns(pl.col(column).replace("Yes", "Maybe")))
        job = ok(service.submit("/v1/evaluations", {"model": default_model, "method": changed}))
        assert (job["error"]["status"], "Maybe" in job["error"]["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("method", "code"),
    [
        ({"type": "cross_validation", "folds": 101}, "too_many_folds"),
        ({"type": "cross_validation", "fold_column": "student"}, "fold_column_in_use"),
        ({"type": "cross_validation", "group_column": "branch"}, "unknown_column"),
        ({"type": "cross_validation", "fold": 5}, "invalid_request"),
        ({"type": "bootstrap", "samples": 10**6}, "too_many_samples"),
        ({"type": "holdout", "fraction": 1}, "invalid_request"),
    ],
)
def test_what_cannot_work_is_refused_at_once(service, default_model, method, code):
    assert problem(service.submit("/v1/evaluations", {"model": default_model, "method": method}))["code"] == code


@pytest.mark.parametrize("curve", CURVES)
def test_each_curve_has_points_and_a_plot(service, evaluation, curve):
    path = f"/v1/evaluations/{evaluation['id']}"
    assert 5 < len(ok(service.http.get(f"{path}/curves/{curve}"))["points"]) <= 500
    assert evaluation["model"]["name"] in svg_text(service, f"{path}/plots/{curve}.svg")


@pytest.mark.backends
def test_a_plot_as_png(service, evaluation):
    assert service.http.get(f"/v1/evaluations/{evaluation['id']}/plots/roc.png").content.startswith(b"\x89PNG")


@pytest.mark.parametrize("goal", [{}, {"false_negative_cost": 1}, {"min_sensitivity": 0.5, "min_specificity": 0.5}])
def test_a_threshold_needs_one_whole_goal(service, evaluation, goal):
    assert (
        "min_sensitivity"
        in problem(service.http.get(f"/v1/evaluations/{evaluation['id']}/threshold", params=goal))["detail"]
    )


def test_many_classes_and_users_text_in_plots(service, three_classes):
    found = evaluate(service, three_classes, FOLDS)
    path = f"/v1/evaluations/{found['id']}"
    assert list(found["per_class"]) == [f"{HOSTILE}{j}" for j in range(3)]
    assert problem(service.http.get(f"{path}/curves/roc"))["code"] == "class_needed"
    assert ok(service.http.get(f"{path}/curves/roc", params={"class": f"{HOSTILE}1"}))["points"]
    problem(service.http.get(f"{path}/threshold", params={"min_sensitivity": 0.5}))
    assert f"{HOSTILE}2" in svg_text(service, f"{path}/plots/roc.svg")
    boundary = svg_text(service, f"/v1/models/{three_classes}/plots/boundary.svg", x="x1", y=HOSTILE)
    assert HOSTILE in boundary
    assert "Support vectors" in boundary
    assert "cost" in svg_text(service, f"/v1/models/{three_classes}/plots/tuning.svg")


def test_plots_that_cannot_be_drawn(service, default_model):
    path = f"/v1/models/{default_model}/plots"
    assert "balance" in problem(service.http.get(f"{path}/boundary.svg", params={"x": "student"}))["detail"]
    assert problem(service.http.get(f"{path}/tuning.svg"))["code"] == "not_tuned"


@pytest.mark.backends
def test_comparisons(service, default_dataset, default_model):
    def refusal(other, method=FOLDS):
        return problem(service.submit("/v1/comparisons", {"models": [default_model, other], "method": method}))["code"]

    weak = service.train(default_dataset, features=["income"])["name"]
    comparison = service.run("/v1/comparisons", {"models": [weak, default_model], "method": FOLDS})
    assert [entry["model"]["name"] for entry in comparison["ranking"]] == [default_model, weak]
    assert "more than noise" in comparison["ranking"][1]["verdict"]
    assert weak in svg_text(service, f"/v1/comparisons/{comparison['id']}/plots/roc.svg")

    assert refusal(service.train(default_dataset, "student")["name"]) == "different_targets"
    elsewhere = service.train(service.upload(pl.read_csv(DEFAULT_CSV).head(3000).write_csv()))["name"]
    assert refusal(elsewhere) == "different_datasets"
    test = {"type": "test", "dataset": default_dataset["id"]}
    assert service.run("/v1/comparisons", {"models": [default_model, elsewhere], "method": test})["rows"] == 10_000
