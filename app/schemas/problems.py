"""Errors as RFC 9457 problems. The only place that gives them HTTP statuses."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Self

from pydantic import BaseModel, Field

from app.schemas.common import NAME_PATTERN
from oddsmith import errors
from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, OddsmithError, quote

_STATUS_BY_KIND = {
    kind.__name__: status
    for kind, status in [
        (errors.UnreadableError, 400),
        (errors.UnauthenticatedError, 401),
        (errors.ForbiddenError, 403),
        (errors.NotFoundError, 404),
        (errors.ConflictError, 409),
        (errors.TooLargeError, 413),
        (errors.UnsupportedError, 415),
        (errors.InvalidError, 422),
        (errors.UnavailableError, 503),
    ]
}
_STATUS_BY_CODE = {"queue_full": 429, "overloaded": 429, "disk_full": 507}
_CAUSES_IN_DETAIL = 3


class Problem(BaseModel):
    """Why a request or a job failed."""

    status: int = Field(description="The HTTP status.", examples=[422])
    title: str = Field(description="The status in words.")
    detail: str = Field(description="The cause, and the way out.")
    code: str = Field(description="A stable name for this kind of error.", examples=["unknown_column"])
    errors: list[Fault] = Field(default=[], description="The fields or cells at fault, up to 100.")

    @classmethod
    def of(cls, error: OddsmithError) -> Self:
        return cls.of_stored(type(error).__name__, error.code, error.detail, error.faults)

    @classmethod
    def of_stored(cls, kind: str, code: str, detail: str, faults: list[Any]) -> Self:
        status = _STATUS_BY_CODE.get(code) or _STATUS_BY_KIND.get(kind, 500)
        return cls(status=status, title=HTTPStatus(status).phrase, detail=detail, code=code, errors=faults)


def invalid_fields(found: Sequence[Mapping[str, Any]]) -> InvalidError:
    """pydantic's complaints about a request, as one error."""
    faults = [
        Fault(column=".".join(map(str, complaint["loc"])) or None, message=_in_words(complaint))
        for complaint in found[:MAX_FAULTS]
    ]
    causes = " ".join(f"{fault.column or 'The body'}: {fault.message}" for fault in faults[:_CAUSES_IN_DETAIL])
    is_misspelt = any(complaint["type"] == "extra_forbidden" for complaint in found)
    return InvalidError("invalid_request", causes, faults, topic="unknown_field" if is_misspelt else None)


def _in_words(complaint: Mapping[str, Any]) -> str:
    match complaint["type"]:
        case "extra_forbidden":
            return "There is no such field. Check its spelling."
        case "missing":
            return "This is required."
        case "value_error":
            return str(complaint["ctx"]["error"]).rstrip(".") + "."
        case "string_pattern_mismatch" if complaint["ctx"]["pattern"] == NAME_PATTERN:
            return (
                "A name has up to 100 letters, digits, '.', '_' and '-', and starts with a letter or digit; "
                f"got {quote(complaint['input'])}."
            )
        case _:
            return f"{complaint['msg']}; got {quote(complaint['input'])}."
