"""Child processes, for work that is long, hungry, or must be stoppable: it can neither stall nor crash its parent."""

import multiprocessing
import os
import pickle
import resource
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, ParamSpec

import psutil

from app.jobs.memory import kills_for_memory
from app.logs import configure_logs
from app.storage.failures import explain_failure
from oddsmith.errors import OddsmithError

Arguments = ParamSpec("Arguments")

_processes = multiprocessing.get_context("forkserver")
_NICENESS = 10


class ChildDiedError(Exception):
    """The child ended without an answer."""

    def __init__(self, *, for_memory: bool) -> None:
        self.for_memory = for_memory


def preload(modules: list[str]) -> None:
    """Names the modules that the fork server imports once, so that each child starts in milliseconds."""
    # Otherwise an `app` folder in the working directory would shadow this package there.
    os.environ["PYTHONSAFEPATH"] = "1"
    _processes.set_forkserver_preload(modules)


def warm_up() -> None:
    """Starts the fork server, which takes seconds."""
    Child().kill()


class Child:
    """Runs one call at a time, and ends with its parent."""

    def __init__(self) -> None:
        self._pipe, far_end = _processes.Pipe()
        self._process = _processes.Process(target=_answer_calls, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()
        self._earlier_kills = kills_for_memory()

    def begin(self, function: Callable[Arguments, Any], *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        with suppress(ConnectionError):  # `result` reports the death.
            _send(self._pipe, (function, args, kwargs))

    def has_answered(self, timeout: float = 0) -> bool:
        return self._pipe.poll(timeout)

    def result(self) -> Any:
        try:
            answer = _receive(self._pipe)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ChildDiedError(for_memory=self._ran_out_of_memory()) from None
        if isinstance(answer, OddsmithError):
            raise answer
        return answer

    def resident_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return 0

    def _ran_out_of_memory(self) -> bool:
        """Of a child that died: whether Linux killed it for memory, or it aborted, as Rust does when refused any."""
        self._process.join()
        was_culled = self._process.exitcode == -signal.SIGKILL and kills_for_memory() > self._earlier_kills
        return was_culled or self._process.exitcode == -signal.SIGABRT

    def abandon(self) -> None:
        """Kills it without waiting. A thread may still be reading the pipe, which closes once nothing holds it."""
        self._process.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def when_parent_dies(act: Callable[[], object]) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            act()

    threading.Thread(target=watch, daemon=True).start()


def _answer_calls(pipe: Connection) -> None:
    # A terminal or an init system signals a whole group, but the parent decides when a child stops.
    os.setpgid(0, 0)
    when_parent_dies(lambda: os._exit(1))
    configure_logs("warning")
    # A core file would hold customers' rows, and takes long to write.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Predictions come first when cores or memory run short.
    os.nice(_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        while True:
            _send(pipe, _outcome(*_receive(pipe)))


def _send(pipe: Connection, message: object) -> None:
    """As a stream, because the pipe's own `send` and `recv` copy a large body several times over."""
    with open(pipe.fileno(), "wb", closefd=False) as stream:
        pickle.dump(message, stream)


def _receive(pipe: Connection) -> Any:
    """The two ends take turns, so reading ahead never takes part of another message."""
    with open(pipe.fileno(), "rb", closefd=False) as stream:
        return pickle.load(stream)


def _outcome(function: Callable[..., object], args: tuple[object, ...], kwargs: dict[str, object]) -> object:
    try:
        return function(*args, **kwargs)
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        return explain_failure(error)
