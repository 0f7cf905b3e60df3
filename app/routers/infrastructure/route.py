"""What every route goes through: the caller's role and confinement, the limit on its body, and the audit of reads.

A route that states no policy is closed to all but analysts, or to all but admins if it deletes.
"""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from app.connection import CLOSED
from app.jobs.pool import caller_gone
from app.routers.infrastructure.bodies import Body, BodyLimit
from app.schemas.access import Role
from app.services.access import audit, callers, keys
from app.services.access.callers import ANONYMOUS, Caller
from app.services.context import Context
from oddsmith.tabular.readers.json_text import load_json

COOKIE = "oddsmith_session"
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True)
class Policy:
    """`role` None opens a route to everybody. A `direct` endpoint is called with just the request and the parts
    of its path, since FastAPI's parameter handling would cost a prediction as much as the model does."""

    role: Role | None = Role.ANALYST
    body_limit: BodyLimit = "max_request_bytes"
    direct: bool = False

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["policy"] = self
        return endpoint


class Route(APIRoute):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.policy.direct:
            self.app = self._call_directly

    @cached_property
    def policy(self) -> Policy:
        unstated = Policy(Role.ADMIN if "DELETE" in (self.methods or ()) else Role.ANALYST)
        return getattr(self.endpoint, "policy", unstated)

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        request_type = Request if self.body_field is None else _JsonRequest

        async def guarded(request: Request) -> Response:
            body = await self._admit(request.scope, request.receive)
            try:
                request = request_type(request.scope, body.receive)
                if isinstance(request, _JsonRequest):
                    await request.decode()
                with audit.collecting_reads() as reads:
                    response = await handle(request)
                    if reads or _is_download(response):
                        await anyio.to_thread.run_sync(_audit_reads, request, response, reads)
                return response
            finally:
                body.release()

        return guarded

    async def _call_directly(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Gives way to other requests between its stages. Under load the same code then runs many times in a row, and
        stays in the processor's cache."""
        body = await self._admit(scope, receive)
        try:
            await asyncio.sleep(0)
            response = await self.endpoint(Request(scope, body.receive), **scope["path_params"])
        finally:
            body.release()
        await asyncio.sleep(0)
        await response(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive) -> Body:
        """Checks the caller's role, and makes room for the body."""
        caller = ANONYMOUS
        if role := self.policy.role:
            caller = scope["caller"] = await identify(scope)
            keys.require_unexpired(caller)
            caller.require(role)
        callers.set_current(caller)
        # Whoever uploads under an Idempotency-Key will come back for what it made.
        will_return = self.status_code == 201 and b"idempotency-key" in scope["header_values"]
        caller_gone.set(None if will_return else scope.get("state", {}).get(CLOSED))
        return Body(scope, receive, self.policy.body_limit)


def new_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=Route, generate_unique_id_function=lambda route: route.name)


def address_of(scope: Scope) -> str:
    return scope["client"][0] if scope.get("client") else "unknown"


def subject_of(scope: Scope) -> str:
    """The first parameter of the request's path, which names a model, a dataset, a job or a report."""
    return next(iter(scope.get("path_params", {}).values()), "")


def _is_download(response: Response) -> bool:
    return response.headers.get("content-disposition", "").startswith("attachment")


def _audit_reads(request: Request, response: Response, reads: list[audit.Entry]) -> None:
    scope = request.scope
    if _is_download(response) and (reference := subject_of(scope)):
        audit.note_download(scope["context"], reference)
    for entry in reads:
        entry.details.update(address=address_of(scope), route=f"{request.method} {scope['route'].path}")
    audit.write(scope["context"], reads)


class _JsonRequest(Request):
    """A body that is read as JSON whatever its Content-Type, since `curl -d` sends a form's."""

    async def decode(self) -> None:
        others = [header for header in self.scope["headers"] if header[0] != b"content-type"]
        self.scope["headers"] = [*others, (b"content-type", b"application/json")]
        self._decoded = load_json(await self.body(), self.scope["context"].settings)

    async def json(self) -> Any:
        return self._decoded


async def identify(scope: Scope) -> Caller:
    context: Context = scope["context"]
    headers: dict[bytes, bytes] = scope["header_values"]
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() != "bearer":
        secret = Request(scope).cookies.get(COOKIE, "") if b"cookie" in headers else ""
    caller = context.callers.get(secret) or await anyio.to_thread.run_sync(keys.identify, context, secret)
    idempotency_key = headers.get(b"idempotency-key")
    return replace(caller, idempotency_key=idempotency_key.decode("latin-1")) if idempotency_key else caller
