"""Building over HTTP."""

import polars as pl
import pytest

from tests.building.tables import raw_export
from tests.harness import ok, problem

pytestmark = pytest.mark.backends


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(pl.DataFrame(raw_export()).write_csv())


def test_a_screening_is_kept_listed_and_deleted(service, dataset):
    request = {"dataset": dataset["id"], "target": "bad"}
    found = service.run("/v1/screenings", request)
    path, other = f"/v1/screenings/{found['id']}", service.upload("x,y\n1,0\n2,1\n")
    assert found["columns"][0]["flags"] == ["possible_leak"]
    assert ok(service.http.get(path)) == found
    assert ok(service.http.get("/v1/screenings", params={"dataset": dataset["name"]}))["items"] == [found]
    assert ok(service.http.get("/v1/screenings", params={"dataset": other["id"]}))["items"] == []
    assert problem(service.http.post("/v1/screenings", json=request | {"target": "Bad"}))["code"] == "unknown_column"
    assert (service.http.delete(path).status_code, service.http.get(path).status_code) == (204, 404)


def test_a_screening_goes_with_its_dataset_and_may_derive_its_target(service):
    dataset = service.upload(pl.DataFrame(raw_export(rows=500, noise=0)).drop("bad").write_csv())
    derive = {"lost": "recoveries > 0", "burden": "debt / income"}
    found = service.run("/v1/screenings", {"dataset": dataset["id"], "target": "lost", "derive": derive})
    assert {"burden", "recoveries"} & {column["name"] for column in found["columns"]} == {"burden"}
    assert service.http.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert service.http.get(f"/v1/screenings/{found['id']}").status_code == 404


def test_what_auto_makes_is_validated_moved_and_calibrated(service, dataset):
    request = {"name": f"auto-{dataset['id'][:8]}", "dataset": dataset["id"], "target": "bad"}
    model = service.run("/v1/models", request | {"validate": {"type": "cross_validation", "folds": 3}})
    name, rows = model["name"], pl.DataFrame(raw_export(1, rows=20)).to_dicts()
    assert (model["recipe"]["classifier"]["type"], model["derived"]) == ("auto", {"debt / income": "debt / income"})
    evaluation = ok(service.http.get(f"/v1/evaluations/{model['evaluation']}"))
    assert 0.8 < evaluation["metrics"]["auc"] < 0.87
    assert {segment["column"] for segment in evaluation["segments"]} == {"gender"}

    file = service.http.get(f"/v1/models/{name}/export").content
    copy = ok(service.http.post("/v1/model-imports", params={"name": f"{name}-copy"}, content=file), 201)
    assert (copy["selection"], copy["leaderboard"]) == (model["selection"], model["leaderboard"])
    assert service.predict(copy["name"], rows, explain=True) == service.predict(name, rows, explain=True)
    later = service.upload(pl.DataFrame(raw_export(2)).write_csv())
    calibration = {"model": name, "method": {"type": "logistic", "dataset": later["id"]}}
    assert service.run("/v1/calibrations", calibration)["features"] == model["features"]
