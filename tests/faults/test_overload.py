"""One heavy caller harms nobody else. The API runs under a cap on its memory, and the jobs under another."""

import gzip
import io
import json
import resource
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import polars as pl
import psutil
import pytest

from oddsmith.limits import MIB
from oddsmith.parallel import cores
from tests.faults import support
from tests.faults.support import assert_predicts, attempts, cancel, ended, events, look_at, running, submit
from tests.harness import STUDENT, eventually, ok, problem, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
PREDICT = "/v1/models/default-risk/predict"
BODY = json.dumps({"rows": [STUDENT]}).encode()


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    store = tmp_path_factory.mktemp("capped") / "store"
    with serving(store, example=True, short_job_seconds=4, worker_memory_bytes=1024 * MIB) as service:
        cap = psutil.Process(service.process.pid).memory_info().data + 768 * MIB
        resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield service


@pytest.fixture(scope="module")
def noise(capped):
    return capped.upload(support.noise_csv(3000, 10))


def begin(service, path, length, body=b""):
    """A connection on which a request has been sent, or only its head."""
    caller = socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=120)
    caller.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode() + body)
    return caller


def scorers_at_work(service):
    """The API's fork server's children that have used a second of CPU."""
    worker = support.worker_of(service)
    servers = [each for each in psutil.Process(service.process.pid).children() if each != worker]
    children = [child for server in servers for child in server.children()]
    return {child for child in children if (child.as_dict(["cpu_times"])["cpu_times"] or [0])[0] > 1}


def test_bodies_past_the_budget_are_refused_before_they_are_sent(capped):
    def send(size, **headers):
        body = BODY.rjust(size)
        return capped.http.post(PREDICT, content=gzip.compress(body, 1) if headers else body, headers=headers)

    with ExitStack() as callers:
        for _ in range(4):
            callers.enter_context(begin(capped, PREDICT, 64 * MIB, b" " * (64 * MIB - 1)))
        eventually(lambda: send(2 * MIB).status_code == 429)
        assert callers.enter_context(begin(capped, PREDICT, 64 * MIB)).recv(12) == b"HTTP/1.1 429"
        ok(send(MIB))
        chunked = capped.http.post(PREDICT, content=iter([BODY.rjust(2 * MIB)]))
        for refusal in (send(2 * MIB), send(2 * MIB, **{"content-encoding": "gzip"}), chunked):
            assert (problem(refusal, 429)["code"], refusal.headers["retry-after"]) == ("overloaded", "1")
        assert_predicts(capped, "default-risk")
    eventually(lambda: send(2 * MIB).is_success)


def test_a_burst_far_larger_than_the_memory(capped):
    body = BODY.rjust(40 * MIB)

    def status(_):
        with begin(capped, PREDICT, len(body)) as caller:
            caller.sendall(body)
            return int(caller.recv(12)[-3:])

    with ThreadPoolExecutor(30) as pool:
        assert set(pool.map(status, range(30))) == {200, 429}


def test_small_work_passes_large_work_which_stops_when_its_callers_go(capped, noise):
    model = capped.train(noise, classifier={"type": "svm"})["name"]
    row = {f"x{column}": 0.5 for column in range(10)}
    minutes_of_work = json.dumps({"rows": [row] * 1000, "explain": True}).encode()
    before = scorers_at_work(capped)
    with ExitStack() as callers:
        for _ in range(cores() + 2):
            callers.enter_context(begin(capped, f"/v1/models/{model}/predict", len(minutes_of_work), minutes_of_work))
        busy = eventually(lambda: scorers_at_work(capped) - before)
        assert "explanation" in capped.predict("default-risk", [STUDENT], explain=True)[0]
    support.wait_until_gone(busy)
    assert len(capped.predict("default-risk", [STUDENT] * 1000, explain=True)) == 1000


def test_a_small_body_that_unpacks_to_gigabytes(capped):
    stream = io.BytesIO()
    pl.DataFrame({"balance": pl.zeros(2**22, eager=True)}).write_ipc_stream(stream, compression="zstd")
    whole = stream.getvalue()
    # A stream is its schema, its batches, and eight closing bytes.
    schema_end = 8 + int.from_bytes(whole[4:8], "little")
    body = whole[:schema_end] + whole[schema_end:-8] * 300 + whole[-8:]
    problem(
        capped.http.post(PREDICT, content=body, headers={"content-type": "application/vnd.apache.arrow.stream"}), 413
    )
    assert capped.predict("default-risk", [STUDENT], explain=True)


def test_short_jobs_get_through_while_long_ones_run(capped, noise):
    long = [running(capped, submit(capped, support.endless_training(capped, noise))) for _ in range(2)]
    third = running(capped, submit(capped, support.endless_training(capped, noise)))
    try:
        short = ended(capped, submit(capped, training := capped.training({"id": "default"})))
        assert (short["status"], short["models"]) == ("succeeded", [training["name"]])
        assert [look_at(capped, job)["status"] for job in (*long, third)] == ["running", "running", "queued"]
        cancel(capped, long[0])
        eventually(lambda: attempts(third, capped.log) == [1, 2])
    finally:
        for job in (*long, third):
            cancel(capped, job)


@pytest.mark.slow
def test_a_job_that_fills_the_memory_fails_alone(capped):
    # 40,000 rows of 1,819 terms are 580 MB, and a fit needs them twice.
    hungry = capped.training(capped.upload(support.noise_csv(40_000, 12)), expand={"degree": 4})
    eventually(lambda: not support.fitting_children(support.worker_of(capped)))
    job = ended(capped, submit(capped, hungry))
    assert (job["status"], job["error"]["code"]) == ("failed", "out_of_memory")
    assert events(capped.log, "job_died") == []
    assert_predicts(capped, capped.train({"id": "default"})["name"])
