"""What ordinary HTTP clients send."""

import gzip
import json
import random
import subprocess
import zlib
from itertools import pairwise
from pathlib import Path

import pytest

from oddsmith.limits import MIB
from tests.faults.support import STUDENT_RISK, noise_csv
from tests.harness import ROOT, STUDENT, fresh_name, ok, problem

BODY = json.dumps({"rows": [STUDENT]}).encode()
RISK = pytest.approx(STUDENT_RISK, abs=1e-7)
GENERATOR = ROOT / ".peers" / "generator" / "bin"
GZIP = {"content-encoding": "gzip"}


@pytest.fixture
def address(service, default_model):
    return f"{service.url}/v1/models/{default_model}/predict"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def risk_in(reply):
    return json.loads(reply)["predictions"][-1]["probability"]


@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]], ids=str)
def test_curl_offers_http2_and_keeps_its_connection(address, framing):
    report = "\n%{http_version} %{num_connects}\n"
    lines = run("curl", "-s", "--noproxy", "*", "--http2", *framing, "-d", BODY, "-w", report, address, address)
    first, opened, second, reused = lines.splitlines()
    assert (risk_in(first), opened, risk_in(second), reused) == (RISK, "1.1 1", RISK, "1.1 0")


@pytest.mark.slow
def test_javas_default_client(address, tmp_path):
    (tmp_path / "one").write_bytes(BODY)
    (tmp_path / "many").write_text(json.dumps({"rows": [STUDENT] * 20_000}))
    replies = run("java", Path(__file__).with_name("Caller.java"), address, "one", "many", "one", cwd=tmp_path)
    assert list(map(risk_in, replies.splitlines())) == [RISK] * 3


@pytest.mark.slow
def test_a_generated_client_reads_files_and_predictions(service, default_model, default_dataset, tmp_path):
    (tmp_path / "openapi.json").write_bytes(service.http.get("/openapi.json").content)
    generate = ["generate", "--path", "openapi.json", "--meta", "none", "--output-path", "generated"]
    run(GENERATOR / "openapi-python-client", *generate, cwd=tmp_path)
    scoring = service.run("/v1/scorings", {"model": default_model, "dataset": default_dataset["id"]})
    arguments = [Path(__file__).with_name("generated_caller.py"), service.url, default_model, scoring["id"]]
    seen = json.loads(run(GENERATOR / "python", *arguments, json.dumps(STUDENT), env={"PYTHONPATH": tmp_path}))
    assert seen == {"files": ["PK\3\4", "\x89PNG", "PAR1"], "example": "default", "probability": RISK}


def test_every_reply_has_a_type_that_generators_know(service):
    for methods in ok(service.http.get("/openapi.json"))["paths"].values():
        for operation in methods.values():
            if content := operation["responses"].get("200", {}).get("content"):
                kind, first = next(iter(content.items()))
                assert kind.startswith(("application/json", "application/octet-stream", "text/")), operation
                assert first["schema"], operation["operationId"]


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("UTF-8", bytes)])
@pytest.mark.parametrize("size", [0, 8 * MIB, 9 * MIB], ids=["small", "whole blocks", "several blocks"])
def test_a_packed_prediction(service, address, encoding, pack, size):
    response = service.http.post(address, content=pack(BODY.rjust(size)), headers={"content-encoding": encoding})
    assert risk_in(response.text) == RISK


def test_a_packed_upload_and_training(service):
    packed, name = gzip.compress(noise_csv(20_000)), fresh_name()
    cuts = sorted([0, *random.Random(0).sample(range(len(packed)), 20), len(packed)])
    pieces = (packed[start:stop] for start, stop in pairwise(cuts))
    dataset = ok(service.http.post(f"/v1/datasets?name={name}", content=pieces, headers=GZIP), 201)
    training = gzip.compress(json.dumps(service.training(dataset)).encode())
    assert ok(service.http.post("/v1/models?wait=120", content=training, headers=GZIP))["result"]["rows"] == 20_000


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        pytest.param(BODY, 400, "invalid_encoding", id="plain"),
        pytest.param(gzip.compress(BODY)[:-1], 400, "invalid_encoding", id="cut short"),
        pytest.param(gzip.compress(BODY) + b"!", 400, "invalid_encoding", id="trailing"),
        pytest.param(gzip.compress(bytes(2 * MIB)), 413, "unpacks_too_large", id="swelling"),
    ],
)
def test_a_badly_packed_body(service, content, status, code):
    assert problem(service.http.post("/v1/models", content=content, headers=GZIP), status)["code"] == code


@pytest.mark.parametrize("path", ["/", "/health", "/docs", "/v2", "/v1/example.csv", "/v1/models/nothing"])
def test_head_is_get_without_the_body(service, path):
    head, get = service.http.head(path), service.http.get(path)
    assert (head.status_code, head.headers["content-type"]) == (get.status_code, get.headers["content-type"])
    assert (head.content, int(head.headers["content-length"]) > 0) == (b"", True)


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [("PUT", "/v1/datasets", "GET, HEAD, POST"), ("HEAD", "/v1/models/a/predict", "POST"), ("PUT", "/v2", "GET, HEAD")],
)
def test_allow_lists_every_method(service, method, path, allowed):
    response = service.http.request(method, path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)


def test_a_trailing_slash_is_redirected_only_to_a_route(service, address):
    assert risk_in(service.http.post(f"{address}/", content=BODY, follow_redirects=True).text) == RISK
    problem(service.http.get(f"{service.url}//other.test/"), 404)


def test_cors_is_off(service):
    response = service.http.options(
        "/v1/models", headers={"origin": "http://a.test", "access-control-request-method": "GET"}
    )
    assert (response.status_code, "access-control-allow-origin" in response.headers) == (403, False)


@pytest.mark.parametrize(
    ("path", "advice"), [("/v1/models/nothing", "GET /v1/models"), ("/v1/datasets/nothing", "GET /v1/datasets")]
)
def test_the_edge_adds_a_route_to_an_error(service, path, advice):
    detail = problem(service.http.get(path), 404)["detail"]
    assert (detail.endswith(f". {advice} lists them."), detail.count("GET")) == (True, 1)


@pytest.mark.parametrize(
    ("content", "media_type"),
    [(json.dumps({"rows": [STUDENT]}), "application/json"), ("student,balance,income\nYes,1500,40000", "text/csv")],
    ids=["json", "csv"],
)
@pytest.mark.parametrize("name", ["missing_values", "extra_missing_values"])
def test_missing_words_in_a_predictions_query_are_repeatable(service, address, name, content, media_type):
    sent = {"content": content, "headers": {"content-type": media_type}}
    assert service.http.post(address, params={name: ["-1", "-2"]}, **sent).is_success
    faults = problem(service.http.post(address, params={name: ["1500", "40000"]}, **sent))["errors"]
    assert [fault["column"] for fault in faults] == ["balance", "income"]
