"""Running the service's processes: the API, and a job worker that is restarted if it dies."""

import json
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import anyio
import uvicorn

from app import heap
from app.connection import Connection
from app.jobs import children
from app.jobs.worker import Worker
from app.logs import configure_logs, log
from app.services import preloads
from app.services.access import keys
from app.services.context import Context
from app.services.jobs import tasks
from app.services.registry import example
from app.settings import Settings, is_loopback
from oddsmith.errors import ForbiddenError, UnavailableError

_WATCH_SECONDS = 0.25
_HAND_BACK_SECONDS = 10
_UNRESPONSIVE_SECONDS = 30  # uvicorn's own 5 is less than an API process takes to start on a busy machine.


def serve(settings: Settings) -> None:
    """API processes read their settings from the environment, so `settings` must be the ones found there."""
    context = Context(settings)
    context.store.prepare()
    context.queue.check()
    _check_address(context)
    # The server raises the signal again once it has drained; ending by `exit` lets the worker be stopped too.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory("-oddsmith"))
        if settings.job_worker:
            stack.enter_context(_supervised_worker(settings))
        if settings.example:
            children.preload([preloads.FOR_REQUESTS])
            anyio.run(example.ensure, context)
        print(_greeting(settings), flush=True)
        uvicorn.run(f"{__name__}:_application", factory=True, workers=settings.workers, **server_options(settings))


def _application() -> object:
    """Made in each API process. The others, such as the worker, do without FastAPI."""
    with heap.permanent():
        from app.main import create_app

        return create_app()


def server_options(settings: Settings) -> dict[str, Any]:
    return {
        "host": settings.host,
        "port": settings.port,
        "http": partial(Connection, stall_seconds=settings.stall_seconds),
        "ws": "none",
        "access_log": False,
        "log_config": None,
        "server_header": False,
        "proxy_headers": False,
        "timeout_keep_alive": settings.keep_alive_seconds,
        "timeout_worker_healthcheck": _UNRESPONSIVE_SECONDS,
        "timeout_graceful_shutdown": settings.drain_seconds,
    }


def work(settings: Settings) -> None:
    configure_logs(settings.log_level)
    context = Context(settings)
    context.store.prepare()
    context.queue.check()
    children.preload([preloads.FOR_JOBS])
    Worker(settings, tasks.perform, tasks.CHORES).run()


def _check_address(context: Context) -> None:
    settings = context.settings
    if not (is_loopback(settings.host) or settings.allow_unauthenticated or keys.list_keys(context)):
        raise ForbiddenError(
            "keys_required",
            f"Serving on {settings.host} would let anybody in, as no API key exists. Make one with "
            "`oddsmith keys create NAME --role admin`, or pass --allow-unauthenticated.",
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise UnavailableError(
            "address_unavailable", f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}."
        ) from None


@contextmanager
def _supervised_worker(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(settings,))
            worker.start()
            while not stopping.wait(_WATCH_SECONDS):
                if not worker.is_alive():
                    log.warning("worker_died", exit_code=worker.exitcode)
                    break
            worker.terminate()
            worker.join(_HAND_BACK_SECONDS)
            worker.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _greeting(settings: Settings) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    address = f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"
    lines = [f"Oddsmith is at {address}, and its API is described at {address}/docs"]
    if settings.example:
        body = json.dumps({"rows": [example.ROW]})
        lines.append(
            f"Try:  curl {address}/v1/models/{example.MODEL}/predict -H 'Content-Type: application/json' -d '{body}'"
        )
    return "\n".join(lines)
