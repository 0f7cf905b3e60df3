"""What a process remembers, so that a warm prediction reads neither the database nor a file."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

Value = TypeVar("Value")

# A promotion or a revoked key must reach every process within a second.
FRESH_SECONDS = 0.5
_RENEW_SECONDS = 0.4
_MOST_ANSWERS = 10_000


@dataclass(slots=True)
class _Answer(Generic[Value]):
    value: Value
    asked_at: float
    given_until: float


class RecentAnswers(Generic[Value]):
    """The database's answers of the last half second."""

    def __init__(self) -> None:
        self._answers: dict[str, _Answer[Value]] = {}

    def get(self, question: str) -> Value | None:
        """None calls for a `refresh`. One caller is told so early, which spares the rest from all asking at once."""
        if (answer := self._answers.get(question)) is None:
            return None
        if monotonic() < answer.given_until:
            return answer.value
        answer.given_until = answer.asked_at + FRESH_SECONDS
        return None

    def refresh(self, question: str, ask: Callable[[], Value]) -> Value:
        if len(self._answers) > _MOST_ANSWERS:
            self.forget()
        # Both are taken first, so that an answer overtaken by `forget` or by time is not kept as fresh.
        answers, asked_at = self._answers, monotonic()
        value = ask()
        answers[question] = _Answer(value, asked_at, asked_at + _RENEW_SECONDS)
        return value

    def forget(self) -> None:
        self._answers = {}


class SizedCache(Generic[Value]):
    """Drops the least recently used values once their sizes pass a limit. The newest always stays."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._entries: OrderedDict[str, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> Value | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: str, value: Value, size: int) -> None:
        with self._lock:
            self._entries[key] = (value, size)
            total = sum(held for _, held in self._entries.values())
            while total > self._most_bytes and len(self._entries) > 1:
                total -= self._entries.popitem(last=False)[1][1]
