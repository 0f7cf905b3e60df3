"""Turning every kind of failure into a reply."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.errors import OddsmithError, UnreadableError, quote
from app.schemas.problems import Problem, invalid_fields

PROBLEM_JSON = "application/problem+json"
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}}


def problem_response(path: str, problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = headers or _HEADERS_BY_STATUS.get(problem.status)
    if path.startswith("/v2"):
        return JSONResponse({"error": problem.detail}, problem.status, headers)
    return Response(problem.model_dump_json(exclude_none=True), problem.status, headers, PROBLEM_JSON)


async def _refusal(request: Request, error: OddsmithError) -> Response:
    return problem_response(request.scope["path"], Problem.of(error))


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    # The first step of a place only says where FastAPI looked: "body", "query" or "path".
    return await _refusal(request, invalid_fields([fault | {"loc": fault["loc"][1:]} for fault in error.errors()]))


async def _disconnected(request: Request, _error: ClientDisconnect) -> Response:
    return await _refusal(request, UnreadableError("incomplete_body", "The connection closed before the body ended."))


async def no_such_route(request: Request, error: HTTPException) -> Response:
    status, path = HTTPStatus(error.status_code), request.scope["path"]
    detail = f"{request.method} {quote(path)}: {error.detail}. /docs lists the routes."
    problem = Problem(status=status, title=status.phrase, detail=detail, code=status.name.lower())
    return problem_response(path, problem, error.headers)


HANDLERS = {
    OddsmithError: _refusal,
    RequestValidationError: _invalid_request,
    ClientDisconnect: _disconnected,
    HTTPException: no_such_route,
}
