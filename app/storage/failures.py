"""Putting an unplanned exception into words that a caller may see."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from app.errors import OddsmithError, UnavailableError
from app.logs import log

# Matched as text, since polars and SQLite pass on the system's words but not its error number.
_NO_ROOM = ("No space left on device", "Disk quota exceeded", "File too large", "disk is full")
_NO_MEMORY = ("Cannot allocate memory", "can't start new thread")
# The database is down, full or busy, and may be back in a moment.
DATABASE_TROUBLE = (exc.OperationalError, exc.TimeoutError)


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
    if isinstance(error, DATABASE_TROUBLE):
        return UnavailableError("database_unavailable", "The database cannot be used just now. Try again shortly.")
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
