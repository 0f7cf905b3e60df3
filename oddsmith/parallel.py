"""Spreading array work over the cores. Threads suffice: NumPy and libsvm release the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float], None]

_THREAD_NAME = "parallel"


def no_progress(_share: float) -> None:
    """For callers that nobody is watching."""


@cache
def cores() -> int:
    """Counts the cores that this process may use, within its affinity and its container's CPU quota."""
    from joblib import cpu_count  # type: ignore[import-untyped]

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
