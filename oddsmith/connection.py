"""Requests to a service: their errors, retries and progress, and waiting for jobs."""

import json
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, BinaryIO, Self

import httpx
import tenacity
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from oddsmith.errors import Fault, OddsmithError
from oddsmith.wire import encode, given, route

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8000"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
_PAGE_ITEMS = 100
_CHUNK_BYTES = 2**20
_LONGEST_PAUSE_SECONDS = 30
_BACKOFF = tenacity.wait_exponential(0.5, _LONGEST_PAUSE_SECONDS) + tenacity.wait_random(0, 0.25)
_BUSY = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
_NO_ANSWER = (httpx.codes.BAD_GATEWAY, httpx.codes.GATEWAY_TIMEOUT)
# The database may have committed these rows although it did not say so in time.
_MAYBE_LOGGED = ("log_too_slow", "not_recorded")


class Connection:
    """Any route of a service, by its path. `Client` describes the arguments."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool = True,
        retries: int = 4,
        timeout: float | None = None,
    ) -> None:
        self.url = url or os.environ.get("ODDSMITH_URL") or DEFAULT_URL
        self._progress, self._retries, self._has_answered = progress, retries, False
        key = (os.environ.get("ODDSMITH_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise OddsmithError("invalid_key", "The API key holds characters that no key has.")
        with self._explaining():
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
                trust_env=httpx.URL(self.url).host not in _LOOPBACK,  # A proxy's loopback is not this machine's.
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections."""
        self._http.close()

    def request(self, method: str, path: str, body: Mapping[str, Any] | None = None, /, **params: Any) -> Json:
        """The JSON reply to a JSON body, or to none. Keyword arguments are the query."""
        return self._json(method, path, body, params, _new_key())

    def items(self, path: str, /, **params: Any) -> list[Json]:
        """Every page of a list, newest first."""
        page = self.request("GET", path, **params, limit=_PAGE_ITEMS)
        found: list[Json] = page["items"]
        while page["next"]:
            page = self.request("GET", path, **params, limit=_PAGE_ITEMS, cursor=page["next"])
            found += page["items"]
        return found

    def download(self, path: str, /, **params: Any) -> Iterator[bytes]:
        """A reply that is a file, in chunks."""
        with self._reply("GET", path, params, {}, lambda: None, repeatable=True) as response:
            yield from response.iter_bytes()

    def exchange(self, path: str, content: bytes, media_type: str, /, **params: Any) -> bytes:
        """The reply to rows that are sent to be scored. Since a decision may be logged, they are sent again only if
        they were turned away."""
        headers = {"Content-Type": media_type}
        with self._reply("POST", path, params, headers, lambda: content, repeatable=False) as response:
            return response.read()

    def send_file(self, path: str, file: BinaryIO, /, **params: Any) -> Json:
        """Uploads an open file. A pipe has no size, and cannot be sent twice."""
        size = file.seek(0, os.SEEK_END) if file.seekable() else None
        with self._bar() as bar:
            task = bar.add_task("Uploading", total=size)

            def chunks() -> Iterator[bytes]:
                if size is not None:
                    bar.update(task, completed=file.seek(0))
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
                    bar.advance(task, len(chunk))

            # With its length, a file that is too large is refused before it is sent.
            headers = _new_key() | ({} if size is None else {"Content-Length": str(size)})
            with self._reply("POST", path, params, headers, chunks, repeatable=True, once=size is None) as response:
                return _parsed(response)

    def run(self, path: str, body: Mapping[str, Any], title: str = "Working") -> Json:
        """Starts a job, waits, and returns what it made. Ctrl-C cancels the job."""
        key, job = _new_key(), None
        try:
            job = self._json("POST", path, body, {}, key)
            with self._bar() as bar:
                task = bar.add_task(title, total=1)
                while not job["finished_at"]:
                    job = self.request("GET", route("jobs/{}", job["id"]), wait=_POLL_SECONDS)
                    stage = "waiting for a worker" if job["status"] == "queued" else job.get("stage")
                    bar.update(task, completed=job["progress"], description=f"{title}: {stage}" if stage else title)
        except KeyboardInterrupt as interrupt:
            # With the same key, an interrupted start can be repeated to learn which job it made.
            job = job or self._json("POST", path, body, {}, key)
            job = self.request("POST", route("jobs/{}/cancel", job["id"]))
            interrupt.add_note(f"The {job['kind']} job {job['id']} is now: {job['status']}.")
            raise
        if job["error"]:
            raise _refusal(job["error"])
        if job["result"] is None:
            raise OddsmithError("cancelled", f"The {job['kind']} job {job['id']} was cancelled.")
        return dict(job["result"])

    def _json(self, method: str, path: str, body: Mapping[str, Any] | None, params: Json, key: dict[str, str]) -> Json:
        content = None if body is None else encode(body)
        headers = {"Content-Type": "application/json"} | (key if method == "POST" else {})
        # A deletion that is repeated would report its own success as a 404.
        with self._reply(method, path, params, headers, lambda: content, repeatable=method != "DELETE") as response:
            return {} if method == "DELETE" else _parsed(response)

    @contextmanager
    def _reply(
        self,
        method: str,
        path: str,
        params: Json,
        headers: dict[str, str],
        content: Callable[[], bytes | Iterator[bytes] | None],
        *,
        repeatable: bool,
        once: bool = False,
    ) -> Iterator[httpx.Response]:
        """A `repeatable` request is sent again even if it may have arrived; any other, only if it surely did not."""

        def send() -> httpx.Response:
            request = self._http.build_request(method, path, params=given(params), headers=headers, content=content())
            response = self._http.send(request, stream=True)
            self._has_answered = True
            if response.is_error:
                response.read()
                response.raise_for_status()
            return response

        def may_pass(error: BaseException) -> bool:
            if isinstance(error, httpx.HTTPStatusError):
                if repeatable:
                    return error.response.status_code in _BUSY + _NO_ANSWER
                return error.response.status_code in _BUSY and _problem(error.response).get("code") not in _MAYBE_LOGGED
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                return self._has_answered  # A restart is worth waiting for, and a wrong address is not.
            return repeatable and isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError)

        attempts = tenacity.stop_after_attempt(1 if once else 1 + self._retries)
        retrying = tenacity.Retrying(
            stop=attempts, wait=_pause, retry=tenacity.retry_if_exception(may_pass), reraise=True
        )
        with self._explaining(), closing(retrying(send)) as response:
            if not response.is_success or response.headers.get("content-type", "").startswith("text/html"):
                raise _foreign(response)
            yield response

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            problem = _problem(error.response)
            raise (_refusal(problem) if problem else _foreign(error.response)) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise OddsmithError(
                "invalid_url", f"The service's address should look like {DEFAULT_URL}; it is {self.url!r}."
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise OddsmithError("unreachable", f"Nothing answers at {self.url} ({error}).") from None
        except httpx.RequestError as error:
            raise OddsmithError("connection_broken", f"The connection to {self.url} broke ({error}).") from error

    def _bar(self) -> Progress:
        console = Console(stderr=True)
        is_shown = self._progress and (console.is_terminal or console.is_jupyter)
        title = TextColumn("{task.description}", markup=False)
        columns = title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        return Progress(*columns, console=console, transient=True, disable=not is_shown)


def _new_key() -> dict[str, str]:
    return {"Idempotency-Key": uuid.uuid4().hex}


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("retry-after", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(float(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else _BACKOFF(state)


def _parsed(response: httpx.Response) -> Json:
    try:
        return dict(json.loads(response.read()))
    except (TypeError, ValueError):
        raise _foreign(response) from None


def _problem(response: httpx.Response) -> Json:
    """The service's own account of a failure, or nothing if something else answered."""
    return response.json() if response.headers.get("content-type", "").startswith("application/problem+json") else {}


def _refusal(problem: Json) -> OddsmithError:
    faults = [Fault(**fault) for fault in problem.get("errors", ())]
    return OddsmithError(problem["code"], problem["detail"], faults, status=problem["status"])


def _foreign(response: httpx.Response) -> OddsmithError:
    """For a reply that is a proxy's, or some other program's."""
    status = response.status_code
    if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
        code = "proxy_limit"
        detail = (
            "A proxy in front of the service refused the request as too large (413), so Oddsmith never saw it. "
            "Send less, or have the proxy's limit raised: in nginx it is client_max_body_size."
        )
    elif status in (*_BUSY, *_NO_ANSWER):
        code = "proxy_error"
        detail = f"A proxy in front of the service answered {status} {response.reason_phrase}. Try again later."
    else:
        code, detail = "not_oddsmith", f"{response.url} answered {status}, but not as Oddsmith does."
    return OddsmithError(code, detail, status=status)
