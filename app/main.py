"""Wiring: the one FastAPI application."""

import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from types import FrameType
from typing import Any

import anyio
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.jobs import children
from app.logs import configure_logs, log
from app.routers import ROUTERS
from app.routers.infrastructure import docs_page, meters, openapi
from app.routers.infrastructure.gate import Gate
from app.routers.infrastructure.problems import HANDLERS, without_trailing_slash
from app.routers.infrastructure.proxies import BehindProxy
from app.services import preloads
from app.services.context import Context
from app.settings import Settings, listed
from app.web import PAGES
from app.web.route import no_key, no_such_page
from oddsmith.errors import UnauthenticatedError

_TIDY_SECONDS = 60
_REFUSAL_WINDOW_SECONDS = 60


def create_app(settings: Settings | None = None) -> FastAPI:
    context = Context(settings or Settings())
    configure_logs(context.settings.log_level)
    meters.watch_recorder(context.recorder)
    return _Application(context)


class _Application(FastAPI):
    """FastAPI behind the edge. `add_middleware` would put the edge inside layers that a prediction does without."""

    def __init__(self, context: Context) -> None:
        routes = [route for router in (*ROUTERS, docs_page.router, *PAGES) for route in router.routes]
        gate = Gate(super().__call__, context, routes)
        super().__init__(
            title="Oddsmith",
            routes=[*routes, docs_page.ASSETS],
            exception_handlers=HANDLERS | {HTTPException: _not_routed, UnauthenticatedError: no_key},
            redirect_slashes=False,
            lifespan=partial(_lifespan, context, gate),
            docs_url=None,
            redoc_url=None,
            telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        )
        prefix = context.settings.path_prefix
        self.openapi = cache(partial(openapi.describe, routes, prefix))  # type: ignore[method-assign]
        self._edge = _with_optional_layers(gate, context.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._edge(scope, receive, send)


def _with_optional_layers(app: ASGIApp, settings: Settings) -> ASGIApp:
    if origins := listed(settings.cors_origins):
        app = CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"])
    if settings.trusted_proxies or settings.path_prefix:
        app = BehindProxy(app, settings)
    return app


async def _not_routed(request: Request, error: HTTPException) -> Response:
    return without_trailing_slash(request) or await no_such_page(request, error)


@asynccontextmanager
async def _lifespan(context: Context, gate: Gate, _app: FastAPI) -> AsyncIterator[None]:
    context.store.prepare()
    children.preload([preloads.FOR_REQUESTS])
    threading.Thread(target=children.warm_up, daemon=True).start()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        _note_stopping_on(signal_number, context)
    # One of several API processes would otherwise outlive a killed supervisor, and keep its port.
    children.when_parent_dies(partial(signal.raise_signal, signal.SIGTERM))
    async with anyio.create_task_group() as background:
        background.start_soon(_keep_tidy, context)
        background.start_soon(_keep_summarising_refusals, gate)
        yield
        background.cancel_scope.cancel()
    await gate.summarise_refusals()


async def _keep_summarising_refusals(gate: Gate) -> None:
    while True:
        await anyio.sleep(_REFUSAL_WINDOW_SECONDS)
        await gate.summarise_refusals()


async def _keep_tidy(context: Context) -> None:
    """A worker does this too, but a machine that only serves has none."""
    while True:
        try:
            await anyio.to_thread.run_sync(context.store.files.tidy)
        except OSError as error:
            log.error("housekeeping_failed", exc_info=error)
        await anyio.sleep(_TIDY_SECONDS)


def _note_stopping_on(signal_number: int, context: Context) -> None:
    """The server tells the application of a shutdown only after draining, which a held `?wait=` would outlast."""
    servers_own: Any = signal.getsignal(signal_number)

    def handle(number: int, frame: FrameType | None) -> None:
        context.stopping = True
        servers_own(number, frame)

    if callable(servers_own) and threading.current_thread() is threading.main_thread():
        signal.signal(signal_number, handle)
