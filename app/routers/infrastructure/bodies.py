"""Reading a request's body: unpacked, within its route's limit, and within the budget that all requests share."""

import zlib
from dataclasses import dataclass
from typing import Literal

import anyio
from fastapi import Request
from starlette.types import Message, Receive, Scope

from app.settings import ENVIRONMENT_PREFIX
from oddsmith.errors import TooLargeError, UnavailableError, UnreadableError, UnsupportedError, quote
from oddsmith.limits import MIB, Limits

BodyLimit = Literal["max_request_bytes", "max_prediction_bytes", "max_upload_bytes"]
# The most of a body that is unpacked, or of an upload that is in memory, at a time.
BLOCK_BYTES = 4 * MIB
# The server buffers this much of any connection, so refusing such a body would save nothing.
_FREE_BYTES = 64 * 1024
_MODEST_BYTES = MIB
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# Some Java clients put the character set in this header.
_IS_PACKED = {b"": False, b"identity": False, b"utf-8": False, b"gzip": True, b"x-gzip": True, b"deflate": True}


@dataclass
class BodyMemoryBudget:
    """The bytes of request bodies that one API process holds."""

    limits: Limits
    taken: int = 0

    def check(self, more: int, body_bytes: int) -> None:
        """Modest bodies may go an eighth past the limit, so that large ones cannot shut them out."""
        most = self.limits.max_in_flight_bytes
        most += most // 8 if body_bytes <= _MODEST_BYTES else 0
        is_alone = self.taken + more == body_bytes
        if self.taken + more > most and not is_alone:
            raise UnavailableError(
                "overloaded", "The service is busy with other large requests. Try again shortly, or send less at once."
            )


class Body:
    """Refuses by the stated length at once, and otherwise as soon as too much has come. `release` it when done.

    Only bytes that have arrived count against the budget, so that stating a length shuts nobody out.
    """

    def __init__(self, scope: Scope, receive: Receive, limit: BodyLimit) -> None:
        headers: dict[bytes, bytes] = scope["header_values"]
        self._budget: BodyMemoryBudget = scope["body_budget"]
        self._limit = limit
        self._held = 0
        self.receive = receive
        stated = int(headers.get(b"content-length", 0))
        if self._check(stated) or b"transfer-encoding" in headers:
            self.receive = _counted(receive, self)
        if b"content-encoding" in headers and _is_packed(headers[b"content-encoding"]):
            self.receive = _Unpacker(self.receive, self).receive

    def admit(self, size: int, *, unpacked: bool = False) -> None:
        """Makes room for a body that has reached `size` bytes."""
        more = self._check(size, unpacked=unpacked)
        self._held += more
        self._budget.taken += more

    def release(self) -> None:
        self._budget.taken -= self._held

    def _check(self, size: int, *, unpacked: bool = False) -> int:
        """Refuses a body of `size` bytes, or gives how much more of the budget it would take."""
        if size > (most := getattr(self._budget.limits, self._limit)):
            code, subject = ("unpacks_too_large", "Unpacked, the") if unpacked else ("body_too_large", "The")
            raise TooLargeError(
                code,
                f"{subject} body is over the limit of {most:,} bytes. Send less at once, or raise "
                f"{ENVIRONMENT_PREFIX}{self._limit.upper()}.",
            )
        held = min(size, BLOCK_BYTES) if self._limit == "max_upload_bytes" else size
        if size <= _FREE_BYTES or held <= self._held:
            return 0
        self._budget.check(held - self._held, held)
        return held - self._held


async def read_body(request: Request) -> bytes:
    """`request.body()` without its asynchronous generator, which costs as much as scoring a row."""
    parts = []
    while (message := await request.receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)
    raise cut_short()


def cut_short() -> UnreadableError:
    return UnreadableError("incomplete_body", "The connection closed before the body ended.")


def _counted(receive: Receive, body: Body) -> Receive:
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        body.admit(size)
        return message

    return counting


def _is_packed(encoding: bytes) -> bool:
    if encoding.lower() not in _IS_PACKED:
        shown = quote(encoding.decode("latin-1"))
        raise UnsupportedError("unsupported_encoding", f"Content-Encoding is gzip or deflate, if any; got {shown}.")
    return _IS_PACKED[encoding.lower()]


class _Unpacker:
    """Gives a gzip or deflate body as plain blocks, each unpacked in a thread."""

    def __init__(self, receive: Receive, body: Body) -> None:
        self._receive = receive
        self._body = body
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        self._size = 0
        self._more_comes = True
        self._has_backlog = False

    async def receive(self) -> Message:
        packed = self._stream.unconsumed_tail
        if not self._has_backlog:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            packed, self._more_comes = message.get("body", b""), message.get("more_body", False)
        try:
            block = await anyio.to_thread.run_sync(self._stream.decompress, packed, BLOCK_BYTES)
        except zlib.error:
            raise _not_one_stream() from None
        self._size += len(block)
        self._body.admit(self._size, unpacked=True)
        self._has_backlog = len(block) == BLOCK_BYTES and not self._stream.eof
        more = self._has_backlog or self._more_comes
        if self._stream.unused_data or not (more or self._stream.eof):
            raise _not_one_stream()
        return {"type": "http.request", "body": block, "more_body": more}


def _not_one_stream() -> UnreadableError:
    return UnreadableError("invalid_encoding", "The body is not the one whole stream that Content-Encoding says.")
