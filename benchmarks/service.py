"""Oddsmith itself, started as a user would start it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from benchmarks.figures import BenchmarkError
from benchmarks.load import Call
from benchmarks.processes import Server, environment, free_port, serving

_COMMAND = Path(sys.executable).with_name("oddsmith")


@dataclass(frozen=True)
class Service:
    server: Server

    def upload(self, name: str, path: Path) -> Any:
        with path.open("rb") as file:
            pieces = iter(lambda: file.read(2**20), b"")
            headers = {"Content-Length": str(path.stat().st_size)}
            reply = self.server.http.post("/v1/datasets", params={"name": name}, content=pieces, headers=headers)
        return reply.raise_for_status().json()

    def run(self, path: str, **order: object) -> Any:
        """The result of a job."""
        job = self.server.http.post(path, params={"wait": 300}, json=order).json()
        if job["status"] != "succeeded":
            raise BenchmarkError(f"POST {path} did not succeed: {job}")
        return job["result"]

    def train(self, name: str, dataset: str, **classifier: object) -> Any:
        return self.run("/v1/models", name=name, dataset=dataset, target="default", classifier=classifier)

    def prediction(self, model: str, rows: list[dict[str, Any]]) -> Call:
        return Call(self.server, f"/v1/models/{model}/predict", orjson.dumps({"rows": rows}))


@contextmanager
def oddsmith(store: Path, key: str | None = None) -> Iterator[Service]:
    port = free_port()
    with serving([_COMMAND, "serve", "--store", store, "--port", str(port)], port, "/health") as server:
        if key:
            # As a proxy would pass it on. A public name is screened differently from a loopback one.
            server.http.headers.update({"Authorization": f"Bearer {key}", "Host": "oddsmith.example"})
        yield Service(server)


def new_key(store: Path) -> str:
    command: list[str | Path] = [_COMMAND, "keys", "create", "bench", "--role", "analyst", "--store", store]
    return subprocess.check_output(command, env=environment(), text=True).strip()


def probabilities(call: Call) -> list[float]:
    return [prediction["probability"] for prediction in call.send().json()["predictions"]]
