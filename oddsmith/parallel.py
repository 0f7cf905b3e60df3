"""Spreading array work over the cores. Threads suffice: NumPy and libsvm release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "parallel"


class Progress(Protocol):
    """Hears the share of the work that is done and, when a new stage begins, what it is."""

    def __call__(self, share: float, stage: str | None = None, /) -> None: ...


def no_progress(_share: float, _stage: str | None = None, /) -> None:
    """For callers that nobody is watching."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Returns the progress of a step that takes the whole from the share `start` to `end`."""
    return lambda share, stage=None: progress(start + share * (end - start), stage)


@cache
def cores() -> int:
    """Counts the cores that this process may use, within its affinity and its container's CPU quota."""
    try:
        from joblib import cpu_count  # type: ignore[import-untyped]
    except ImportError:  # Scoring needs only NumPy and pydantic.
        return os.cpu_count() or 1
    return int(cpu_count())


def spare_cores() -> int:
    """How many threads a library may start from here: one, inside work that is already spread over the cores."""
    return 1 if threading.current_thread().name.startswith(_THREAD_NAME) else cores()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in order. Only the outermost call starts threads, so a grid inside a fold does not multiply them."""
    work = list(items)
    if len(work) < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        yield from map(function, work)
        return
    with ThreadPoolExecutor(cores(), thread_name_prefix=_THREAD_NAME) as pool:
        yield from pool.map(function, work)
