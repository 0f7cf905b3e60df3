"""The jobs that a worker has running, and the watch on the memory that they hold together."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from app.jobs.children import Child
from app.jobs.memory import tightest_memory
from oddsmith.limits import MIB

# What jobs must leave free, for the API and for what they can take between two looks.
_SPARE_SHARE = 0.03
_LEAST_SPARE_BYTES = 96 * MIB
# Jobs that together hold less than this share of another's memory are not why it ran out.
_RIVAL_SHARE = 0.1


@dataclass(eq=False)
class Run:
    """One go at a job. `rivals` is set if it was stopped for memory, to the runs that were taking some of that."""

    child: Child = field(default_factory=Child)
    started: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)
    rivals: "list[Run] | None" = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def outlasted_rivals(self, timeout: float) -> bool:
        return all(rival.ended.wait(timeout) for rival in self.rivals or ())


class Runs:
    """A fixed share for each job would fail a large one that has the machine to itself. So jobs take what they need,
    and the largest is stopped when memory is about to run out, or when together they pass `most_bytes`."""

    def __init__(self, most_bytes: int | None) -> None:
        self._most_bytes = most_bytes
        self._runs: set[Run] = set()

    @contextmanager
    def new(self) -> Iterator[Run]:
        run = Run()
        self._runs.add(run)
        try:
            yield run
        finally:
            run.child.kill()
            self._runs.remove(run)
            run.ended.set()

    def relieve_memory(self) -> None:
        held = {run: run.child.resident_bytes() for run in list(self._runs)}
        if held and self._is_too_much(sum(held.values())):
            largest = max(held, key=held.__getitem__)
            size = held.pop(largest)
            largest.rivals = list(held) if sum(held.values()) > _RIVAL_SHARE * size else []
            largest.child.abandon()
            largest.ended.wait(1)  # Its memory takes a moment to come back.

    def _is_too_much(self, held: int) -> bool:
        if self._most_bytes and held > self._most_bytes:
            return True
        memory = tightest_memory()
        spare = max(_SPARE_SHARE * memory.total, _LEAST_SPARE_BYTES)
        # Where other programs have filled the memory, stopping a small job would mend nothing.
        return memory.free < spare < held
