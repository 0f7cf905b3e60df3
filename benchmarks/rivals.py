"""Starting the programs under peers/, each in its own pinned environment."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import polars as pl

from benchmarks.data import DEFAULT_CSV
from benchmarks.figures import BenchmarkError
from benchmarks.load import Call
from benchmarks.processes import HOST, ROOT, Server, environment, free_port, serving

_PEERS = ROOT / "benchmarks" / "peers"
_ENVIRONMENTS = ROOT / ".peers"
# As Oddsmith runs it.
_UVICORN_OPTIONS = ("--no-access-log", "--no-server-header", "--no-proxy-headers")
# On small arrays, threads only cost them time.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def programs(peer: str) -> Path:
    """The `bin` folder of a peer's environment, which is built when first needed or when its lock file changes."""
    home, lock = _ENVIRONMENTS / peer, _PEERS / f"{peer}.lock"
    installed = home / "installed.lock"
    if not installed.exists() or installed.read_bytes() != lock.read_bytes():
        print(f"Installing {peer} in {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-q", "--disable-pip-version-check", "-r", lock], check=True)
        shutil.copy(lock, installed)
    return home / "bin"


def empty_route() -> AbstractContextManager[Server]:
    """In Oddsmith's own environment, so on the same FastAPI and uvicorn."""
    return _uvicorn(Path(sys.executable).parent, "empty_route", {})


def fastapi_sklearn(folder: Path) -> AbstractContextManager[Server]:
    return _uvicorn(programs("scientific"), "fastapi_sklearn", {"MODEL": str(_saved_pipeline("scientific", folder))})


def bentoml(folder: Path) -> AbstractContextManager[Server]:
    port = free_port()
    command: list[str | Path] = [programs("bentoml") / "bentoml", "serve", "benchmarks.peers.bentoml_service:Default"]
    variables = {"MODEL": str(_saved_pipeline("bentoml", folder)), "BENTOML_HOME": str(folder / "bentoml")}
    return serving([*command, "--host", HOST, "--port", str(port)], port, "/readyz", variables | _ONE_THREAD)


def mlserver(folder: Path, connections: int) -> AbstractContextManager[Server]:
    """Serves the model twice: as `plain`, and as `batched`, which gathers one request from each connection."""
    port, home = free_port(), folder / "mlserver"
    model = {
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": str(_saved_pipeline("mlserver", folder))},
    }
    files = {
        "settings.json": {
            "host": HOST,
            "http_port": port,
            "grpc_port": free_port(),
            "debug": False,
            "parallel_workers": 0,
            "metrics_endpoint": None,
            "gzip_enabled": False,
            "metrics_dir": str(home / "metrics"),
            "environments_dir": str(home / "environments"),
        },
        "plain/model-settings.json": model,
        "batched/model-settings.json": model | {"max_batch_size": connections, "max_batch_time": 0.005},
    }
    for name, settings in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(json.dumps(settings))
    return serving([programs("mlserver") / "mlserver", "start", home], port, "/v2/models/batched/ready", _ONE_THREAD)


def mlserver_call(server: Server, model: str, accounts: pl.DataFrame) -> Call:
    inputs = [
        {"name": column.name, "shape": [len(column), 1], "data": column.to_list()}
        | (
            {"datatype": "FP64"}
            if column.dtype.is_numeric()
            else {"datatype": "BYTES", "parameters": {"content_type": "str"}}
        )
        for column in accounts
    ]
    body = {"parameters": {"content_type": "pd"}, "inputs": inputs, "outputs": [{"name": "predict_proba"}]}
    return Call(server, f"/v2/models/{model}/infer", orjson.dumps(body))


def mlserver_probabilities(call: Call) -> list[float]:
    both_classes: list[float] = call.send().json()["outputs"][0]["data"]
    return both_classes[1::2]


class Timed(NamedTuple):
    milliseconds: float
    answer: Any


class Libraries:
    """Calls the functions of a program under peers/, which are timed in their own process."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self._questions, self._answers = process.stdin, process.stdout

    def call(self, function: str, *arguments: object) -> Timed:
        self._questions.write(orjson.dumps([function, arguments], default=str) + b"\n")
        self._questions.flush()
        if not (line := self._answers.readline()):
            raise BenchmarkError(f"The peer's {function} failed.")
        return Timed(*orjson.loads(line))


@contextmanager
def libraries(peer: str, module: str) -> Iterator[Libraries]:
    command: list[str | Path] = [programs(peer) / "python", "-m", f"benchmarks.peers.{module}"]
    with subprocess.Popen(
        command, cwd=ROOT, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        yield Libraries(process)


def _uvicorn(bin_folder: Path, module: str, variables: dict[str, str]) -> AbstractContextManager[Server]:
    port = free_port()
    command: list[str | Path] = [bin_folder / "uvicorn", f"benchmarks.peers.{module}:app", *_UVICORN_OPTIONS]
    return serving([*command, "--host", HOST, "--port", str(port)], port, "/docs", variables | _ONE_THREAD)


def _saved_pipeline(peer: str, folder: Path) -> Path:
    path = folder / f"{peer}.joblib"
    if not path.exists():
        python = programs(peer) / "python"
        subprocess.run([python, "-m", "benchmarks.peers.pipeline", DEFAULT_CSV, path], cwd=ROOT, check=True)
    return path
