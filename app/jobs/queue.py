"""huey carries job ids to workers. It may lose or repeat one: the jobs table is the truth."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import Any

from huey import Huey, RedisHuey, SqliteHuey
from huey.api import TaskWrapper
from huey.consumer import Consumer
from huey.registry import Message
from huey.serializer import Serializer
from huey.storage import RedisStorage

from app.logs import log
from app.settings import Settings
from app.storage.failures import driver_needed, is_damage
from oddsmith.errors import UnavailableError

_POLL_SECONDS = (0.01, 0.05)
_REDIS_RETRY_SECONDS = (0.5, 2)  # Redis is not polled: a read waits for an id.
_REDIS_TIMEOUT_SECONDS = 3


class _JsonSerializer(Serializer):  # type: ignore[misc]
    """In place of pickle, so that whoever can write to the queue cannot run code in a worker."""

    def _serialize(self, data: Any) -> bytes:
        return json.dumps(data).encode()

    def _deserialize(self, data: bytes) -> Any:
        message = Message(*json.loads(data))
        return message._replace(args=tuple(message.args))


class Queue:
    """Connects on first use, so that a queue in trouble cannot stop a job from being accepted."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._handle: Callable[[str], None]

    def check(self) -> None:
        """Raises what waiting would not mend: a missing driver, a wrong password, or a file that cannot be made."""
        with closing(_connect(self._settings).storage) as storage:
            if self._settings.queue_url:
                _check_redis(storage)

    def send(self, job_id: str) -> None:
        try:
            self._task(job_id)
        except Exception as error:
            # The job is safe in the table, and a worker sends it again.
            log.warning("queue_unavailable", job=job_id, exc_info=error)

    def send_missing(self, job_ids: list[str]) -> None:
        """Leaves out those that are still waiting, or a long backlog would multiply."""
        waiting = {task.args[0] for task in self._task.huey.pending()} if job_ids else set()
        for job_id in job_ids:
            if job_id not in waiting:
                self.send(job_id)

    def consumer(self, handle: Callable[[str], None], threads: int) -> Consumer:
        """Once started, it hands ids to `handle`."""
        self._handle = handle
        shortest, longest = _REDIS_RETRY_SECONDS if self._settings.queue_url else _POLL_SECONDS
        return Consumer(self._task.huey, workers=threads, periodic=False, initial_delay=shortest, max_delay=longest)

    @cached_property
    def _task(self) -> TaskWrapper:
        def run_job(job_id: str) -> None:
            self._handle(job_id)

        return _connect(self._settings).task()(run_job)


def _check_redis(storage: RedisStorage) -> None:
    import redis

    try:
        storage.queue_size()
    except redis.AuthenticationError:
        raise UnavailableError(
            "queue_refused", "Redis refused the password, or needs one. Correct ODDSMITH_QUEUE_URL."
        ) from None
    except redis.ResponseError as error:
        raise UnavailableError(
            "queue_refused", f"Redis refused the service ({error}). Correct ODDSMITH_QUEUE_URL."
        ) from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        log.warning("queue_unavailable", exc_info=error)  # Jobs wait in the table until it is back.


def _connect(settings: Settings) -> Huey:
    common = {"name": "oddsmith", "results": False, "serializer": _JsonSerializer()}
    if settings.queue_url:
        with driver_needed("Redis"):
            from redis import ConnectionPool

        pool = ConnectionPool.from_url(
            settings.queue_url, socket_timeout=_REDIS_TIMEOUT_SECONDS, socket_connect_timeout=_REDIS_TIMEOUT_SECONDS
        )
        return RedisHuey(connection_pool=pool, **common)
    file = settings.store.resolve() / "queue.db"
    try:
        return SqliteHuey(filename=str(file), timeout=30, **common)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    log.warning("queue_replaced")
    for part in file.parent.glob(f"{file.name}*"):
        part.unlink(missing_ok=True)
    return SqliteHuey(filename=str(file), timeout=30, **common)
