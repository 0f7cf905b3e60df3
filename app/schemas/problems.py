"""Errors as RFC 9457 problems. The only place that gives them HTTP statuses."""

from http import HTTPStatus
from typing import Any, Self

from pydantic import BaseModel, Field

from oddsmith import errors
from oddsmith.errors import Fault, OddsmithError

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
