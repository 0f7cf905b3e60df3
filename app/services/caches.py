"""What a process remembers, so that a warm prediction reads neither the database nor a file."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

Value = TypeVar("Value")

# A promotion or a revoked key must reach every process within a second.
FRESH_SECONDS = 0.5
_MOST_ANSWERS = 10_000


class RecentAnswers(Generic[Value]):
    """The database's answers of the last half second."""

    def __init__(self) -> None:
        self._answers: dict[str, tuple[float, Value]] = {}

    def get(self, question: str) -> Value | None:
        found = self._answers.get(question)
        return found[1] if found and found[0] > monotonic() else None

    def refresh(self, question: str, ask: Callable[[], Value]) -> Value:
        if len(self._answers) > _MOST_ANSWERS:
            self.forget()
        # Both are taken first, so that an answer overtaken by `forget` or by time is not kept as fresh.
        answers, fresh_until = self._answers, monotonic() + FRESH_SECONDS
        answer = ask()
        answers[question] = (fresh_until, answer)
        return answer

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
