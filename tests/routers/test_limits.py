import socket
from contextlib import ExitStack

import polars as pl
import pytest

from tests.embedded import embedded
from tests.harness import STUDENT, eventually, problem
from tests.tabular.support import as_csv, saved

LIMITS = {
    "max_upload_bytes": 500_000,
    "max_prediction_bytes": 10_000,
    "max_prediction_rows": 3,
    "max_columns": 5,
    "max_classes": 3,
    "max_levels": 4,
    "max_grid_size": 2,
    "max_folds": 3,
    "max_samples": 6,
}
FORM = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nx,y\n1,a\n2,b\n'
FORM_TYPE = {"content-type": "multipart/form-data; boundary=cut"}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("strict") / "store", example=True, **LIMITS) as running:
        yield running


def leftovers(service):
    return list((service.store / "scratch").iterdir())


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "size", "setting"),
    [
        ("/v1/datasets?name=big", 500_001, "MAX_UPLOAD_BYTES"),
        ("/v1/models/default-risk/predict", 10_001, "MAX_PREDICTION_BYTES"),
        ("/v1/models", 2**20 + 1, "MAX_REQUEST_BYTES"),
    ],
)
def test_a_body_past_its_limit(strict, path, size, setting, chunked):
    body = b" " * size
    assert setting in problem(strict.http.post(path, content=iter([body]) if chunked else body), 413)["detail"]
    assert leftovers(strict) == []


def test_stating_a_large_body_shuts_nobody_out(tmp_path):
    head = b"POST /v1/datasets?name=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\nx" % 2**26
    with embedded(tmp_path / "store", job_worker=False, max_in_flight_bytes=2**24) as service, ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(socket.create_connection(("127.0.0.1", service.settings["port"]))).sendall(head)
        eventually(lambda: len(leftovers(service)) == 4)
        assert service.upload(b"x,y\n" + b"1,a\n" * 2**19)["rows"] == 2**19


def test_too_many_rows_point_to_batch_scoring(strict):
    assert len(strict.predict("default-risk", [STUDENT] * 3)) == 3
    assert "/v1/scorings" in problem(strict.ask("default-risk", [STUDENT] * 4), 413)["detail"]


def test_json_nested_too_deep(strict):
    response = strict.http.post("/v1/models/default-risk/predict", content='{"rows":' + "[" * 40 + "]" * 40 + "}")
    assert problem(response, 413)["code"] == "json_too_deep"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"target": "five", "features": ["x"]}, "too_many_classes"),
        ({"features": ["five"]}, "too_many_levels"),
        ({"features": ["x"], "tune": {"grid": {"ridge": [1, 2, 3]}, "folds": 2}}, "grid_too_large"),
        ({"features": ["x"], "tune": {"grid": {"ridge": [1, 2]}, "folds": 4}}, "too_many_folds"),
    ],
)
def test_a_model_past_a_limit_is_refused_before_it_is_queued(strict, fields, code):
    dataset = strict.upload(as_csv([["x", "five", "default"], *([n / 2, "abcde"[n % 5], n % 2] for n in range(60))]))
    assert problem(strict.submit("/v1/models", strict.training(dataset, **fields), wait=0))["code"] == code


@pytest.mark.parametrize(
    ("method", "code"),
    [
        ({"type": "cross_validation", "folds": 4}, "too_many_folds"),
        ({"type": "cross_validation", "folds": 3, "repeats": 3}, "too_many_samples"),
        ({"type": "bootstrap", "samples": 7}, "too_many_samples"),
    ],
)
def test_an_evaluation_past_a_limit_is_refused_before_it_is_queued(strict, method, code):
    assert (
        problem(strict.submit("/v1/evaluations", {"model": "default-risk", "method": method}, wait=0))["code"] == code
    )


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        pytest.param(b"x,y\n1,a\n2,b\n3\n", {}, 422, id="ragged"),
        pytest.param(b"a,b,c,d,e,f\n1,2,3,4,5,6\n", {}, 413, id="wide"),
        pytest.param(saved(pl.DataFrame({"x": [1] * 10**5}).write_parquet), {}, 413, id="swelling"),
        pytest.param(FORM + b"3,a\n" * 125_000 + b"\r\n--cut--\r\n", FORM_TYPE, 413, id="long form"),
        pytest.param(b"x,y\n1,a\n", FORM_TYPE, 400, id="broken form"),
        pytest.param(FORM, FORM_TYPE, 422, id="unfinished form"),
    ],
)
def test_a_refused_upload_leaves_nothing(strict, content, headers, status):
    stored = set((strict.store / "datasets").iterdir())
    problem(strict.http.post("/v1/datasets?name=refused", content=iter([content]), headers=headers), status)
    problem(strict.http.get("/v1/datasets/refused"), 404)
    assert (leftovers(strict), set((strict.store / "datasets").iterdir())) == ([], stored)


@pytest.mark.parametrize(
    "start",
    [
        b"Content-Length: 999\r\n\r\nx,y\n1,a\n",
        b"Transfer-Encoding: chunked\r\n\r\n8\r\nx,y\n1,a\n\r\n",
        b"Content-Length: 999\r\nContent-Type: multipart/form-data; boundary=cut\r\n\r\n" + FORM,
    ],
    ids=["plain", "chunked", "form"],
)
def test_an_interrupted_upload_leaves_nothing(strict, start):
    with socket.create_connection(("127.0.0.1", strict.settings["port"])) as client:
        client.sendall(b"POST /v1/datasets?name=cut HTTP/1.1\r\nHost: localhost\r\n" + start)
        eventually(lambda: leftovers(strict))
    eventually(lambda: not leftovers(strict))
    problem(strict.http.get("/v1/datasets/cut"), 404)
