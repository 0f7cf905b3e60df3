"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.orm import Session

from app.storage.failures import driver_needed

SQLITE_FILE = "oddsmith.db"
_BUSY_SECONDS = 60
# A writer whose machine freezes or drops off the network would otherwise hold the lock, and stop every other.
SILENT_WRITER_SECONDS = 30
_POSTGRESQL_WRITE_LOCK = 0x0DD5
_LONGEST_POLL_SECONDS = 0.11  # Of a writer that waits for SQLite's lock.
# Time for a command that is passing through, or for a service that was just stopped, to let go of the database.
LEAVING_SECONDS = 3.0
# The view is read afresh only in a new transaction.
_OTHER_PROGRAMS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user "
    "AND backend_type = 'client backend' AND application_name != current_setting('application_name')"
)


class Database:
    def __init__(self, folder: Path, url: str | None, application_name: str = "oddsmith") -> None:
        self.is_sqlite = not url
        self.engine = _postgresql_engine(url, application_name) if url else _sqlite_engine(folder / SQLITE_FILE)
        self._folder = folder

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Open a consistent snapshot, which never waits for a writer."""
        with self.engine.connect() as connection, _session(connection) as session:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction that excludes every other writer, on any machine. Keep it short.

        SQLite has one writer anyway. Giving PostgreSQL the same rule lets the code above check and then act
        without races. At any level but READ COMMITTED, it would see the store as it was before it got the lock.
        """
        with self.engine.begin() as connection, _session(connection) as session:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE"
                if self.is_sqlite
                else "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
                f"SET LOCAL idle_in_transaction_session_timeout = '{SILENT_WRITER_SECONDS}s'; "
                f"SELECT pg_advisory_xact_lock({_POSTGRESQL_WRITE_LOCK})"
            )
            yield session
            session.flush()

    @contextmanager
    def step(self) -> Iterator[Session]:
        """Like `write`, for one of the many short transactions of bulk work, which must let other writers in.

        PostgreSQL's writers queue. SQLite's poll, at intervals no longer than they have waited so far. So there all
        bulk work takes turns, and each step is followed by a pause as long as itself.
        """
        if not self.is_sqlite:
            with self.write() as session:
                yield session
            return
        with (self._folder / ".bulk-lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            with self.write() as session:
                began = time.monotonic()
                yield session
            time.sleep(min(time.monotonic() - began, _LONGEST_POLL_SECONDS))

    def is_in_use(self) -> bool:
        """Tell whether another program, such as an older release's service, stays connected."""
        deadline = time.monotonic() + LEAVING_SECONDS
        while (found := self._has_other_connections()) and time.monotonic() < deadline:
            time.sleep(LEAVING_SECONDS / 10)
        return found

    def _has_other_connections(self) -> bool:
        if not self.is_sqlite:
            with self.read() as session:
                return bool(session.scalar(_OTHER_PROGRAMS))
        self.engine.dispose()
        # With a write-ahead log, each connection holds a shared lock on the file for as long as it is open.
        with closing(sqlite3.connect(self._folder / SQLITE_FILE, timeout=0)) as connection:
            try:
                connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return True
        return False


def _session(connection: Connection) -> Session:
    return Session(connection, expire_on_commit=False)


def _postgresql_engine(url: str, application_name: str) -> Engine:
    with driver_needed("PostgreSQL"):
        from app.storage.postgresql import postgresql_engine

        return postgresql_engine(make_url(url), application_name)


def _sqlite_engine(file: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        hide_parameters=True,
        max_overflow=-1,
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        # Without `fullfsync`, macOS leaves a commit in the drive's cache. Other systems ignore it.
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; "
            "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON"
        )

    return engine
