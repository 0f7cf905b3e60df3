"""The package's one error, and its one warning."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any


class OddsmithError(Exception):
    """Something was refused, or failed.

    Attributes:
        code: A stable name for the kind of error, such as `unknown_column`.
        detail: The cause, and the way out.
        errors: The fields or cells at fault, each with a `message` and its `row`, `line` or `column`.
        status: The HTTP status, if a service answered.
    """

    def __init__(
        self, code: str, detail: str, errors: Iterable[Mapping[str, Any]] = (), status: int | None = None
    ) -> None:
        self.code = code
        self.detail = detail
        self.errors = [{name: value for name, value in fault.items() if value is not None} for fault in errors]
        self.status = status
        super().__init__(code, detail, self.errors, status)

    def __str__(self) -> str:
        return self.detail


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
