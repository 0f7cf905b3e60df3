"""What a process remembers, so that a warm prediction reads neither the database nor a file."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from time import monotonic
from typing import Generic, TypeVar

from cachetools import FIFOCache, LRUCache

from app.storage.failures import DATABASE_TROUBLE
from oddsmith.errors import OddsmithError

Value = TypeVar("Value")

# A promotion or a revoked key must reach every process within a second.
FRESH_SECONDS = 0.5
_RENEW_SECONDS = 0.4
# How long callers wait for the database before they get its last answer: at first, and once it has failed.
_PATIENCE_SECONDS = 1.0
_OUTAGE_PATIENCE_SECONDS = 0.1
_MOST_ANSWERS = 10_000


@dataclass(slots=True)
class _Answer(Generic[Value]):
    value: Value
    asked_at: float
    given_until: float
    renewal: Future[Value] | None = None
    awaited_until: float = 0.0


class RecentAnswers(Generic[Value]):
    """The database's answers of the last half second or, while it is down, of the last `outage_seconds`."""

    def __init__(self, outage_seconds: float = 0) -> None:
        self._outage_seconds = outage_seconds
        self._lock = threading.Lock()
        self._renewers = ThreadPoolExecutor()
        self._answers: FIFOCache[str, _Answer[Value]] = FIFOCache(_MOST_ANSWERS)

    def get(self, question: str) -> Value | None:
        """None calls for a `refresh`. One caller is told so early, which spares the rest from all asking at once."""
        try:
            answer = self._answers[question]  # Reading a FIFO cache changes nothing, so it needs no lock.
        except KeyError:
            return None
        if monotonic() < answer.given_until:
            return answer.value
        answer.given_until = answer.asked_at + FRESH_SECONDS
        return None

    def refresh(self, question: str, ask: Callable[[], Value]) -> Value:
        """Asks the database, and falls back on its last answer if it fails or is slow to give another."""
        with self._lock:
            last = self._answers.get(question)
        if last is None or monotonic() >= last.asked_at + self._outage_seconds:
            return self._ask(question, ask)
        try:
            return self._renewal(last, question, ask).result(last.awaited_until - monotonic())
        except (TimeoutError, *DATABASE_TROUBLE):
            last.given_until = min(monotonic() + _RENEW_SECONDS, last.asked_at + self._outage_seconds)
            return last.value

    def forget(self, start: str = "") -> None:
        """Drops the answers to questions that begin with `start`. The others are kept for an outage."""
        kept: FIFOCache[str, _Answer[Value]] = FIFOCache(_MOST_ANSWERS)
        with self._lock:
            for question, answer in self._answers.items():
                if not question.startswith(start):
                    kept[question] = replace(answer, renewal=None)
            self._answers = kept

    def _renewal(self, last: _Answer[Value], question: str, ask: Callable[[], Value]) -> Future[Value]:
        """One at a time for each question, in a thread of its own, so that a frozen database holds no caller."""
        with self._lock:
            if last.renewal is None or last.renewal.done():
                last.awaited_until = monotonic() + (_OUTAGE_PATIENCE_SECONDS if last.renewal else _PATIENCE_SECONDS)
                last.renewal = self._renewers.submit(self._ask, question, ask)
            return last.renewal

    def _ask(self, question: str, ask: Callable[[], Value]) -> Value:
        # Both are taken first, so that an answer overtaken by `forget` or by time is not kept as fresh.
        answers, asked_at = self._answers, monotonic()
        try:
            value = ask()
        except OddsmithError:
            with self._lock:  # What has been refused must not come back in an outage.
                answers.pop(question, None)
            raise
        with self._lock:
            answers[question] = _Answer(value, asked_at, asked_at + _RENEW_SECONDS)
        return value


class SizedCache(Generic[Value]):
    """Drops the least recently used values once their sizes pass a limit. One that passes it alone stays, alone."""

    def __init__(self, most_bytes: int) -> None:
        self._entries: LRUCache[str, tuple[Value, int]] = LRUCache(most_bytes, lambda entry: min(entry[1], most_bytes))
        self._lock = threading.Lock()

    def get(self, key: str) -> Value | None:
        with self._lock:
            try:
                return self._entries[key][0]
            except KeyError:
                return None

    def put(self, key: str, value: Value, size: int) -> None:
        with self._lock:
            self._entries[key] = (value, size)
