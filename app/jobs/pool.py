"""Child processes for requests: small work never waits for large, and work that nobody awaits is stopped."""

import asyncio
from bisect import bisect
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar, cast

import anyio

from app.jobs.children import Child, ChildDiedError
from oddsmith.errors import OddsmithError, TooLargeError, UnavailableError, UnreadableError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_LANE_BYTES = [2048 * 16**step for step in range(5)]
# The edge puts here an event that is set when the current request's caller has gone.
caller_gone: ContextVar[asyncio.Event | None] = ContextVar("caller_gone", default=None)


class ChildPool:
    """With `reuse`, a child keeps its caches; without, its memory is given back at once.

    Calls wait in lanes by the size of their input: under 2 KiB, under 32 KiB, and so on by sixteens. Each lane runs
    `width` calls at a time."""

    def __init__(self, width: int, *, reuse: bool) -> None:
        idle: deque[Child] = deque(maxlen=width + 1 if reuse else 0)
        # The other lanes leave one idle child to the first, so that it finds a warm one during a burst.
        self._lanes = [Lane(width, idle, leaves=min(rank, 1)) for rank in range(len(_LANE_BYTES) + 1)]

    def for_size(self, size: int) -> "Lane":
        return self._lanes[bisect(_LANE_BYTES, size)]

    async def run(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await self.for_size(0).run(function, *args, **kwargs)


class Lane:
    def __init__(self, width: int, idle: deque[Child], leaves: int) -> None:
        self._slots = anyio.CapacityLimiter(width)
        self._threads = anyio.CapacityLimiter(width)  # Not the common ones, which every plain route needs.
        self._idle = idle
        self._leaves = leaves

    async def run(
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def ask(child: Child) -> Result:
            child.begin(function, *args, **kwargs)
            return cast(Result, child.result())

        with while_caller_waits():
            async with self._slots, self._borrowed() as child:
                return await anyio.to_thread.run_sync(ask, child, limiter=self._threads, abandon_on_cancel=True)

    @asynccontextmanager
    async def _borrowed(self) -> AsyncIterator[Child]:
        child = self._idle_child() or await anyio.to_thread.run_sync(Child, limiter=self._threads)
        is_fit = False
        try:
            yield child
            is_fit = True
        except OddsmithError as error:
            is_fit = not isinstance(error, TooLargeError | UnavailableError)  # These may have left it swollen.
            raise
        except ChildDiedError as death:
            if death.for_memory:
                raise UnavailableError("out_of_memory", "The work ran out of memory. Send less at once.") from None
            raise UnavailableError("process_died", "The process doing this work died. Try again.") from None
        finally:
            if is_fit and len(self._idle) != self._idle.maxlen:
                self._idle.append(child)
            else:
                child.abandon()

    def _idle_child(self) -> Child | None:
        while len(self._idle) > self._leaves:
            child = self._idle.pop()
            if not child.has_answered():  # An idle child's pipe is readable only once it has died.
                return child
        return None


@contextmanager
def while_caller_waits() -> Iterator[None]:
    """Cancels its block, with an error that nobody will read, if the request's connection closes."""
    gone = caller_gone.get()
    if gone is None:
        yield
        return
    with anyio.CancelScope() as block:
        watcher = asyncio.ensure_future(gone.wait())
        watcher.add_done_callback(lambda _: block.cancel())
        try:
            yield
        finally:
            watcher.cancel()
    if block.cancelled_caught:
        raise UnreadableError("caller_gone", "The connection closed before the answer was ready.")
