"""One request, sent once to see its answer or over and over by wrk."""

import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.figures import BenchmarkError
from benchmarks.processes import Server

_SCRIPT = Path(__file__).with_name("load.lua")
_MOST_SECONDS = 120


@dataclass(frozen=True)
class Call:
    server: Server
    path: str
    body: bytes
    media_type: str = "application/json"

    def send(self) -> httpx.Response:
        headers = {"Content-Type": self.media_type}
        return self.server.http.post(self.path, content=self.body, headers=headers).raise_for_status()

    def per_second(self, connections: int, seconds: int) -> float:
        with self._wrk(connections, seconds, pause_milliseconds=0) as wrk:
            rate, _ = _outcome(wrk)
        self.send()  # Answered only after the requests that wrk abandoned, which would slow the next measurement.
        return rate

    def longest_milliseconds(self, meanwhile: Callable[[], object]) -> float:
        """The longest wait of a caller who asks every millisecond or so."""
        with self._wrk(1, _MOST_SECONDS, pause_milliseconds=1) as wrk:
            try:
                meanwhile()
            finally:
                wrk.send_signal(signal.SIGINT)
            _, longest = _outcome(wrk)
        return longest

    @contextmanager
    def _wrk(self, connections: int, seconds: int, pause_milliseconds: int) -> Iterator[subprocess.Popen[str]]:
        http = self.server.http
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"--script={_SCRIPT}"]
        command += ["-H", f"Content-Type: {self.media_type}"]
        for name in {"authorization", "host"}.intersection(http.headers):
            command += ["-H", f"{name.title()}: {http.headers[name]}"]
        with tempfile.NamedTemporaryFile() as body:
            body.write(self.body)
            body.flush()
            command += [str(http.base_url.join(self.path)), body.name, str(pause_milliseconds)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
                yield wrk


def _outcome(wrk: subprocess.Popen[str]) -> tuple[float, float]:
    """Requests a second, and the longest wait in milliseconds."""
    report = wrk.communicate()[0]
    requests, microseconds, longest, failed = map(int, report.splitlines()[-1].split())
    if failed or not requests:
        raise BenchmarkError(f"Requests failed under load:\n{report}")
    return 1e6 * requests / microseconds, longest / 1000
