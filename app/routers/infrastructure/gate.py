"""The one middleware: it names, screens, times and logs each request, and lets no exception past."""

import itertools
import re
import secrets
from contextlib import suppress
from functools import lru_cache
from time import perf_counter
from urllib.parse import urlsplit

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import ForbiddenError, UnauthenticatedError
from app.logs import log
from app.routers.infrastructure.meters import count_request
from app.routers.infrastructure.problems import problem_response
from app.schemas.problems import Problem
from app.services.access import keys
from app.services.context import Context
from app.settings import is_loopback
from app.storage.failures import explain_failure

_USABLE_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class Gate:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._context = context
        self._allowed_hosts = frozenset(context.settings.allowed_hosts.lower().replace(",", " ").split())
        self._logs_everything = context.settings.log_level == "debug"
        self._id_prefix = secrets.token_hex(6).encode()
        self._numbers = itertools.count(1)
        self._has_keys = False
        self._is_foreign = lru_cache(maxsize=256)(self._is_foreign_uncached)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = perf_counter(), 0
        headers = scope["header_values"] = dict(scope["headers"])
        scope["context"] = self._context
        request_id = headers.get(b"x-request-id")
        if not (request_id and _USABLE_REQUEST_ID.fullmatch(request_id)):
            request_id = b"%b-%d" % (self._id_prefix, next(self._numbers))

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            if b"origin" in headers or self._is_foreign(headers.get(b"host", b""), scope["server"][0]):
                await self._screen(scope, headers)
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            problem = Problem.of(explain_failure(error, request_id=request_id.decode()))
            if not status:
                await problem_response(scope["path"], problem)(scope, receive, send_with_id)
        finally:
            self._record(scope, request_id, status, perf_counter() - started)

    async def _screen(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        """Keeps other sites' pages from using a visitor's browser, and other machines from a service with no keys."""
        host = headers.get(b"host", b"")
        origin = headers.get(b"origin")
        is_own_page = origin is None or origin.partition(b"://")[2] == host or _name_in(origin) in self._allowed_hosts
        # A browser adds a cookie or a proxy's Basic password by itself, but never a bearer key.
        has_bearer_key = headers.get(b"authorization", b"").lower().startswith(b"bearer ")
        if not is_own_page and (not has_bearer_key or await self._has_no_keys()):
            raise ForbiddenError("foreign_origin", "Pages of other sites may not call this service.")
        if self._is_foreign(host, scope["server"][0]) and await self._has_no_keys():
            raise ForbiddenError(
                "foreign_host",
                "Without API keys this service answers only on loopback, as localhost. Make a key with "
                "`oddsmith keys create`, or see ODDSMITH_ALLOWED_HOSTS and --allow-unauthenticated.",
            )

    def _is_foreign_uncached(self, host: bytes, own_address: str) -> bool:
        name = _name_in(b"//" + host)
        is_known = is_loopback(name) or name in self._allowed_hosts
        if self._context.settings.allow_unauthenticated:
            return bool(self._allowed_hosts) and not is_known
        return not (is_known and is_loopback(own_address))

    async def _has_no_keys(self) -> bool:
        """Keys are for good, so a service that has them, as any with a public name does, asks only once."""
        if not self._has_keys:
            try:
                await anyio.to_thread.run_sync(keys.identify, self._context, "")
            except UnauthenticatedError:
                self._has_keys = True
        return not self._has_keys

    def _record(self, scope: Scope, request_id: bytes, status: int, seconds: float) -> None:
        # The route's pattern stands for the path, which is users' text and would make the metrics' labels unbounded.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        count_request(method, route, status, seconds)
        if self._logs_everything or "predicted" not in scope:
            log.info(
                "request",
                request_id=request_id.decode(),
                method=method,
                route=route,
                status=status,
                milliseconds=round(1000 * seconds, 1),
                caller=getattr(scope.get("caller"), "name", None),
            )


def _name_in(url: bytes) -> str:
    with suppress(ValueError):
        return urlsplit(url.decode("latin-1")).hostname or ""
    return ""
