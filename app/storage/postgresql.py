"""Connections to PostgreSQL that give up on a server which has stopped answering.

A frozen server's kernel still acknowledges packets and its own time limits stop with it, so only the client can
tell. A plain limit on each statement would cut short a migration or a wait for the write lock. Instead, a
connection that has heard nothing for a while asks over a new one whether the server is there.
"""

from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout, ReadOnlySqlTransaction
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

Result = TypeVar("Result")

QUIET_SECONDS = 2.0
_CONNECT_SECONDS = 3
_LONGEST_STATEMENT_SECONDS = 600
_RETRY_SECONDS = 0.25
# The keepalives find a connection that the network has dropped while the server lives on.
_DEFAULTS = {"connect_timeout": _CONNECT_SECONDS, "keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 5}


def postgresql_engine(url: URL, application_name: str, **options: Any) -> Engine:
    url = url.set(drivername="postgresql+psycopg")
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, **options)
    # Behind a pooler, a statement that was prepared in one transaction may be unknown in the next.
    own = {"application_name": application_name, "prepare_threshold": None}
    server = _Server(_DEFAULTS | own | dict(engine.dialect.create_connect_args(url)[1]))
    event.listen(engine, "do_connect", lambda *_: server.connect())
    event.listen(engine, "handle_error", _reconnect_if_read_only)
    return engine


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    """After a failover or a change of setting, only a new connection can write again."""
    if isinstance(context.original_exception, ReadOnlySqlTransaction):
        context.is_disconnect = True


class _Connection(psycopg.Connection[Any]):
    server_answers: Callable[[], bool]

    def wait(self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: PQGen[Result]) -> PQGen[Result]:
        """Relays psycopg's exchange with the server, which is resumed ten times a second even if nothing arrives."""
        heard_at = checked_at = monotonic()
        is_lost = False
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    heard_at = checked_at = monotonic()
                    is_lost = False
                elif is_lost:
                    self.pgconn.finish()
                    raise ConnectionTimeout("connection timeout expired")
                elif monotonic() - checked_at > QUIET_SECONDS:
                    is_lost = monotonic() - heard_at > _LONGEST_STATEMENT_SECONDS or not self.server_answers()
                    checked_at = monotonic()
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result


class _Server:
    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters = parameters
        self._silent_until = 0.0

    def connect(self) -> _Connection:
        """While the server is silent one thread tries it, and the others fail at once instead of piling up."""
        if self._silent_until:
            if monotonic() < self._silent_until:
                raise ConnectionTimeout("connection timeout expired")
            self._silent_until = monotonic() + _CONNECT_SECONDS
        try:
            connection = _Connection.connect(**self._parameters)
        except psycopg.OperationalError as error:
            self._silent_until = monotonic() + _RETRY_SECONDS if isinstance(error, ConnectionTimeout) else 0.0
            raise
        self._silent_until = 0.0
        connection.server_answers = self._answers
        return connection

    def _answers(self) -> bool:
        """Whether the server responds to a new connection, if only with a refusal.

        The query is for a pooler, which accepts connections whatever lies behind it."""
        try:
            with self.connect() as probe:
                probe.server_answers = lambda: False
                probe.execute("SELECT 1")
        except psycopg.OperationalError as error:
            return not isinstance(error, ConnectionTimeout)
        return True
