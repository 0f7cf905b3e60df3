"""A flag, a duration and a blank mean the same on every route."""

import io
import json
from datetime import timedelta

import polars as pl
import pytest

from oddsmith import tables
from tests.harness import ok


@pytest.fixture(scope="module", params=["f t", "0 1"])
def model(service, request):
    """Its durations are levels, as ISO 8601 writes them."""
    words = request.param.split()
    rows = (f"{words[n % 2]},P{30 * (n % 3)}D,{n % 5},{int(n % 7 < 1 + 2 * (n % 2) + n % 3)}" for n in range(210))
    dataset = service.upload("\n".join(["arrears,late,cards,default", *rows]).encode())
    name = service.train(dataset, categorical=["late"], missing="impute", unseen="average")["name"]
    sent = [{"arrears": word, "late": "P30D", "cards": None} for word in words]
    return name, [it["probability"] for it in service.predict(name, sent)]


def test_every_route_reads_them_alike(service, model):
    name, expected = model
    frame = pl.DataFrame({"arrears": [False, True], "late": timedelta(30), "cards": float("nan")})
    inputs = [
        {"name": "arrears", "shape": [2], "datatype": "BOOL", "data": [False, True]},
        {"name": "late", "shape": [2], "datatype": "BYTES", "data": ["30 days"] * 2},
        {"name": "cards", "shape": [2], "datatype": "FP64", "data": [float("nan")] * 2},
    ]

    def post(path, content, media_type):
        return service.http.post(path, content=content, headers={"Content-Type": media_type}).raise_for_status()

    predict = f"/v1/models/{name}/predict"
    csv = post(predict, "arrears,late,cards\nFALSE,30 days,.\nTRUE,30 days 00:00:00,.\n", "text/csv")
    arrow = post(predict, tables.as_arrow(frame), "application/vnd.apache.arrow.stream")
    tensors = ok(post(f"/v2/models/{name}/infer", json.dumps({"inputs": inputs}), "application/json"))["outputs"]
    found = {
        "JSON": [it["probability"] for it in service.predict(name, tables.to_records(frame))],
        "CSV": pl.read_csv(io.BytesIO(csv.content))["probability"].to_list(),
        "Arrow": tables.from_arrow(arrow.content)["probability"].to_list(),
        "V2": tensors[1]["data"][1::2],
    }
    assert found == dict.fromkeys(found, pytest.approx(expected, abs=1e-12))
    assert expected[0] < expected[1]
