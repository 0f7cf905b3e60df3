"""Everything that can be said to a caller about a request: errors and warnings.

OddsmithError
├── UnreadableError        the body cannot be decoded
├── UnsupportedError       it is of a kind that is not read
├── TooLargeError          it is past a stated limit
├── InvalidError           it is readable but wrong
├── NotFoundError
├── ConflictError          the resource is in use, or in the wrong state
├── UnauthenticatedError   no key, or not a valid one
├── ForbiddenError         the caller may not do this
└── UnavailableError       the service's own trouble: a full disk or queue, a damaged file
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from pydantic import BaseModel, Field

MAX_FAULTS = 100


class Fault(BaseModel):
    """One faulty field or cell."""

    row: int | None = Field(default=None, description="The row of a JSON or Arrow request, counted from 0.")
    line: int | None = Field(default=None, description="The line of a file, as an editor shows it.")
    column: str | None = Field(default=None, description="The column, or the request field, at fault.")
    message: str = Field(description="What was found, and what is allowed.")


class Notice(BaseModel, frozen=True):
    """A warning: the work was done, but there is something to know before trusting it."""

    code: str = Field(description="A stable name for this kind of warning.", examples=["rows_dropped"])
    message: str = Field(description="What happened, and what to do about it.")


class OddsmithError(Exception):
    """`detail` gives the cause and the remedy in words that suit any caller. Each edge may add its own way there, such
    as a route, chosen by `topic`: the code, unless that is too broad, as `not_found` is."""

    def __init__(self, code: str, detail: str, faults: Sequence[Fault] = (), *, topic: str | None = None) -> None:
        super().__init__(code, detail, faults)
        self.code = code
        self.topic = topic or code
        self.detail = detail
        self.faults = list(faults[:MAX_FAULTS])

    def __str__(self) -> str:
        return self.detail


class UnreadableError(OddsmithError): ...


class UnsupportedError(OddsmithError): ...


class TooLargeError(OddsmithError): ...


class InvalidError(OddsmithError): ...


class NotFoundError(OddsmithError): ...


class ConflictError(OddsmithError): ...


class UnauthenticatedError(OddsmithError): ...


class ForbiddenError(OddsmithError): ...


class UnavailableError(OddsmithError): ...


def quote(value: object, most: int = 60) -> str:
    """A user's value as a message shows it: quoted, on one line, and not too long."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 1] + "…"


def listing(values: Iterable[object], most: int = 10) -> str:
    """The first few of a user's values, quoted."""
    shown = [quote(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")
