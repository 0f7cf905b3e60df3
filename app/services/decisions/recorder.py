"""Making decisions durable before they are answered.

Requests wait while one thread commits together all that have arrived for a version, so they share the cost of a sync.
"""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from queue import SimpleQueue
from time import monotonic
from typing import NamedTuple

from app.storage.decision_appends import Addition, append, describe_version
from app.storage.decision_blocks import Block, Layout, merge
from app.storage.failures import explain_failure
from app.storage.store import Store
from app.storage.tables import now
from oddsmith.errors import NotFoundError, OddsmithError, UnavailableError

FAILURE_CODES = ("log_backlog_full", "log_too_slow", "not_recorded")
# How long a failed commit speaks against recording, unless one succeeds. A balancer then sends no more to try.
_DOUBT_SECONDS = 10


class LogColumns(NamedTuple):
    """What a log reads of a request besides the model's inputs."""

    id_column: str
    keep: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.id_column, *self.keep


class Entries(NamedTuple):
    """One request's rows and answers, encoded for the log."""

    name: str
    version: int
    layout: Layout
    blocks: list[Block]
    rows: int
    made_up_ids: int = 0


# No model has this name, so appending it does all that recording does, but changes nothing.
_PROBE = Entries("", 0, Layout(inputs={}, classes=(), positive=None), [Block(0, b"", b"", b"", b"", b"")], 0)


class _Waiter(NamedTuple):
    entries: Entries
    caller: str
    committed: asyncio.Future[None]


class _Group(NamedTuple):
    """The requests of one turn of the event loop. They share a timer, and wake the thread once."""

    waiters: list[_Waiter]
    loop: asyncio.AbstractEventLoop
    timer: asyncio.TimerHandle


_Result = tuple[list[_Waiter], OddsmithError | None]


class Recorder:
    """`backlog` counts the rows that await a commit. Both hooks are called on the event loop: `on_backlog` with that
    count, and `on_failure` with the code of each request that could not be recorded."""

    def __init__(self, store: Store, most_rows: int, wait_seconds: float) -> None:
        self.backlog = 0
        self.on_backlog: Callable[[int], object] = lambda _rows: None
        self.on_failure: Callable[[str], object] = lambda _code: None
        self._store = store
        self._most_rows = most_rows
        self._wait_seconds = wait_seconds
        self._arrived: list[_Waiter] = []
        self._described: set[tuple[str, int]] = set()
        self._last_failure: tuple[float, str] | None = None

    async def record(self, entries: Entries, caller: str) -> None:
        """Wait until the entries are committed. If this raises, their rows must not be answered."""
        if not entries.rows:
            return
        if self.backlog and self.backlog + entries.rows > self._most_rows:
            self.on_failure("log_backlog_full")
            raise UnavailableError(
                "log_backlog_full",
                f"{self.backlog:,} decisions are waiting for the database, so these rows cannot be recorded and "
                "were not answered. Try again shortly.",
            )
        await self._enqueue(entries, caller)

    async def check(self) -> None:
        """Raise if the last commit has just failed, or if the database would not take one now."""
        if self._last_failure and monotonic() < self._last_failure[0] + _DOUBT_SECONDS:
            raise UnavailableError("not_recorded", self._last_failure[1])
        with suppress(NotFoundError):
            await self._enqueue(_PROBE, "")

    def _enqueue(self, entries: Entries, caller: str) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        if not self._arrived:
            loop.call_soon(self._hand_over, loop)
        committed = loop.create_future()
        self._arrived.append(_Waiter(entries, caller, committed))
        self.backlog += entries.rows
        return committed

    def _hand_over(self, loop: asyncio.AbstractEventLoop) -> None:
        waiters, self._arrived = self._arrived, []
        self._groups.put(_Group(waiters, loop, loop.call_later(self._wait_seconds, self._give_up, waiters)))
        self.on_backlog(self.backlog)

    def _give_up(self, waiters: Sequence[_Waiter]) -> None:
        detail = (
            f"The database did not record these rows within {self._wait_seconds:g} seconds, so they were not answered."
        )
        self._refuse(waiters, UnavailableError("log_too_slow", f"{detail} Try again shortly."))

    def _refuse(self, waiters: Sequence[_Waiter], error: OddsmithError) -> None:
        for entries, _, committed in waiters:
            if not committed.done():
                committed.set_exception(type(error)(error.code, error.detail))
                if entries.rows and error.code in FAILURE_CODES:
                    self.on_failure(error.code)

    def _release(self, groups: Sequence[_Group], results: Sequence[_Result]) -> None:
        for group in groups:
            group.timer.cancel()
        for waiters, error in results:
            if error:
                self._refuse(waiters, error)
            for entries, _, committed in waiters:
                self.backlog -= entries.rows
                if not committed.done():
                    committed.set_result(None)
        self.on_backlog(self.backlog)

    @cached_property
    def _groups(self) -> SimpleQueue[_Group]:
        """The first use starts the thread. It needs no stopping, since what it has not committed is unanswered."""
        queue: SimpleQueue[_Group] = SimpleQueue()
        threading.Thread(target=self._keep_committing, args=(queue,), name="recorder", daemon=True).start()
        return queue

    def _keep_committing(self, queue: SimpleQueue[_Group]) -> None:
        while True:
            groups = [queue.get()]
            groups += [queue.get() for _ in range(queue.qsize())]
            by_version: defaultdict[tuple[str, int], list[_Waiter]] = defaultdict(list)
            for group in groups:
                for waiter in group.waiters:
                    by_version[waiter.entries.name, waiter.entries.version].append(waiter)
            results = [(waiters, self._try_to_commit(waiters)) for waiters in by_version.values()]
            with suppress(RuntimeError):  # The loop has closed, and nobody waits.
                groups[0].loop.call_soon_threadsafe(self._release, groups, results)

    def _try_to_commit(self, waiters: Sequence[_Waiter]) -> OddsmithError | None:
        try:
            if not self._commit(waiters):
                return NotFoundError("not_found", f"{waiters[0].entries.name} has just been deleted.")
        except Exception as error:
            detail = f"These rows could not be recorded, so they were not answered. {explain_failure(error).detail}"
            if waiters[0].entries is not _PROBE:
                self._last_failure = (monotonic(), detail)
            return UnavailableError("not_recorded", detail)
        self._last_failure = None
        return None

    def _commit(self, waiters: Sequence[_Waiter]) -> bool:
        """Record one version's requests, or tell that its model is gone."""
        name, version, layout, *_ = waiters[0].entries
        with self._store.append() as connection:
            # Only now, after any wait for a lock: those who gave up must not be recorded.
            by_caller: defaultdict[str, list[Block]] = defaultdict(list)
            made_up_ids = 0
            for entries, caller, committed in waiters:
                if not committed.done():
                    by_caller[caller] += entries.blocks
                    made_up_ids += entries.made_up_ids
            if not by_caller:
                return True
            if (name, version) not in self._described:
                describe_version(connection, name, version, layout)
            blocks = [(caller, block) for caller, own in by_caller.items() for block in merge(own)]
            is_logged = append(connection, Addition(name, version, blocks, made_up_ids), now())
        if is_logged:
            self._described.add((name, version))
        return is_logged
