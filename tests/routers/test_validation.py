"""What a reviewer asks, over HTTP."""

import polars as pl
import pytest

from tests.evaluation.support import loans
from tests.harness import codes, ok, problem
from tests.routers.test_evaluations import HOSTILE, evaluate, svg_text

LATER = {"type": "out_of_time", "date_column": "opened", "from": "2018-01-01"}
GRADES = [{"name": "A", "max_probability": 0.1}, {"name": "B", "max_probability": 1}]
FRAME = loans().with_columns(pl.col("region").replace("west", HOSTILE), account=pl.format("a{}", pl.int_range(1200)))


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(FRAME.write_csv())


@pytest.fixture(scope="module")
def model(service, dataset):
    return service.train(dataset, "y", weight_column="weight", protected=["region"], grades=GRADES)["name"]


def test_later_business_by_period_and_segment(service, model):
    found = evaluate(service, model, LATER, by=["opened:quarter"])
    path = f"/v1/evaluations/{found['id']}"
    assert (ok(service.http.get(path)), found["method"]) == (found, LATER)
    assert [each["value"] for each in found["segments"]] == [*(f"2018-Q{q}" for q in "1234"), HOSTILE, "north", "south"]
    assert found["usage"] == {
        "total": 1200,
        "judged": found["rows"],
        "learnt_only": 1200 - found["rows"],
        "left_out": [],
    }
    assert sum(grade["rows"] for grade in found["grades"]) == found["rows"] > found["effective_rows"]
    assert "2018-Q3" in svg_text(service, f"{path}/plots/segments.svg")
    assert HOSTILE in svg_text(service, f"{path}/plots/segments.svg", column="region")
    assert "'region'" in problem(service.http.get(f"{path}/plots/segments.svg", params={"column": "x0"}))["detail"]
    choice = ok(service.http.get(f"{path}/threshold", params={"approval_rate": 0.8}))
    assert 0.8 <= choice["approval_rate"] < 0.81
    assert choice["approved_positive_rate"] < found["calibration"]["observed"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"method": LATER | {"from": "2030-01-01"}}, "no_rows_on_one_side"),
        ({"method": LATER | {"from": "01/02/2018"}}, "invalid_request"),
        ({"method": LATER | {"date_column": "x0"}}, "not_a_date"),
        ({"method": LATER, "by": ["account"]}, "too_many_segments"),
        ({"method": LATER, "by": ["branch"]}, "unknown_column"),
    ],
)
def test_what_cannot_work_is_refused_at_once(service, model, fields, code):
    assert problem(service.submit("/v1/evaluations", {"model": model, **fields}))["code"] == code


def test_training_rows_in_a_test_set_and_a_sample_without_its_weights(service, model):
    test = pl.concat([loans(seed=1), loans().head(300)]).select("y", "x1", "x0")
    found = evaluate(service, model, {"type": "test", "dataset": service.upload(test.write_csv())["id"]})
    assert {"overlaps_training", "miscalibrated"} <= codes(found)
    assert any(each["message"].startswith("300 of the 1,500 rows") for each in found["warnings"])


def test_plots_of_a_scorecard(service, dataset, model):
    card = service.train(dataset, "y", classifier={"type": "scorecard"}, features=["x0", "region"])["name"]
    assert "(IV " in svg_text(service, f"/v1/models/{card}/plots/bins.svg")
    assert "Threshold" in svg_text(service, f"/v1/models/{card}/plots/points.svg")
    assert "x0" in svg_text(service, f"/v1/models/{card}/plots/effects.svg", feature="x0")
    assert problem(service.http.get(f"/v1/models/{model}/plots/bins.svg"))["code"] == "not_a_scorecard"
