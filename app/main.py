"""Wiring: the one FastAPI application."""

import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from types import FrameType
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app.jobs import children
from app.logs import configure_logs
from app.routers import ROUTERS
from app.routers.infrastructure import openapi
from app.routers.infrastructure.gate import Gate
from app.routers.infrastructure.problems import HANDLERS
from app.routers.v1 import predictions
from app.services.context import Context
from app.services.jobs import tasks
from app.settings import Settings
from app.web import PAGES
from app.web.route import no_such_page


def create_app(settings: Settings | None = None) -> FastAPI:
    context = Context(settings or Settings())
    configure_logs(context.settings.log_level)
    routes = [route for router in (*ROUTERS, *PAGES) for route in router.routes]
    app: FastAPI = FastAPIOffline(
        title="Oddsmith",
        # Routes are tried in turn, so predictions go first.
        routes=sorted(routes, key=lambda route: route not in predictions.router.routes),
        exception_handlers=HANDLERS | {HTTPException: no_such_page},
        lifespan=partial(_lifespan, context),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.openapi = cache(partial(openapi.describe, routes))  # type: ignore[method-assign]
    app.add_middleware(Gate, context=context)
    return app


@asynccontextmanager
async def _lifespan(context: Context, _app: FastAPI) -> AsyncIterator[None]:
    context.store.prepare()
    children.preload(tasks.HELPER_MODULES)
    threading.Thread(target=children.warm_up, daemon=True).start()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        _note_stopping_on(signal_number, context)
    # One of several API processes would otherwise outlive a killed supervisor, and keep its port.
    children.when_parent_dies(partial(signal.raise_signal, signal.SIGTERM))
    yield


def _note_stopping_on(signal_number: int, context: Context) -> None:
    """The server tells the application of a shutdown only after draining, which a held `?wait=` would outlast."""
    servers_own: Any = signal.getsignal(signal_number)

    def handle(number: int, frame: FrameType | None) -> None:
        context.stopping = True
        servers_own(number, frame)

    if callable(servers_own) and threading.current_thread() is threading.main_thread():
        signal.signal(signal_number, handle)
