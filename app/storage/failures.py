"""Putting an unplanned exception into words that a caller may see."""

from sqlalchemy.exc import OperationalError

from app.errors import OddsmithError, UnavailableError
from app.logs import log

# Matched as text, since polars and SQLite pass on the system's words but not its error number.
_NO_ROOM = ("No space left on device", "Disk quota exceeded", "File too large", "disk is full")


def explain_failure(error: BaseException, **where: str) -> OddsmithError:
    if isinstance(error, OddsmithError):
        return error
    log.error("failure", exc_info=error, **where)
    if isinstance(error, MemoryError):
        return out_of_memory()
    if any(words in str(error) for words in _NO_ROOM):
        return UnavailableError(
            "disk_full", "The store's disk is full, so nothing was saved. Free some space, then try again."
        )
    if isinstance(error, OperationalError):
        return UnavailableError("database_unavailable", "The database cannot be used just now. Try again shortly.")
    return OddsmithError("internal_error", "The service failed on this request. Its log has the details.")


def out_of_memory() -> OddsmithError:
    return UnavailableError(
        "out_of_memory", "The work ran out of memory. Use fewer rows or columns, or a cheaper classifier."
    )
