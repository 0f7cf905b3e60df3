"""One HTTP connection: uvicorn's fast protocol, with what it lacks for facing any client.

It declines upgrades without losing the body, drops callers who stall, lets a refused caller finish sending so that
the refusal is heard, and tells a request when its caller has gone.
"""

import asyncio
from typing import Any, Literal

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

# In a request's `scope["state"]`: an event that is set when its connection closes.
CLOSED = "connection_closed"
# A request must end, or advance by this much, within each `stall_seconds`. So a trickle counts as a stall.
_ADVANCE_BYTES = 64 * 1024
_MOST_HEAD_BYTES = 512 * 1024
_WATCH_SECONDS = 1


class Connection(HttpToolsProtocol):
    def __init__(self, *, stall_seconds: int, app_state: dict[str, Any], **arguments: Any) -> None:
        self._closed = asyncio.Event()
        super().__init__(app_state=app_state | {CLOSED: self._closed}, **arguments)
        self._stall_seconds = stall_seconds
        self._closes_after_request = False
        self._finished: object = ()  # The scope of the last request that arrived whole.
        self._requests = 0
        self._received = 0
        self._head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()
        self._closed.set()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        self._head_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as stop:
                if self.scope["method"] == "CONNECT":
                    return self._refuse(400, "This service is not a proxy.")
                data = self._start_again_without_upgrade() + data[stop.args[0] :]
            except httptools.HttpParserError:
                return self._refuse(400, "Invalid HTTP request received.")
        if self.cycle is not None and self.cycle.scope is self.scope:
            self._head_bytes = 0
        elif self._head_bytes > _MOST_HEAD_BYTES:
            self._refuse(431, "The request's headers are too long.")
        return None

    def _should_upgrade(self) -> bool:
        """Makes uvicorn set aside any request that offers an upgrade, to be parsed again."""
        return True

    def _start_again_without_upgrade(self) -> bytes:
        """The request's head, for a new parser. httptools takes an offer such as Java's `Upgrade: h2c` for the end of
        HTTP/1.1, and would never read the body."""
        first = b"%b %b HTTP/%b\r\n" % (self.parser.get_method(), self.url, self.scope["http_version"].encode())
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
        return b"".join([first, *(b"%b: %b\r\n" % line for line in self.headers if line[0] != b"upgrade"), b"\r\n"])

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if not self.parser.should_upgrade():
            self._requests += 1
            # Closing on a caller who is still sending resets the connection, and an early refusal is lost with it.
            self._closes_after_request, self.cycle.keep_alive = not self.cycle.keep_alive, True

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._finished, cycle = self.scope, self.cycle
        if self._closes_after_request:
            cycle.keep_alive = False
        if not cycle.response_complete:
            super().on_message_complete()
            if self.flow.read_paused and not self.pipeline:
                self.flow.resume_reading()  # Only by reading does one learn that the caller has gone.
        elif not cycle.keep_alive:
            self.transport.close()

    def on_response_complete(self) -> None:
        if self.pipeline or self.flow.read_paused:
            super().on_response_complete()
            self._unset_keepalive_if_required()
        # Otherwise uvicorn would only start a timer for each request, and `_watch` does that work for less.

    def _watch(self, before: object, still_seconds: int) -> None:
        """Ends the connection once it has been idle, or has waited on its caller, for too long on end."""
        if self._received >= _ADVANCE_BYTES:
            self._received, before = 0, None
        unsent, phase = self.transport.get_write_buffer_size(), self._phase()
        now = (self._requests, phase, unsent)
        still_seconds = still_seconds + _WATCH_SECONDS if now == before and (unsent or phase != "working") else 0
        if still_seconds < (self.timeout_keep_alive if phase == "idle" and not unsent else self._stall_seconds):
            self._timer = self.loop.call_later(_WATCH_SECONDS, self._watch, now, still_seconds)
        elif unsent:
            self.transport.abort()
        elif phase == "idle" or self.scope is None:
            self.transport.close()
        else:
            self._refuse(408, f"The request stalled for {self._stall_seconds} seconds.")

    def _phase(self) -> Literal["receiving", "working", "idle"]:
        cycle, has_arrived = self.cycle, self._finished is self.scope
        if cycle and not cycle.response_complete:
            is_our_move = has_arrived or self.flow.read_paused or cycle.waiting_for_100_continue
            return "working" if is_our_move else "receiving"
        return "idle" if has_arrived else "receiving"

    def _refuse(self, status: int, reason: str) -> None:
        cycle = self.cycle
        is_answered = (
            cycle and cycle.response_started and not (cycle.response_complete and cycle.scope is self._finished)
        )
        if not is_answered:
            head = b"content-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % len(reason)
            self.transport.write(STATUS_LINE[status] + head + reason.encode())
        self.transport.close()
