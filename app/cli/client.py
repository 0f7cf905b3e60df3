"""The service's API as the commands use it. Every failure ends the command with a message."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import httpx
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from app.cli.options import segment
from app.cli.terminal import Json, note, printable, warn

_DEFAULT_URL = "http://127.0.0.1:8000"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
# A reply has no time limit, since reading a large upload can take minutes.
_TIMEOUT = httpx.Timeout(None, connect=10)
_POLL_SECONDS = 0.5
_CHUNK_BYTES = 2**20
_FAULTS_SHOWN = 10
_INTERRUPTED = 130
_HINTS = {
    "key_required": "This command takes the key from ODDSMITH_API_KEY.",
    "too_many_rows": "`oddsmith predict --batch` does that.",
}


class RefusedError(click.ClickException):
    """The service's own words for a request or a job that failed."""

    def __init__(self, problem: Json) -> None:
        self.status = problem["status"]
        faults = [fault for fault in problem.get("errors", []) if fault.get("line")]
        lines = [problem["detail"], *filter(None, [_HINTS.get(problem["code"])])]
        if len(faults) > 1:
            for fault in faults[:_FAULTS_SHOWN]:
                place = ", ".join(filter(None, [f"line {fault['line']}", fault.get("column")]))
                lines.append(f"  {place}: {fault['message']}")
        super().__init__("\n".join(map(printable, lines)))


class Client:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def call(self, method: str, path: str, **arguments: Any) -> Json:
        reply: Json = _checked(self._http.request(method, path, **arguments)).json()
        return reply

    def items(self, path: str, limit: int) -> list[Json]:
        page = self.call("GET", path, params={"limit": limit})
        if page["next"]:
            note(f"Only the newest {limit:,} are shown. --limit shows more.")
        return list(page["items"])

    def download(self, method: str, path: str, **arguments: Any) -> Iterator[bytes]:
        with self._http.stream(method, path, **arguments) as response:
            yield from _checked(response).iter_bytes()

    def upload(self, path: str, file: Path, params: Mapping[str, Any]) -> Json:
        with file.open("rb") as source, _bar() as bar:
            # A pipe has no size.
            task = bar.add_task(f"Uploading {printable(file.name)}", total=file.stat().st_size or None)

            def chunks() -> Iterator[bytes]:
                while chunk := source.read(_CHUNK_BYTES):
                    yield chunk
                    bar.advance(task, len(chunk))

            return self.call("POST", path, params=params, content=chunks())

    def dataset(self, data: str, reading: Mapping[str, Any]) -> Json:
        """The file at this path, once uploaded; or else the dataset with this name or id."""
        if (file := Path(data)).exists() and not file.is_dir():
            name = re.sub(r"[^A-Za-z0-9._-]+", "-", file.stem).strip("._-")[:100] or "data"
            dataset = self.upload("/v1/datasets", file, {"name": name, **reading})
            note(f"Uploaded {dataset['rows']:,} rows as the dataset {dataset['name']}.")
            warn(dataset)
            return dataset
        if reading:
            raise click.UsageError(f"--read is for a file, and there is no file {data!r}.")
        try:
            return self.call("GET", f"/v1/datasets/{segment(data)}")
        except RefusedError as refusal:
            if refusal.status != httpx.codes.NOT_FOUND:
                raise
            raise click.ClickException(f"There is no file {data!r}, and no dataset of that name.") from None

    def run(self, title: str, path: str, body: Json) -> Json:
        """A job's result. Ctrl-C cancels the job."""
        # With the same key, an interrupted start can be repeated to learn which job it made.
        start = {"json": body, "headers": {"Idempotency-Key": uuid.uuid4().hex}}
        job = None
        try:
            job = self.call("POST", path, **start)
            with _bar() as bar:
                task = bar.add_task(title, total=1)
                while not job["finished_at"]:
                    job = self.call("GET", f"/v1/jobs/{job['id']}", params={"wait": _POLL_SECONDS})
                    waiting = " (waiting for a worker)" if job["status"] == "queued" else ""
                    bar.update(task, completed=job["progress"], description=title + waiting)
        except KeyboardInterrupt:
            job = self.call("POST", f"/v1/jobs/{(job or self.call('POST', path, **start))['id']}/cancel")
            note(f"Interrupted. The {job['kind']} job {job['id']} is now: {job['status']}.")
            raise click.exceptions.Exit(_INTERRUPTED) from None
        if job["error"]:
            raise RefusedError(job["error"])
        if job["result"] is None:
            raise click.ClickException(f"The {job['kind']} job {job['id']} was cancelled.")
        return dict(job["result"])


@contextmanager
def connect() -> Iterator[Client]:
    url, key = os.environ.get("ODDSMITH_URL") or _DEFAULT_URL, os.environ.get("ODDSMITH_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise click.ClickException("ODDSMITH_API_KEY does not hold a key. `oddsmith keys create` makes one.")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        # A proxy's loopback is not this machine's.
        is_remote = httpx.URL(url).host not in _LOOPBACK
        with httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT, trust_env=is_remote) as http:
            yield Client(http)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise click.ClickException(f"ODDSMITH_URL should look like {_DEFAULT_URL}; it is {url!r}.") from None
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise click.ClickException(
            f"Nothing answers at {url} ({error}). Start `oddsmith serve`, or point ODDSMITH_URL at a running service."
        ) from None
    except httpx.RequestError as error:
        raise click.ClickException(
            f"The connection to {url} broke ({printable(error)}). `oddsmith jobs` shows whether the work went on."
        ) from None
    except UnicodeEncodeError as error:
        raise click.ClickException(
            f"{error.object[error.start : error.end]!a} is not {error.encoding} text. Check the terminal's encoding."
        ) from None
    except BrokenPipeError:
        raise  # Click ends quietly, as `| head` expects.
    except OSError as error:
        raise click.ClickException(str(error)) from None


def _checked(response: httpx.Response) -> httpx.Response:
    media_type = response.headers.get("content-type", "")
    if media_type.startswith("application/problem+json"):
        response.read()
        raise RefusedError(response.json())
    if not response.is_success or media_type.startswith("text/html"):
        raise click.ClickException(
            f"{response.url} answered {response.status_code}, but not as Oddsmith does. Check ODDSMITH_URL."
        )
    return response


def _bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
