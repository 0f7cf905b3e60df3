import socket

import pytest

from tests.harness import STUDENT, eventually, problem, serving

LIMITS = {"max_upload_bytes": 500_000, "max_prediction_bytes": 10_000, "max_prediction_rows": 3}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("strict") / "store", example=True, **LIMITS) as running:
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


def test_too_many_rows_point_to_batch_scoring(strict):
    assert len(strict.predict("default-risk", [STUDENT] * 3)) == 3
    assert "/v1/scorings" in problem(strict.ask("default-risk", [STUDENT] * 4), 413)["detail"]


def test_json_nested_too_deep(strict):
    response = strict.http.post("/v1/models/default-risk/predict", content='{"rows":' + "[" * 40 + "]" * 40 + "}")
    assert problem(response, 413)["code"] == "json_too_deep"


def test_an_interrupted_upload_leaves_nothing(strict):
    with socket.create_connection(("127.0.0.1", strict.settings["port"])) as client:
        client.sendall(
            b"POST /v1/datasets?name=cut HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nx,y\n1,a\n"
        )
        eventually(lambda: leftovers(strict))
    eventually(lambda: not leftovers(strict))
    problem(strict.http.get("/v1/datasets/cut"), 404)
