"""Keeps other sites' pages from using a visitor's browser, and other machines from a service with no keys."""

from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

import anyio
from starlette.types import Scope

from app.routers.infrastructure.route import COOKIE
from app.services.access import keys
from app.services.context import Context
from app.settings import is_loopback, listed
from oddsmith.errors import ForbiddenError, UnauthenticatedError


class Screen:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._allowed_hosts = frozenset(listed(context.settings.allowed_hosts))
        self._cors_origins = frozenset(origin.encode() for origin in listed(context.settings.cors_origins))
        self._has_keys = False
        self.is_foreign = lru_cache(maxsize=256)(self._is_foreign_uncached)

    async def check(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        # A browser adds a cookie or a proxy's Basic password by itself, but never a bearer key.
        has_bearer_key = headers.get(b"authorization", b"").lower().startswith(b"bearer ")
        if not self._is_welcome_page(headers) and (not has_bearer_key or await self._has_no_keys()):
            raise ForbiddenError(
                "foreign_origin",
                "Pages of other sites may not call this service. See ODDSMITH_CORS_ORIGINS, or, if the page is this "
                "service's own, have the proxy pass `Host` on.",
            )
        if self.is_foreign(headers.get(b"host", b""), scope["server"][0]) and await self._has_no_keys():
            raise ForbiddenError(
                "foreign_host",
                "Without API keys this service answers only on loopback, as localhost. Make a key with "
                "`oddsmith keys create`, or see ODDSMITH_ALLOWED_HOSTS and --allow-unauthenticated.",
            )

    def _is_welcome_page(self, headers: dict[bytes, bytes]) -> bool:
        origin, host = headers.get(b"origin"), headers.get(b"host", b"")
        if origin is None or (authority := origin.partition(b"://")[2]) == host:
            return True
        # A proxy may pass `Host` without its port. A browser then says itself whether the page is of another port.
        if authority.rpartition(b":")[0] == host and headers.get(b"sec-fetch-site", b"same-origin") == b"same-origin":
            return True
        if origin in self._cors_origins and COOKIE.encode() not in headers.get(b"cookie", b""):
            return True
        return _name_in(origin) in self._allowed_hosts

    def _is_foreign_uncached(self, host: bytes, own_address: str) -> bool:
        name = _name_in(b"//" + host)
        is_known = is_loopback(name) or name in self._allowed_hosts
        if self._context.settings.allow_unauthenticated:
            return bool(self._allowed_hosts) and not is_known
        return not (is_known and is_loopback(own_address))

    async def _has_no_keys(self) -> bool:
        """Keys are for good, so a service that has them, as any with a public name does, asks only once."""
        if not self._has_keys:
            try:
                await anyio.to_thread.run_sync(keys.identify, self._context, "")
            except UnauthenticatedError:
                self._has_keys = True
        return not self._has_keys


def _name_in(url: bytes) -> str:
    with suppress(ValueError):
        return urlsplit(url.decode("latin-1")).hostname or ""
    return ""
