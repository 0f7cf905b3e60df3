"""huey carries job ids to workers. It may lose or repeat one: the jobs table is the truth."""

import json
from collections.abc import Callable
from typing import Any

from huey import Huey, RedisHuey, SqliteHuey
from huey.consumer import Consumer
from huey.registry import Message
from huey.serializer import Serializer

from app.logs import log
from app.settings import Settings

_LONGEST_POLL_SECONDS = 0.05
_REDIS_TIMEOUT_SECONDS = 3


class _JsonSerializer(Serializer):  # type: ignore[misc]
    """In place of pickle, so that whoever can write to the queue cannot run code in a worker."""

    def _serialize(self, data: Any) -> bytes:
        return json.dumps(data).encode()

    def _deserialize(self, data: bytes) -> Any:
        message = Message(*json.loads(data))
        return message._replace(args=tuple(message.args))


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._huey = _connect(settings)
        self._handle: Callable[[str], None]

        def run_job(job_id: str) -> None:
            self._handle(job_id)

        self._enqueue = self._huey.task()(run_job)

    def send(self, job_id: str) -> None:
        try:
            self._enqueue(job_id)
        except Exception as error:
            # The job is safe in the table, and a worker's sweep sends it again.
            log.warning("queue_unavailable", job=job_id, exc_info=error)

    def consume(self, handle: Callable[[str], None], threads: int) -> Callable[[], None]:
        """Starts handing ids to `handle`. Returns the function that stops doing so, and waits for those in hand."""
        self._handle = handle
        consumer = Consumer(
            self._huey, workers=threads, periodic=False, initial_delay=0.01, max_delay=_LONGEST_POLL_SECONDS
        )
        consumer.start()
        return lambda: consumer.stop(graceful=True)


def _connect(settings: Settings) -> Huey:
    common = {"name": "oddsmith", "results": False, "serializer": _JsonSerializer()}
    if settings.queue_url:
        return RedisHuey(url=settings.queue_url, socket_timeout=_REDIS_TIMEOUT_SECONDS, **common)
    return SqliteHuey(filename=str(settings.store.resolve() / "queue.db"), timeout=30, **common)
