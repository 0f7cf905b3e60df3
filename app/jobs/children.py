"""Child processes, for work that is long, hungry, or must be stoppable: it can neither stall nor crash its parent."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import anyio

from app.errors import OddsmithError, UnavailableError
from app.logs import configure_logs
from app.storage.failures import explain_failure

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_processes = multiprocessing.get_context("forkserver")
_NICENESS = 10


class ChildDiedError(Exception):
    """The child ended without an answer: it was killed, perhaps for want of memory."""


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

    def begin(self, function: Callable[Arguments, Any], *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        with suppress(ConnectionError):  # `result` reports the death.
            self._pipe.send((function, args, kwargs))

    def has_answered(self, timeout: float = 0) -> bool:
        return self._pipe.poll(timeout)

    def result(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise ChildDiedError from None
        if isinstance(answer, OddsmithError):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


class ChildPool:
    """Lends children to requests. With `reuse`, a child keeps its caches; without, its memory is given back at once."""

    def __init__(self, size: int, *, reuse: bool) -> None:
        self._slots = anyio.CapacityLimiter(size)
        self._reuse = reuse
        self._idle: list[Child] = []
        self._lock = threading.Lock()

    async def run(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def call() -> Result:
            child = self._borrow()
            try:
                child.begin(function, *args, **kwargs)
                return cast(Result, child.result())
            except ChildDiedError:
                raise UnavailableError(
                    "process_died",
                    "The process doing this work died, perhaps for want of memory. Try again, or send less at once.",
                ) from None
            finally:
                self._take_back(child)

        return await anyio.to_thread.run_sync(call, limiter=self._slots, abandon_on_cancel=True)

    def _borrow(self) -> Child:
        with self._lock:
            while self._idle:
                child = self._idle.pop()
                if not child.has_answered():  # An idle child's pipe is readable only once it has died.
                    return child
                child.kill()
        return Child()

    def _take_back(self, child: Child) -> None:
        if self._reuse:
            self._idle.append(child)
        else:
            child.kill()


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
    # Predictions come first when cores or memory run short.
    os.nice(_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(function: Callable[..., object], args: tuple[object, ...], kwargs: dict[str, object]) -> object:
    try:
        return function(*args, **kwargs)
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        return explain_failure(error)
