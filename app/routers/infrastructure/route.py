"""What every route goes through: the caller's role, and the limit on its body.

A route that states no policy is closed to all but analysts, or to all but admins if it deletes.
"""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from app.errors import TooLargeError
from app.schemas.access import Role
from app.services.access import keys
from app.services.access.callers import Caller
from app.services.context import Context
from app.settings import ENVIRONMENT_PREFIX
from app.tabular.readers.json_text import load_json

COOKIE = "oddsmith_session"
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Handler = Callable[[Request], Coroutine[Any, Any, Response]]
BodyLimit = Literal["max_request_bytes", "max_prediction_bytes", "max_upload_bytes"]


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
            request = request_type(request.scope, await self._admit(request.scope, request.receive))
            if isinstance(request, _JsonRequest):
                await request.decode()
            return await handle(request)

        return guarded

    async def _call_directly(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, await self._admit(scope, receive))
        response = await self.endpoint(request, **scope["path_params"])
        await response(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        """Checks the caller's role, and gives the way to read the body within its limit."""
        if role := self.policy.role:
            caller = scope["caller"] = await _identify(scope)
            caller.require(role)
        return _limited(scope, receive, self.policy.body_limit)


def new_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=Route, generate_unique_id_function=lambda route: route.name)


async def read_body(request: Request) -> bytes:
    """`request.body()` without its asynchronous generator, which costs as much as scoring a row."""
    parts = []
    while (message := await request.receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)
    raise ClientDisconnect


class _JsonRequest(Request):
    """A body that is read as JSON whatever its Content-Type, since `curl -d` sends a form's."""

    async def decode(self) -> None:
        others = [header for header in self.scope["headers"] if header[0] != b"content-type"]
        self.scope["headers"] = [*others, (b"content-type", b"application/json")]
        self._decoded = load_json(await self.body(), self.scope["context"].settings)

    async def json(self) -> Any:
        return self._decoded


async def _identify(scope: Scope) -> Caller:
    context: Context = scope["context"]
    headers: dict[bytes, bytes] = scope["header_values"]
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() != "bearer":
        secret = Request(scope).cookies.get(COOKIE, "") if b"cookie" in headers else ""
    caller = context.callers.get(secret) or await anyio.to_thread.run_sync(keys.identify, context, secret)
    idempotency_key = headers.get(b"idempotency-key")
    return replace(caller, idempotency_key=idempotency_key.decode("latin-1")) if idempotency_key else caller


def _limited(scope: Scope, receive: Receive, limit: BodyLimit) -> Receive:
    """Refuses a body by its stated length at once, and a chunked one as soon as it passes the limit."""
    most: int = getattr(scope["context"].settings, limit)
    if int(scope["header_values"].get(b"content-length", 0)) > most:
        raise _too_large(limit, most)
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > most:
            raise _too_large(limit, most)
        return message

    return counting


def _too_large(limit: BodyLimit, most: int) -> TooLargeError:
    return TooLargeError(
        "body_too_large",
        f"The body is over the limit of {most:,} bytes. Send less at once, or raise "
        f"{ENVIRONMENT_PREFIX}{limit.upper()}.",
    )
