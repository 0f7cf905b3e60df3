"""Real PostgreSQL, Redis and S3 servers on loopback, in temporary folders."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import httpx
import psutil
import psycopg
import redis
from obstore.exceptions import BaseError

from app.settings import Settings
from app.storage.bucket import s3_client
from tests.harness import eventually, free_port, fresh_name

_REDIS_DATABASES = 256


class Server:
    """Subclasses give the `command`, and `connect`, which raises `refusal` until the server is up."""

    user = None
    stop_signal = signal.SIGINT  # Drop the clients and stop.

    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log)
        eventually(self._is_up, 120)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        family = server.children(recursive=True)
        try:
            _signal(family, signal.SIGSTOP)
            yield
        finally:
            _signal([*family, server], signal.SIGCONT)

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

    @contextmanager
    def standby(self):
        """A replica, as after a failover, which is promoted at the end."""
        with self.stopped():
            (self.folder / "data" / "standby.signal").touch()
            shutil.chown(self.folder / "data" / "standby.signal", self.user or os.getuid())
        try:
            yield
        finally:
            with self.connect() as connection:
                connection.execute("SELECT pg_promote()")

    def fresh_url(self):
        name = fresh_name()
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://oddsmith@127.0.0.1:{self.port}/{database}"


class PgBouncer(Server):
    """Pools a PostgreSQL's connections by transaction, and changes the connection whenever it can."""

    refusal, user = PostgreSQL.refusal, PostgreSQL.user
    stop_signal = signal.SIGKILL

    def __init__(self, folder, postgresql):
        super().__init__(folder)
        self._postgresql = postgresql
        (self.folder / "users").write_text('"oddsmith" ""')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        if self.user:
            shutil.chown(folder, self.user)

    def command(self):
        return [_program("pgbouncer"), "pgbouncer.ini"]

    def connect(self):
        return psycopg.connect(f"postgresql://oddsmith@127.0.0.1:{self.port}/postgres")

    def fresh_url(self):
        return self._postgresql.fresh_url().replace(f":{self._postgresql.port}/", f":{self.port}/")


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


class SeaweedFS(Server):
    """An S3 server with one bucket, one key that may do anything and one that may only read."""

    refusal = (httpx.HTTPError, BaseError)
    stop_signal = signal.SIGKILL  # It takes half a minute to stop by itself.
    BUCKET = "oddsmith"

    def __init__(self, folder):
        super().__init__(folder)
        self._ports = {name: free_port() for name in ("master", "volume", "filer")} | {"s3": self.port}
        self._grpc_ports = {name: free_port() for name in self._ports}
        identities = [
            {"name": name, "credentials": [{"accessKey": name, "secretKey": "secret"}], "actions": actions}
            for name, actions in {"owner": ["Read", "Write", "List"], "reader": ["Read", "List"]}.items()
        ]
        (self.folder / "keys.json").write_text(json.dumps({"identities": identities}))

    def command(self):
        return [
            _program("weed"),
            *("server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", "-s3.config=keys.json", "-s3.port.iceberg=0", "-s3.localSocket=s3", "-filer.localSocket=filer"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=32"),
            *(f"-{name}.port={port}" for name, port in self._ports.items()),
            *(f"-{name}.port.grpc={port}" for name, port in self._grpc_ports.items()),
        ]

    def connect(self):
        """A file written through the server's own interface makes the bucket; one through S3 shows it ready."""
        filer = f"http://127.0.0.1:{self._ports['filer']}"
        made = httpx.put(f"{filer}/buckets/{self.BUCKET}/ready", content=b"ready", trust_env=False).raise_for_status()
        self.client(self.fresh_settings()).put("ready", b"ready")
        return made

    @staticmethod
    def client(settings):
        return s3_client(Settings(**settings), timedelta(seconds=10))

    def fresh_settings(self):
        """Always with the endpoint and the key, without which the client would look for a cloud's."""
        return {
            "files_url": f"s3://{self.BUCKET}/{fresh_name()}",
            "s3_endpoint": f"http://127.0.0.1:{self.port}",
            "s3_region": "us-east-1",
            "s3_access_key_id": "owner",
            "s3_secret_access_key": "secret",
        }


@contextmanager
def running(server_type, *arguments):
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="oddsmith-test-") as folder:
        server = server_type(folder, *arguments)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, f"This test needs `{name}`. PostgreSQL, Redis and SeaweedFS (`weed`) must be on the PATH."
    return found
