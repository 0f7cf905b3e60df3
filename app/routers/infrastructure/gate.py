"""What every request passes: it names, screens, times and logs each request, and lets no exception past."""

import itertools
import re
import secrets
from collections.abc import Sequence
from time import perf_counter

from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.logs import log
from app.routers.infrastructure.bodies import Room
from app.routers.infrastructure.meters import Tally
from app.routers.infrastructure.problems import error_reply
from app.routers.infrastructure.route import Route
from app.routers.infrastructure.screen import Screen
from app.services.context import Context
from app.storage.failures import explain_failure

_USABLE_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class Gate:
    def __init__(self, app: ASGIApp, context: Context, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._direct = [route for route in routes if isinstance(route, Route) and route.policy.direct]
        self._context = context
        self._screen = Screen(context)
        self._tally = Tally()
        self._room = Room(context.settings)
        self._logs_everything = context.settings.log_level == "debug"
        self._id_prefix = secrets.token_hex(6).encode()
        self._numbers = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, method = perf_counter(), 0, scope["method"]
        if method == "HEAD":
            scope = {**scope, "method": "GET"}  # A copy: the server looks at its own to leave the reply's body out.
        headers = scope["header_values"] = dict(scope["headers"])
        scope["context"], scope["room"] = self._context, self._room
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
            if b"origin" in headers or self._screen.is_foreign(headers.get(b"host", b""), scope["server"][0]):
                await self._screen.check(scope, headers)
            await self._app_for(scope)(scope, receive, send_with_id)
        except Exception as error:
            failure = explain_failure(error, request_id=request_id.decode())
            if not status:
                await error_reply(scope["path"], failure)(scope, receive, send_with_id)
        finally:
            self._record(scope, method, request_id, status, perf_counter() - started)

    def _app_for(self, scope: Scope) -> ASGIApp:
        """A prediction goes straight to its route: the framework's layers would cost it as much as the model does."""
        if scope["method"] == "POST":
            for route in self._direct:
                if found := route.path_regex.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    scope["in_crowd"] = self._tally.last_batch > 1
                    return route.app
        return self._app

    def _record(self, scope: Scope, method: str, request_id: bytes, status: int, seconds: float) -> None:
        # The route's pattern stands for the path, which is users' text and would make the metrics' labels unbounded.
        route = getattr(scope.get("route"), "path", "other")
        method = method if method in _METHODS else "other"
        self._tally.note(method, route, status, seconds, scope.get("predicted"))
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
