"""Undoing what a reverse proxy did to a request, so that nothing further in need know of it."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.settings import Settings, listed


class BehindProxy:
    """Takes the scheme, the host and the caller's address from a trusted proxy's headers. Takes the path prefix off a
    request, if the proxy has left it on, and puts it on a reply's `Location`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._prefix = settings.path_prefix
        self._networks = [ip_network(network) for network in listed(settings.trusted_proxies)]
        self._trusts = lru_cache(maxsize=256)(self._trusts_uncached)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if scope["client"] and self._trusts(scope["client"][0]):
            _believe_forwarded(scope)
        if f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix) or "/"

        async def send_with_prefix(message: Message) -> None:
            if any(name == b"location" and value.startswith(b"/") for name, value in message.get("headers", ())):
                headers = MutableHeaders(scope=message)
                headers["location"] = self._prefix + headers["location"]
            await send(message)

        await self._app(scope, receive, send_with_prefix if self._prefix else send)

    def _trusts_uncached(self, address: str) -> bool:
        return any(ip_address(address) in network for network in self._networks)


def _believe_forwarded(scope: Scope) -> None:
    """Of a list, the last entry counts: it is the trusted proxy's own, and the others may be the caller's."""
    headers = dict(scope["headers"])
    scheme, host, address = (
        headers.get(b"x-forwarded-" + part, b"").split(b",")[-1].strip() for part in (b"proto", b"host", b"for")
    )
    with suppress(ValueError):
        scope["client"] = (str(ip_address(address.decode("latin-1").partition("%")[0])), 0)
    if scheme.lower() == b"https":
        scope["scheme"] = "https"
    if host:
        scope["headers"] = [*(header for header in scope["headers"] if header[0] != b"host"), (b"host", host)]
