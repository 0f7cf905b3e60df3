"""Servers on loopback, and the memory that they take."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.figures import BenchmarkError
from oddsmith.limits import MIB

HOST = "127.0.0.1"
ROOT = Path(__file__).parents[1]
_START_SECONDS = 120
_POLL_SECONDS = 0.01
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "BENTOML_DO_NOT_TRACK": "True", "OTEL_SDK_DISABLED": "true"}


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    http: httpx.Client

    def own_mib(self) -> float:
        """The resident size of the first process alone."""
        return float(self.process.memory_info().rss / MIB)

    def family_mib(self) -> float:
        """Of all its processes, counting a shared page once."""
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / MIB

    def extra_mib(self, work: Callable[[], object]) -> float:
        """How far the family's memory rises while `work` runs."""
        peak = idle = self.family_mib()
        with ThreadPoolExecutor(1) as thread:
            working = thread.submit(work)
            while not working.done():
                peak = max(peak, self.family_mib())
                time.sleep(_POLL_SECONDS)
            working.result()
        return peak - idle

    def wait_until_idle(self) -> None:
        """Background start-up would otherwise take a core from whatever is measured next."""
        deadline, used = time.monotonic() + _START_SECONDS, -1.0
        while (now := self._cpu_seconds()) - used > 0.03 and time.monotonic() < deadline:
            used = now
            time.sleep(0.3)

    def _cpu_seconds(self) -> float:
        total = 0.0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, less any Oddsmith settings, so that the defaults are what is measured."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ODDSMITH_")}
    return inherited | _NO_TELEMETRY | dict(extra or {})


@contextmanager
def serving(
    command: Sequence[str | Path], port: int, ready_path: str, variables: Mapping[str, str] | None = None
) -> Iterator[Server]:
    with (
        tempfile.TemporaryFile("w+") as log,
        httpx.Client(base_url=f"http://{HOST}:{port}", timeout=330, trust_env=False) as http,
        subprocess.Popen(command, cwd=ROOT, env=environment(variables), stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(http, ready_path):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise BenchmarkError(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(_POLL_SECONDS)
            yield Server(psutil.Process(process.pid), http)
        finally:
            process.terminate()


def _answers(http: httpx.Client, path: str) -> bool:
    try:
        return http.get(path).is_success
    except httpx.TransportError:
        return False
