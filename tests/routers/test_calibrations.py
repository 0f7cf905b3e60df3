"""Versions made without a refit, and what a training request adds to a version."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from tests.harness import DEFAULT_CSV, STUDENT, codes, ok, problem

ACCOUNTS = pl.read_csv(DEFAULT_CSV)
# Every default, and one in five of the rest.
SAMPLE = ACCOUNTS.filter((pl.col("default") == "Yes") | (pl.int_range(pl.len()) % 5 == 0)).with_columns(
    weight=pl.when(pl.col("default") == "Yes").then(1).otherwise(5)
)
GRADES = [
    {"name": "=A", "max_probability": 0.02},
    {"name": "B", "max_probability": 0.3},
    {"name": "C", "max_probability": 1},
]


@pytest.fixture(scope="module")
def sample(service):
    return service.upload(SAMPLE.write_csv())


def calibrate(service, model, **method):
    return service.run("/v1/calibrations", {"model": model, "method": method, "promote": True})


def probabilities(service, model, frame):
    return np.array([each["probability"] for each in service.predict(model, frame.to_dicts())])


@pytest.mark.parametrize(
    ("fields", "assumed"),
    [
        ({"exclude": ["weight"]}, (SAMPLE["default"] == "Yes").mean()),
        ({"weight_column": "weight"}, 333 / SAMPLE["weight"].sum()),
        ({"exclude": ["weight"], "classifier": {"type": "lda", "priors": {"No": 0.6, "Yes": 0.4}}}, 0.4),
    ],
)
def test_a_base_rate_replaces_the_one_that_the_version_assumes(service, sample, fields, assumed):
    name = service.train(sample, **fields)["name"]
    first, second = (calibrate(service, name, type="base_rate", rate=rate) for rate in (0.02, 0.05))
    assert first["calibration"]["intercept"] == pytest.approx(logit(0.02) - logit(assumed))
    assert second["calibration"]["intercept"] == pytest.approx(logit(0.05) - logit(0.02))
    assert second["derived_from"] == {"name": name, "version": 2}
    before, after = (logit(probabilities(service, f"{name}@{version}", SAMPLE[:20])) for version in (1, 3))
    assert after - before == pytest.approx(logit(0.05) - logit(assumed))


def test_calibrating_on_outcomes(service, sample, default_dataset):
    name = service.train(sample, exclude=["weight"], classifier={"type": "qda"})["name"]
    log_odds, defaulted = logit(probabilities(service, name, ACCOUNTS)), ACCOUNTS["default"] == "Yes"
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(log_odds[:, None], defaulted)
    line = calibrate(service, f"{name}@1", type="logistic", dataset=default_dataset["id"])["calibration"]
    assert (line["intercept"], line["slope"]) == pytest.approx((peer.intercept_[0], peer.coef_[0, 0]))
    calibrate(service, f"{name}@1", type="intercept", dataset=default_dataset["id"])
    assert probabilities(service, name, ACCOUNTS).mean() == pytest.approx(0.0333)
    judged = service.run(
        "/v1/evaluations", {"model": name, "method": {"type": "test", "dataset": default_dataset["id"]}}
    )
    assert "judged_on_calibration_rows" in codes(judged)
    assert "overlaps_training" in codes(
        ok(service.http.get(f"/v1/evaluations/{judged['id']}/threshold?approval_rate=0.9"))
    )

    backwards = service.upload(SAMPLE.with_columns(pl.col("default").replace({"Yes": "No", "No": "Yes"})).write_csv())
    job = ok(
        service.submit("/v1/calibrations", {"model": name, "method": {"type": "logistic", "dataset": backwards["id"]}})
    )
    assert (job["error"]["status"], job["error"]["code"]) == (422, "calibration_reverses_order")


def test_a_graded_calibrated_card_gives_its_points_on_every_route(service, sample):
    trained = service.train(sample, weight_column="weight", classifier={"type": "scorecard"}, threshold=0.1)
    name, rows = trained["name"], SAMPLE[:300].to_dicts()
    before = service.predict(name, rows)
    ok(service.http.post(f"/v1/models/{name}/versions", json={"grades": GRADES, "promote": True}), 201)
    version = calibrate(service, name, type="base_rate", rate=0.05)
    assert (
        version["threshold_points"]
        == pytest.approx(600 - 20 * np.log2(50) + 20 * np.log2(9))
        == trained["threshold_points"]
    )

    found = service.predict(name, rows)
    points, grades = [each["points"] for each in found], [each["grade"] for each in found]
    assert points == [each["points"] for each in before]
    assert [each["label"] == "Yes" for each in found] == [total < version["threshold_points"] for total in points]
    assert grades == [
        next(it["name"] for it in GRADES if each["probability"] <= it["max_probability"]) for each in found
    ]

    scoring = service.run("/v1/scorings", {"model": name, "dataset": sample["id"]})["id"]
    download = pl.read_parquet(service.http.get(f"/v1/scorings/{scoring}/rows?format=parquet").content)[:300]
    assert (download["points"].to_list(), download["grade"].to_list()) == (points, grades)
    inputs = [{"name": it, "shape": [300], "datatype": "BYTES", "data": [row[it] for row in rows]} for it in STUDENT]
    outputs = ok(service.http.post(f"/v2/models/{name}/infer", json={"inputs": inputs}))["outputs"]
    assert {it["name"]: it["data"] for it in outputs[2:]} == {"points": points, "grade": grades}

    card = list(csv.DictReader(io.StringIO(service.http.get(f"/v1/models/{name}/scorecard.csv").text)))
    bins = [bin_ for feature in version["summary"]["characteristics"] for bin_ in feature["bins"]]
    assert [(line["label"], int(line["points"])) for line in card] == [(bin_["label"], bin_["points"]) for bin_ in bins]

    file = service.http.get(f"/v1/models/{name}/export").content
    assert (
        service.predict(
            f"{name}@{ok(service.http.post(f'/v1/model-imports?name={name}', content=file), 201)['version']}", rows
        )
        == found
    )


@pytest.mark.parametrize("grades", [GRADES[::-1], GRADES[:2], [GRADES[0], GRADES[2] | {"name": "=A"}]])
def test_grades_must_rise_to_one_under_names_of_their_own(service, default_model, grades):
    assert (
        "grade" in problem(service.http.post(f"/v1/models/{default_model}/versions", json={"grades": grades}))["detail"]
    )


def test_what_a_model_does_not_have_is_refused(service, default_model):
    assert problem(service.http.get(f"/v1/models/{default_model}/scorecard.csv"))["code"] == "not_a_scorecard"
    assert "threshold" in problem(service.http.post(f"/v1/models/{default_model}/versions", json={}))["detail"]
    assert service.http.get(f"/v1/models/{default_model}/export.sql?dialect=duckdb").text.startswith(
        f"-- Oddsmith model {default_model}@1"
    )


def test_a_derived_version_shares_its_parents_file_and_outlives_it(service, sample):
    name = service.train(sample, classifier={"type": "knn"}, exclude=["weight"])["name"]
    files = set((service.store / "models").iterdir())
    ok(service.http.post(f"/v1/models/{name}/versions", json={"threshold": 0.01, "promote": True}), 201)
    assert set((service.store / "models").iterdir()) == files
    ok(service.http.delete(f"/v1/models/{name}@1"), 204)
    assert ok(service.ask(name, [STUDENT], explain=True))["threshold"] == 0.01
    (brief,) = ok(service.http.get(f"/v1/model-briefs?name={name}"))["items"]
    assert (brief["version"], brief["aliases"], "summary" in brief) == (2, ["live"], False)


def test_a_version_is_stored_with_its_validation_or_not_at_all(service, sample):
    version = service.train(sample, weight_column="weight", validate={"type": "cross_validation", "folds": 3})
    evaluation = ok(service.http.get(f"/v1/evaluations/{version['evaluation']}"))
    assert (evaluation["model"], evaluation["rows"]) == ({"name": version["name"], "version": 1}, len(SAMPLE))
    unknown = service.upload(SAMPLE.with_columns(student=pl.lit("Maybe")).write_csv())
    request = service.training(sample, validate={"type": "test", "dataset": unknown["id"]})
    assert ok(service.submit("/v1/models", request))["status"] == "failed"
    assert service.http.get(f"/v1/models/{request['name']}").status_code == 404


def test_moving_an_alias_says_what_callers_would_notice(service, sample):
    name = service.train(sample, features=["balance"])["name"]
    assert "contract_changed" not in codes(service.train(sample, name=name, features=["balance"], promote=True))
    flipped = service.train(sample, name=name, features=["income"], positive_class="No", promote=True)
    assert "was that of 'Yes' and is that of 'No'; rows now need 'income'" in flipped["warnings"][-1]["message"]
    assert "contract_changed" not in codes(ok(service.http.get(f"/v1/models/{name}")))
    assert "contract_changed" in codes(ok(service.http.put(f"/v1/models/{name}/aliases/live", json={"version": 1})))
    assert "alias_resembles_reserved" in codes(
        ok(service.http.put(f"/v1/models/{name}/aliases/Live", json={"version": 3}))
    )
