"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.orm import Session

from app.storage.failures import driver_needed

SQLITE_FILE = "oddsmith.db"
_BUSY_SECONDS = 60
# A writer whose machine freezes or drops off the network would otherwise hold the lock, and stop every other.
SILENT_WRITER_SECONDS = 30
_POSTGRESQL_WRITE_LOCK = 0x0DD5


class Database:
    def __init__(self, folder: Path, url: str | None) -> None:
        self.engine = _create_engine(make_url(url) if url else URL.create("sqlite", database=str(folder / SQLITE_FILE)))
        self._is_sqlite = self.engine.dialect.name == "sqlite"

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A consistent snapshot, which never waits for a writer."""
        with self.engine.connect() as connection, _session(connection) as session:
            connection.exec_driver_sql(
                "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that excludes every other writer, on any machine. Keep it short.

        SQLite has one writer anyway. Giving PostgreSQL the same rule lets the code above check and then act
        without races.
        """
        with self.engine.begin() as connection, _session(connection) as session:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE"
                if self._is_sqlite
                else f"SET LOCAL idle_in_transaction_session_timeout = '{SILENT_WRITER_SECONDS}s'; "
                f"SELECT pg_advisory_xact_lock({_POSTGRESQL_WRITE_LOCK})"
            )
            yield session
            session.flush()


def _session(connection: Connection) -> Session:
    return Session(connection, expire_on_commit=False)


def _create_engine(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        with driver_needed("PostgreSQL"):
            from app.storage.postgresql import postgresql_engine

            return postgresql_engine(url)
    engine = create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON"
        )

    return engine
