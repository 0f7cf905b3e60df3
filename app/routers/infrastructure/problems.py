"""Turning every kind of failure into a reply."""

from collections.abc import Callable, Coroutine, Mapping
from http import HTTPStatus
from typing import Any
from urllib import parse

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from app.routers.infrastructure.bodies import cut_short
from app.schemas.problems import Problem
from oddsmith.errors import OddsmithError, quote
from oddsmith.validation import invalid_fields

PROBLEM_JSON = "application/problem+json"
_RETRY_SECONDS = {
    "queue_full": "10",
    "overloaded": "1",
    "log_backlog_full": "1",
    "log_too_slow": "1",
    "not_recorded": "1",
}
# What an HTTP caller is told after an error's own words, by the error's topic.
ROUTE_ADVICE = {
    "model": "GET /v1/models lists them.",
    "version": "GET /v1/models/{name}/versions lists them.",
    "dataset": "GET /v1/datasets lists them.",
    "invalid_grid": "GET /v1/classifiers lists each classifier's settings.",
    "too_many_rows": "POST /v1/scorings scores a dataset.",
    "explained_rows": "POST /v1/scorings scores a dataset.",
    "log": "PUT /v1/models/{name}/log does that.",
    "unknown_field": "/docs lists the fields.",
}


def error_reply(path: str, error: OddsmithError) -> Response:
    problem = Problem.of(error)
    if advice := ROUTE_ADVICE.get(error.topic):
        problem.detail += f" {advice}"
    headers = {"WWW-Authenticate": "Bearer"} if problem.status == HTTPStatus.UNAUTHORIZED else {}
    if seconds := _RETRY_SECONDS.get(error.code):
        headers["Retry-After"] = seconds
    return _problem_reply(path, problem, headers)


def _problem_reply(path: str, problem: Problem, headers: Mapping[str, str] | None) -> Response:
    if path.startswith("/v2"):
        return JSONResponse({"error": problem.detail}, problem.status, headers)
    return Response(problem.model_dump_json(exclude_none=True), problem.status, headers, PROBLEM_JSON)


async def _refusal(request: Request, error: OddsmithError) -> Response:
    return error_reply(request.scope["path"], error)


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    # The first step of a place only says where FastAPI looked: "body", "query" or "path".
    return await _refusal(request, invalid_fields([fault | {"loc": fault["loc"][1:]} for fault in error.errors()]))


async def _disconnected(request: Request, _error: ClientDisconnect) -> Response:
    return await _refusal(request, cut_short())


async def _leave_to_the_gate(_request: Request, error: Exception) -> Response:
    """In place of the framework's bare 500. The gate knows the request's id, and explains the failure."""
    raise error


async def no_such_route(request: Request, error: HTTPException) -> Response:
    status, path = HTTPStatus(error.status_code), request.scope["path"]
    detail = f"{request.method} {quote(path)}: {error.detail}. /docs lists the routes."
    problem = Problem(status=status, title=status.phrase, detail=detail, code=status.name.lower())
    headers = {"Allow": ", ".join(_methods_at(request, path))} if status == HTTPStatus.METHOD_NOT_ALLOWED else None
    return _problem_reply(path, problem, headers)


def without_trailing_slash(request: Request) -> Response | None:
    """A redirect, if that mends the path. It names no scheme or host, which a proxy may have changed."""
    path = request.scope["path"].rstrip("/")
    if path == request.scope["path"] or not _methods_at(request, path):
        return None
    query = request.scope["query_string"].decode("latin-1")
    return RedirectResponse(parse.quote(path, safe="/@") + (f"?{query}" if query else ""))


def _methods_at(request: Request, path: str) -> list[str]:
    routes = [route for route in request.app.routes if isinstance(route, Route) and route.path_regex.match(path)]
    methods = {method for route in routes for method in route.methods or ()}
    return sorted(methods | {"HEAD"} if "GET" in methods else methods)


HANDLERS: dict[Any, Callable[[Request, Any], Coroutine[Any, Any, Response]]] = {
    OddsmithError: _refusal,
    RequestValidationError: _invalid_request,
    ClientDisconnect: _disconnected,
    Exception: _leave_to_the_gate,
}
