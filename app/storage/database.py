"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.orm import Session

from app.storage.failures import driver_needed

SQLITE_FILE = "oddsmith.db"
_BUSY_SECONDS = 60
# A writer whose machine freezes or drops off the network would otherwise hold the lock, and stop every other.
SILENT_WRITER_SECONDS = 30
_POSTGRESQL_WRITE_LOCK = 0x0DD5
_MOST_QUEUED_WRITERS = 5
_JOURNAL_TRIES = 5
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
        self._folder = folder
        if url:
            self.engine, self._append_engine = _postgresql_engines(url, application_name)
        else:
            self.engine = self._append_engine = _sqlite_engine(folder / SQLITE_FILE)
        # Writers that queue behind a stuck one must not take the connections that readers need.
        self._writers = threading.BoundedSemaphore(_MOST_QUEUED_WRITERS) if url else nullcontext()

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
        with self._writers, self.engine.begin() as connection, _session(connection) as session:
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

    @contextmanager
    def append(self) -> Iterator[Connection]:
        """Connect in order to record decisions: on SQLite in a transaction, and on PostgreSQL without one."""
        with self._append_engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def empty_journal(self) -> None:
        """Rid SQLite's files of the old copies of erased rows. As writers must wait, it gives way to a long read."""
        if not self.is_sqlite:
            return
        with closing(sqlite3.connect(self._folder / SQLITE_FILE, timeout=_LONGEST_POLL_SECONDS)) as connection:
            connection.execute("PRAGMA fullfsync=ON")
            for _ in range(_JOURNAL_TRIES):
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # Most of the work, for which no writer waits.
                is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not is_busy:
                    return
                time.sleep(_LONGEST_POLL_SECONDS)

    def free_bytes(self) -> int:
        """Measure the room on the disk of the store's folder."""
        return shutil.disk_usage(self._folder).free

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


def _postgresql_engines(url: str, application_name: str) -> tuple[Engine, Engine]:
    """Make one for transactions and one for appends, which then never wait for a connection."""
    with driver_needed("PostgreSQL"):
        from app.storage.postgresql import postgresql_engine

        engine = partial(postgresql_engine, make_url(url), application_name)
        return engine(), engine(isolation_level="AUTOCOMMIT")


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
