"""Putting an unplanned exception into words that a caller may see."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from app.logs import log
from oddsmith.errors import OddsmithError, UnavailableError

# Matched as text, since polars and SQLite pass on the system's words but not its error number.
_NO_ROOM = ("No space left on device", "Disk quota exceeded", "File too large", "disk is full")
_NO_MEMORY = ("Cannot allocate memory", "can't start new thread")
# The database is down, full, busy or read-only, and may be back in a moment.
DATABASE_TROUBLE = (exc.OperationalError, exc.InternalError, exc.TimeoutError)
_READ_ONLY = ("25006", "SQLITE_READONLY")
_NO_PRIVILEGE = "42501"
# By the driver's words, since a failure to connect has no error number.
_DATABASE_CAUSES = {
    "timeout expired": "The database does not answer: it is frozen, overloaded or cut off. Try again shortly.",
    "Connection refused": "The database is not running, or not at its configured address. Try again shortly.",
    "password": "The database refused the service's password. Correct ODDSMITH_DATABASE_URL.",
    "does not exist": "The database or its user does not exist. Create it, or correct ODDSMITH_DATABASE_URL.",
    "too many": "The database has no connection to spare. Try again shortly, or raise its limit.",
    "database is locked": "The database is locked by another program. Try again shortly.",
}


def explain_failure(error: BaseException, **where: str) -> OddsmithError:
    if isinstance(error, OddsmithError):
        return error
    log.error("failure", exc_info=error, **where)
    cause = getattr(error, "orig", error)  # The driver's own error, without the statement.
    if isinstance(error, MemoryError) or any(words in str(cause) for words in _NO_MEMORY):
        return UnavailableError(
            "out_of_memory", "The work ran out of memory. Use fewer rows or columns, or a cheaper classifier."
        )
    if any(words in str(cause) for words in _NO_ROOM):
        return UnavailableError(
            "disk_full", "The store's disk is full, so nothing was saved. Free some space, then try again."
        )
    if is_damage(cause):
        return UnavailableError("damaged_database", "The store's database is damaged. Restore the store from a backup.")
    state = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", "")
    if state.startswith(_READ_ONLY):
        return UnavailableError(
            "database_read_only", "The database is read-only, so nothing was saved. Try again once it takes writes."
        )
    if state == _NO_PRIVILEGE:
        return UnavailableError(
            "database_unavailable", "The service's database user lacks a privilege. It must own the store's tables."
        )
    if isinstance(error, DATABASE_TROUBLE):
        known = (detail for words, detail in _DATABASE_CAUSES.items() if words in str(cause))
        return UnavailableError(
            "database_unavailable", next(known, "The database cannot be used just now. Try again shortly.")
        )
    return OddsmithError("internal_error", "The service failed on this request. Its log has the details.")


def is_damage(error: BaseException) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def driver_needed(server: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise UnavailableError(
            "driver_missing", f"The driver for {server} is not installed. Install Oddsmith with its `cluster` extra."
        ) from None
