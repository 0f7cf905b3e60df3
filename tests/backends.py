"""Real PostgreSQL and Redis servers on loopback, in temporary folders."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis

from tests.harness import eventually, free_port, fresh_name

_REDIS_DATABASES = 256


class Server:
    """Subclasses give the `command`, and `connect`, which raises `refusal` until the server is up."""

    user = None

    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log)
        eventually(self._is_up)

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # To both servers: drop the clients and stop.
        self.process.wait(60)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.connect().close()
        except self.refusal:
            return False
        return True


class PostgreSQL(Server):
    refusal = psycopg.OperationalError
    user = "postgres" if os.geteuid() == 0 else None  # It will not run as root.

    def __init__(self, folder):
        super().__init__(folder)
        if self.user:
            shutil.chown(folder, self.user)
        options = ["--username=oddsmith", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [_program("initdb"), *options, "data"], cwd=folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )

    def command(self):
        """With no Unix socket, and no fsync."""
        return [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def connect(self):
        return psycopg.connect(self._url("postgres"), autocommit=True)

    def fresh_url(self):
        name = fresh_name()
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://oddsmith@127.0.0.1:{self.port}/{database}"


class Redis(Server):
    """Saves nothing, so it always starts empty."""

    refusal = redis.ConnectionError

    def __init__(self, folder):
        super().__init__(folder)
        self._unused = iter(range(_REDIS_DATABASES))

    def command(self):
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--databases", _REDIS_DATABASES]
        return [_program("redis-server"), *map(str, options)]

    def connect(self):
        client = redis.Redis.from_url(self._url(0))
        client.ping()
        return client

    def fresh_url(self):
        return self._url(next(self._unused))

    def _url(self, database):
        return f"redis://127.0.0.1:{self.port}/{database}"


@contextmanager
def running(server_type):
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="oddsmith-test-") as folder:
        server = server_type(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def _program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, f"--cluster needs {name}; install PostgreSQL and Redis"
    return found
