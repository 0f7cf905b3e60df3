"""The service and the command inside the test's own process, for tests whose subject is not a process.

A real `oddsmith serve` is four interpreters, which spend about ten CPU-seconds on imports. Here the API and the
worker are threads, on a real port and a real store, and every such service forks its children from one fork server.
"""

import os
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from functools import cache
from unittest.mock import patch

import anyio
import uvicorn
from click.testing import CliRunner

from app import cli
from app.jobs import children
from app.jobs.worker import Worker
from app.main import create_app
from app.serve import server_options
from app.services import preloads
from app.services.context import Context
from app.services.jobs import tasks
from app.services.registry import example
from app.settings import Settings
from tests.harness import Service, environment, eventually


def run_command(service, *arguments, **settings):
    """Like `Service.command`, without starting an interpreter."""
    words = list(map(str, arguments))
    env = environment(**service.settings | {"url": service.url} | settings)
    with patch.dict(os.environ, env, clear=True), patch("app.logs.configure_logs"):
        done = CliRunner().invoke(cli.main, words, catch_exceptions=False, prog_name="oddsmith")
    return subprocess.CompletedProcess(words, done.exit_code, done.stdout, done.stderr)


class EmbeddedService(Service):
    """Has no `process` and writes no `log`, and its metrics are shared with the others in this process."""

    command = run_command

    def start(self):
        start_fork_server()
        settings = Settings(**self.settings)
        context = Context(settings)
        context.store.prepare()
        with ExitStack() as stack:
            _start_api(settings, stack)
            if settings.job_worker:
                _start_worker(settings, stack)
            if settings.example:
                anyio.run(example.ensure, context)
            self.stop = stack.pop_all().close
        return self


@contextmanager
def embedded(store, **settings):
    """Takes the place of `serving`."""
    service = EmbeddedService(store, **settings).start()
    try:
        yield service
    finally:
        service.http.close()
        service.stop()


@cache
def start_fork_server():
    children.preload([preloads.FOR_JOBS, preloads.FOR_REQUESTS])
    children.warm_up()


def _start_api(settings, stack):
    config = uvicorn.Config(create_app(settings), **server_options(settings) | {"timeout_graceful_shutdown": 5})
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    eventually(lambda: server.started or not thread.is_alive())
    assert server.started
    stack.callback(thread.join)
    stack.callback(setattr, server, "should_exit", True)


def _start_worker(settings, stack):
    thread = threading.Thread(target=Worker(settings, tasks.perform, tasks.CHORES).run, daemon=True)
    # A thread may not handle signals, so the worker's handler is kept, and called to stop it.
    with patch("huey.consumer.signal"), patch("app.jobs.worker.signal") as signals:
        thread.start()
        eventually(lambda: signals.signal.call_count == 2)
    number, handler = signals.signal.call_args.args
    stack.callback(thread.join)
    stack.callback(handler, number, None)
