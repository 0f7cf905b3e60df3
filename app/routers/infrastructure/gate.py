"""What every request passes: it names, screens, times, logs and audits each one, and lets no exception past."""

import itertools
import re
import secrets
from collections.abc import Sequence
from time import perf_counter

import anyio
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.logs import log
from app.routers.infrastructure.bodies import BodyMemoryBudget
from app.routers.infrastructure.meters import Tally
from app.routers.infrastructure.problems import error_reply
from app.routers.infrastructure.route import Route, address_of, subject_of
from app.routers.infrastructure.screen import Screen
from app.services.access import audit
from app.services.access.callers import ANONYMOUS
from app.services.access.refusals import Refusal, Refusals
from app.services.context import Context
from app.storage.failures import explain_failure
from oddsmith.validation import NAME_PATTERN

_USABLE_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_REFUSED = frozenset({401, 403})
_AUDIT_PATIENCE_SECONDS = 1


class Gate:
    def __init__(self, app: ASGIApp, context: Context, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._direct = [route for route in routes if isinstance(route, Route) and route.policy.direct]
        self._context = context
        self._screen = Screen(context)
        self._tally = Tally()
        self._refusals = Refusals()
        self._body_budget = BodyMemoryBudget(context.settings)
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
        scope["context"], scope["body_budget"] = self._context, self._body_budget
        request_id = headers.get(b"x-request-id")
        if not (request_id and _USABLE_REQUEST_ID.fullmatch(request_id)):
            request_id = b"%b-%d" % (self._id_prefix, next(self._numbers))

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
                if status in _REFUSED and (entry := self._refusals.note(_refusal(scope, status))):
                    await self._audit([entry])
            await send(message)

        try:
            if b"origin" in headers or self._screen.is_foreign(headers.get(b"host", b""), scope["server"][0]):
                await self._screen.check(scope, headers)
            await self._app_for(scope)(scope, receive, send_with_id)
        except Exception as error:
            # A name for the failure would tie this frame to its traceback, and keep the body until a collection.
            reply = error_reply(scope["path"], explain_failure(error, request_id=request_id.decode()))
            if not status:
                await reply(scope, receive, send_with_id)
        finally:
            self._record(scope, method, request_id, status, perf_counter() - started)

    async def summarise_refusals(self) -> None:
        """Audits the refusals that have only been counted since the last call."""
        if entries := self._refusals.summarise():
            await self._audit(entries)

    async def _audit(self, entries: list[audit.Entry]) -> None:
        """A busy database holds no refusal up for long. The write goes on in its thread."""
        with anyio.move_on_after(_AUDIT_PATIENCE_SECONDS):
            await anyio.to_thread.run_sync(audit.write, self._context, entries, abandon_on_cancel=True)

    def _app_for(self, scope: Scope) -> ASGIApp:
        """A prediction goes straight to its route: the framework's layers would cost it as much as the model does."""
        if scope["method"] == "POST":
            for route in self._direct:
                if found := route.path_regex.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    return route.app
        return self._app

    def _record(self, scope: Scope, method: str, request_id: bytes, status: int, seconds: float) -> None:
        method, route = _labels(scope, method)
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
                address=address_of(scope),
            )


def _labels(scope: Scope, method: str) -> tuple[str, str]:
    """The route's pattern stands for the path, which is users' text and would make the metrics' labels unbounded."""
    return method if method in _METHODS else "other", getattr(scope.get("route"), "path", "other")


def _refusal(scope: Scope, status: int) -> Refusal:
    name = subject_of(scope).partition("@")[0]
    return Refusal(
        actor=scope.get("caller", ANONYMOUS).name,
        subject=name if re.fullmatch(NAME_PATTERN, name) else "*",
        address=address_of(scope),
        route=" ".join(_labels(scope, scope["method"])),
        status=status,
    )
