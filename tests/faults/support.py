"""Finding a service's processes, and giving them work that lasts."""

import json
from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.harness import STUDENT, eventually, ok

# R's glm, for the harness's STUDENT under a logistic model of Default.
STUDENT_RISK = 0.0578819


def family(process):
    """A process that a test started, and all its descendants."""
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def events(log, name):
    lines = [line for line in log.read_text().splitlines(keepends=True) if line.startswith("{") and line[-1] == "\n"]
    return [entry for entry in map(json.loads, lines) if entry["event"] == name]


def worker_of(service):
    """The service's job worker, once it is taking jobs."""

    def find():
        started = {entry["pid"] for entry in events(service.log, "worker_started")}
        return next((each for each in family(service.process) if each.pid in started and is_alive(each)), None)

    return eventually(find, 120)


def fitting_children(worker):
    """A worker's children are its fork server's."""
    with suppress(psutil.NoSuchProcess):
        return [child for server in psutil.Process(worker.pid).children() for child in server.children()]
    return []


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def wait_until_gone(processes):
    eventually(lambda: not any(map(is_alive, processes)))


def noise_csv(rows, columns=4, seed=0):
    random = np.random.default_rng(seed)
    lines = [",".join(["default", *(f"x{column}" for column in range(columns))])]
    for label, values in zip(random.choice(["No", "Yes"], rows), random.normal(size=(rows, columns)), strict=True):
        lines.append(",".join([label, *(f"{value:.4f}" for value in values)]))
    return "\n".join(lines).encode()


def slow_training(service, noise):
    """About a second's work on `noise_csv(3000)`, where every row is a support vector."""
    return service.training(noise, classifier={"type": "svm"})


def endless_training(service, noise):
    """Hours of work on the same data, of which the first steps are quick."""
    return slow_training(service, noise) | {"tune": {"grid": {"cost": [n**3 / 100 for n in range(1, 201)]}, "folds": 2}}


def submit(service, training):
    return ok(service.submit("/v1/models", training, wait=0), 202)


def look_at(service, job, wait=0):
    return ok(service.http.get(f"/v1/jobs/{job['id']}", params={"wait": wait}))


def running(service, job):
    eventually(lambda: look_at(service, job)["status"] == "running")
    return job


def ended(service, job):
    job = look_at(service, job, wait=180)
    assert job["finished_at"], job
    return job


def cancel(service, job):
    return ok(service.http.post(f"/v1/jobs/{job['id']}/cancel"))


def listed(service, path):
    page = ok(service.http.get(path, params={"limit": 10_000}))
    assert page["next"] is None
    return page["items"]


def files_in(service, folder):
    return {path.name for path in (service.store / folder).iterdir()}


def attempts(job, *logs):
    return sorted(start["attempt"] for log in logs for start in events(log, "job_started") if start["job"] == job["id"])


def assert_predicts(service, model):
    (prediction,) = service.predict(model, [STUDENT])
    assert prediction["probability"] == pytest.approx(STUDENT_RISK, abs=1e-7)


def damage(path):
    """Flips one bit, and leaves the size as it was."""
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def freeze(process):
    """Whether it was still there to be stopped."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        return True
    return False
