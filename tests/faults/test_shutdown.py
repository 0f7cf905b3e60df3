"""Stopping the service, gently or not."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.faults import support
from tests.faults.support import attempts, family, files_in, listed
from tests.harness import eventually, ok, serving


def refuses_connections(service):
    try:
        httpx.get(f"{service.url}/health", trust_env=False, timeout=60)
    except httpx.TransportError:
        return True
    return False


def slowly(content, go_on):
    yield content[:100]
    go_on.wait(60)
    yield content[100:]


@pytest.mark.parametrize(
    ("send", "signal_number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)], ids=["sigterm", "ctrl-c"]
)
def test_requests_are_drained_and_jobs_handed_back(tmp_path, send, signal_number):
    go_on = threading.Event()
    # With such a lease, only a job that was handed back can start again.
    settings = {"lease_seconds": 3600, "drain_seconds": 120}
    with serving(tmp_path / "store", **settings) as service, ThreadPoolExecutor(2) as pool:
        noise = service.upload(support.noise_csv(3000))
        held = pool.submit(service.submit, "/v1/models", support.endless_training(service, noise), 300)
        (job,) = eventually(lambda: listed(service, "/v1/jobs"))
        eventually(lambda: files_in(service, "scratch"))  # The fit has begun.
        upload = pool.submit(service.send, slowly(support.noise_csv(50), go_on))
        eventually(lambda: any((service.store / "scratch").glob("*/upload")))
        everybody = family(service.process)

        send(service.process.pid, signal_number)
        eventually(lambda: refuses_connections(service))
        go_on.set()
        uploaded = ok(upload.result(), 201)
        assert ok(held.result(), 202)["id"] == job["id"]
        assert service.process.wait(60) == 0
        support.wait_until_gone(everybody)
        assert "Traceback" not in service.log.read_text()

        service.start()
        assert listed(service, "/v1/datasets") == [uploaded, noise]
        eventually(lambda: attempts(job, service.log) == [1, 2])
        support.cancel(service, job)
        eventually(lambda: not files_in(service, "scratch"))


def test_api_processes_end_with_their_supervisor(tmp_path):
    with serving(tmp_path / "store", workers=2, job_worker=False) as service:
        everybody = family(service.process)
        service.process.kill()
        try:
            support.wait_until_gone(everybody)
        finally:
            support.kill(everybody)
