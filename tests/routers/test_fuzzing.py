"""Requests generated from the OpenAPI document get no 500, and no reply that the document does not describe.

For a longer run: FUZZ_EXAMPLES=200 FUZZ_SEED=1 pytest tests/routers/test_fuzzing.py
"""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app.routers import ROUTERS
from app.routers.infrastructure.openapi import describe
from tests.embedded import embedded
from tests.harness import DEFAULT_CSV, STUDENT, eventually, ok

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", "10")), int(os.environ.get("FUZZ_SEED", "0"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
DOCUMENT = describe([route for router in ROUTERS for route in router.routes], path_prefix="")
# Deletions come last, and a dataset's after the model that needs it.
OPERATIONS = sorted(
    ((method.upper(), path) for path, methods in DOCUMENT["paths"].items() for method in methods),
    key=lambda operation: (operation[0] == "DELETE", operation[1].endswith("{ref}"), "datasets" in operation[1]),
)
TABLE = "".join(DEFAULT_CSV.read_text().splitlines(keepends=True)[:601])
MODEL, RIVAL = "small", "rival"
SHORT_JOBS = {"max_folds": 10, "max_samples": 10, "max_refits": 10, "job_seconds": 60}
TENSORS = [
    {"name": name, "shape": [1], "datatype": "BYTES" if name == "student" else "FP64", "data": [value]}
    for name, value in STUDENT.items()
]
# A made-up name finds nothing, so most requests get these in place of theirs.
REAL_FIELDS = {
    "dataset": MODEL,
    "model": RIVAL,
    "models": [MODEL, RIVAL],
    "target": "default",
    "features": list(STUDENT),
    "rows": [STUDENT],
    "inputs": TENSORS,
}


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("fuzzed") / "store", example=True, **SHORT_JOBS) as service:
        yield service


@pytest.fixture(scope="module")
def schema(fuzzed):
    return schemathesis.openapi.from_url(f"{fuzzed.url}/openapi.json")


@pytest.fixture(scope="module")
def real_parameters(fuzzed):
    """One resource of every kind, by the name of its parameter in a path."""
    dataset = fuzzed.upload(TABLE, name=MODEL)
    svm = {"classifier": {"type": "svm"}, "tune": {"grid": {"cost": [1, 10]}, "folds": 2}}
    fuzzed.train(dataset, name=MODEL, **svm)
    fuzzed.train(dataset, name=RIVAL)
    method, scored = {"type": "training"}, {"model": MODEL, "dataset": MODEL}
    job_id = ok(fuzzed.http.get("/v1/jobs"))["items"][0]["id"]
    ok(fuzzed.http.put(f"/v1/models/{MODEL}/log", json={"id_column": "application"}))
    fuzzed.predict(MODEL, [STUDENT | {"application": job_id}])  # A job and a decision both go by `id`.
    return {
        "report_id": fuzzed.run("/v1/monitoring-reports", {"model": MODEL, "period": "day"})["id"],
        "ref": MODEL,
        "name": MODEL,
        "version": 1,
        "evaluation_id": fuzzed.run("/v1/evaluations", {"model": MODEL, "method": method})["id"],
        "comparison_id": fuzzed.run("/v1/comparisons", {"models": [MODEL, RIVAL], "method": method})["id"],
        "scoring_id": fuzzed.run("/v1/scorings", scored)["id"],
        "check_id": fuzzed.run("/v1/drift-checks", scored)["id"],
        "screening_id": fuzzed.run("/v1/screenings", {"dataset": MODEL, "target": "default"})["id"],
        "replay_id": fuzzed.run("/v1/replays", scored | {"against": RIVAL})["id"],
        "id": job_id,
    }


def with_real(made_up, real):
    return made_up | {name: real[name] for name in made_up.keys() & real} if isinstance(made_up, dict) else made_up


def aim(case, real_parameters):
    case.path_parameters = with_real(case.path_parameters, real_parameters)
    case.query = with_real(
        case.query, {"x": "balance", "y": "income", "model": MODEL} | ({"name": MODEL} if "briefs" in case.path else {})
    )
    case.body = with_real(case.body, REAL_FIELDS)
    if case.path == "/v1/datasets" and case.method == "POST":
        case.media_type, case.body = "application/octet-stream", TABLE.encode()


def failed_inside(service):
    """The jobs that ended as a request would with a 500, once none is left to run."""
    for status in ("queued", "running"):
        eventually(lambda status=status: not ok(service.http.get("/v1/jobs", params={"status": status}))["items"], 600)
    failed = ok(service.http.get("/v1/jobs", params={"status": "failed", "limit": 1000}))["items"]
    return [job for job in failed if job["error"]["status"] == 500]


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
@pytest.mark.sweep
def test_every_reply_is_described_and_no_500(fuzzed, schema, real_parameters, method, path):
    operation, statuses = schema[path][method], set()
    modes = list(GenerationMode) if "{" in path or method != "GET" or operation.query else [GenerationMode.POSITIVE]

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES * (2 if method == "POST" else 1),
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(*(operation.as_strategy(mode) for mode in modes)), st.sampled_from([True, True, True, False]))
    def send(case, is_aimed):
        if is_aimed:
            aim(case, real_parameters)
        statuses.add(case.call_and_validate(checks=CHECKS, timeout=330).status_code)

    send()
    assert method != "GET" or statuses != {404}, "no request reached a real resource"
    assert not failed_inside(fuzzed)
