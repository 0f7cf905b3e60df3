"""Real `oddsmith` processes on loopback, and a thin client for them."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]
DEFAULT_CSV = ROOT / "app" / "example" / "Default.csv"
ODDSMITH = str(Path(sys.executable).with_name("oddsmith"))
STUDENT = {"student": "Yes", "balance": 1500, "income": 40000}


def fresh_name():
    return "t" + uuid.uuid4().hex[:10]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The time is a bound on a hang, not a measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def ok(response, status=200):
    assert response.status_code == status, response.text[:600]
    return response.json() if response.content else None


def problem(response, status=422):
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    return body


def codes(resource):
    return {warning["code"] for warning in resource["warnings"]}


def environment(**settings):
    """This process's environment, with only the given ODDSMITH_* settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ODDSMITH_")}
    return inherited | {f"ODDSMITH_{name.upper()}": str(value) for name, value in settings.items()}


def launch(command, settings, log):
    """In a process group of its own, as a shell would start it."""
    with log.open("a") as output:
        return subprocess.Popen(
            [ODDSMITH, command], env=environment(**settings), stdout=output, stderr=output, process_group=0
        )


class Service:
    """One `oddsmith serve`. Keyword arguments are its settings."""

    def __init__(self, store, **settings):
        self.store = Path(store)
        self.settings = {"store": store, "port": free_port(), **settings}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.http = httpx.Client(base_url=self.url, timeout=330, trust_env=False)
        self.log = self.store.with_name(f"{self.store.name}-{self.settings['port']}.log")
        self.process = None

    def start(self):
        self.process = launch("serve", self.settings, self.log)
        eventually(self._is_up, 120)
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/health").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def command(self, *arguments, **settings):
        """Runs `oddsmith …` against this service and its store."""
        env = environment(**self.settings | {"url": self.url} | settings)
        return subprocess.run([ODDSMITH, *map(str, arguments)], env=env, capture_output=True, text=True, timeout=300)

    def send(self, content, **params):
        return self.http.post("/v1/datasets", params={"name": fresh_name(), **params}, content=content)

    def upload(self, content, **params):
        return ok(self.send(content, **params), 201)

    def submit(self, path, body, wait=120):
        return self.http.post(path, params={"wait": wait}, json=body)

    def run(self, path, body):
        job = ok(self.submit(path, body))
        assert job["status"] == "succeeded", job
        return job["result"]

    def training(self, dataset, target="default", **fields):
        basics = {"name": fresh_name(), "dataset": dataset["id"], "target": target}
        return {**basics, "classifier": {"type": "logistic"}, **fields}

    def train(self, dataset, target="default", **fields):
        return self.run("/v1/models", self.training(dataset, target, **fields))

    def ask(self, model, rows, **fields):
        return self.http.post(f"/v1/models/{model}/predict", json={"rows": rows, **fields})

    def predict(self, model, rows, **fields):
        return ok(self.ask(model, rows, **fields))["predictions"]


@contextmanager
def serving(store, **settings):
    service = Service(store, **settings)
    try:
        yield service.start()
    finally:
        service.stop()
        service.http.close()
