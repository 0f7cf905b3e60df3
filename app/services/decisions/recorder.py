"""Making decisions durable before they are answered.

Requests wait while one thread commits all that have arrived in one transaction, so they share the cost of a sync.
"""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from queue import SimpleQueue
from typing import NamedTuple

from app.storage import decisions as stored
from app.storage.decision_blocks import Block, Layout, merge
from app.storage.failures import explain_failure
from app.storage.store import Store
from app.storage.tables import now
from oddsmith.errors import UnavailableError
from oddsmith.scoring.inputs.features import Feature


class Decisions(NamedTuple):
    """One request's rows and answers, encoded for the log."""

    name: str
    version: int
    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    positive: int | None
    rows: int
    blocks: list[Block]

    def layout(self) -> Layout:
        levels = {feature.name: feature.levels for feature in self.features}
        return Layout(features=levels, classes=self.classes, positive=self.positive)


class _Waiter(NamedTuple):
    decisions: Decisions
    committed: asyncio.Future[None]


class _Group(NamedTuple):
    """The requests of one turn of the event loop. They share a timer, and wake the thread once."""

    waiters: list[_Waiter]
    loop: asyncio.AbstractEventLoop
    timer: asyncio.TimerHandle


class Recorder:
    """`backlog` counts the rows that await a commit. `on_backlog` is kept told of it, on the event loop."""

    def __init__(self, store: Store, most_rows: int, wait_seconds: float) -> None:
        self.backlog = 0
        self.on_backlog: Callable[[int], object] = lambda _rows: None
        self._store = store
        self._most_rows = most_rows
        self._wait_seconds = wait_seconds
        self._arrived: list[_Waiter] = []
        self._described: set[tuple[str, int]] = set()

    async def record(self, decisions: Decisions) -> None:
        """Returns once the decisions are committed. If it raises, they must not be answered."""
        if not decisions.rows:
            return
        if self.backlog and self.backlog + decisions.rows > self._most_rows:
            raise UnavailableError(
                "log_backlog_full",
                f"{self.backlog:,} decisions are waiting for the database, so these rows cannot be recorded and "
                "were not answered. Try again shortly.",
            )
        loop = asyncio.get_running_loop()
        if not self._arrived:
            loop.call_soon(self._hand_over, loop)
        committed = loop.create_future()
        self._arrived.append(_Waiter(decisions, committed))
        self.backlog += decisions.rows
        await committed

    def _hand_over(self, loop: asyncio.AbstractEventLoop) -> None:
        waiters, self._arrived = self._arrived, []
        self._groups.put(_Group(waiters, loop, loop.call_later(self._wait_seconds, self._give_up, waiters)))
        self.on_backlog(self.backlog)

    def _give_up(self, waiters: Sequence[_Waiter]) -> None:
        detail = (
            f"The database did not record these rows within {self._wait_seconds:g} seconds, so they were not answered."
        )
        _refuse(waiters, "log_too_slow", f"{detail} Try again shortly.")

    def _release(self, groups: Sequence[_Group], failure: str | None) -> None:
        for waiters, _, timer in groups:
            timer.cancel()
            if failure is not None:
                _refuse(
                    waiters, "not_recorded", f"These rows could not be recorded, so they were not answered. {failure}"
                )
            for decisions, committed in waiters:
                self.backlog -= decisions.rows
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
            groups, failure = [queue.get()], None
            try:
                self._commit(groups, queue)
            except Exception as error:
                failure = explain_failure(error).detail
                groups += _take_all(queue)
            with suppress(RuntimeError):  # The loop has closed, and nobody waits.
                groups[0].loop.call_soon_threadsafe(self._release, groups, failure)

    def _commit(self, groups: list[_Group], queue: SimpleQueue[_Group]) -> None:
        by_version: defaultdict[tuple[str, int], list[Decisions]] = defaultdict(list)
        with self._store.write() as session:
            # Only now, with the lock held: more may have come, and those who gave up must not be recorded.
            groups += _take_all(queue)
            for decisions, committed in chain.from_iterable(group.waiters for group in groups):
                if not committed.done():
                    by_version[decisions.name, decisions.version].append(decisions)
            for (name, version), requests in by_version.items():
                blocks = list(merge(block for request in requests for block in request.blocks))
                log = stored.append(session, name, version, blocks, now())
                if (name, version) not in self._described:
                    stored.describe_version(session, log, version, requests[0].layout())
        self._described.update(by_version)


def _refuse(waiters: Sequence[_Waiter], code: str, detail: str) -> None:
    for _, committed in waiters:
        if not committed.done():
            committed.set_exception(UnavailableError(code, detail))


def _take_all(queue: SimpleQueue[_Group]) -> list[_Group]:
    return [queue.get() for _ in range(queue.qsize())]
