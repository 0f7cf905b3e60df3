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

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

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
    """Something was refused, or failed.

    Attributes:
        code: A stable name for the kind of error, such as `unknown_column`.
        detail: The cause, and the way out, in words that suit any caller.
        errors: The fields or cells at fault, each with a `message` and its `row`, `line` or `column`.
        status: The HTTP status, if a service answered.
        topic: What an edge looks up to add its own advice, such as a route: the code, unless that is too broad.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        faults: Sequence[Fault] = (),
        *,
        topic: str | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(code, detail, faults)
        self.code = code
        self.topic = topic or code
        self.detail = detail
        self.faults = list(faults[:MAX_FAULTS])
        self.status = status

    @property
    def errors(self) -> list[dict[str, Any]]:
        return [fault.model_dump(exclude_none=True) for fault in self.faults]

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


class OddsmithWarning(UserWarning):
    """The work was done, but there is something to know before trusting it. `code` names the kind."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def warn(notices: Iterable[Mapping[str, Any]], stacklevel: int) -> None:
    """`stacklevel` counts from the caller, as for `warnings.warn`."""
    for notice in notices:
        warnings.warn(OddsmithWarning(notice["code"], notice["message"]), stacklevel=stacklevel + 1)


def quote(value: object, most: int = 60) -> str:
    """A user's value as a message shows it: quoted, on one line, and not too long."""
    text = repr(value)
    return text if len(text) <= most else text[: most - 1] + "…"


def listing(values: Iterable[object], most: int = 10) -> str:
    """The first few of a user's values, quoted."""
    shown = [quote(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")
