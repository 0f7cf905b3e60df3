"""Who is asking, and which names their key is confined to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from app.schemas.access import Role
from oddsmith.errors import ForbiddenError, listing, quote

_RANK = {role: rank for rank, role in enumerate(Role)}
ID_PATTERN = "[0-9a-f]{32}"


@dataclass(frozen=True)
class Caller:
    """`only` holds patterns such as `cards-*`. With any, the caller sees only models and datasets whose names match.

    A caller who `needs_second_person` may not make a version of their own live.
    """

    name: str
    role: Role
    idempotency_key: str | None = None
    only: tuple[str, ...] = ()
    expires_at: datetime | None = None
    needs_second_person: bool = False

    def has(self, role: Role) -> bool:
        return _RANK[self.role] >= _RANK[role]

    def require(self, role: Role, deed: str = "This") -> None:
        if not self.has(role):
            raise ForbiddenError("forbidden", f"{deed} needs a key with the {role} role; yours has {self.role}.")

    def sees(self, name: str) -> bool:
        return not self.only or regex_of(self.only).fullmatch(name) is not None

    def require_sight_of(self, name: str) -> None:
        """Refuses alike whether or not anything has that name."""
        if not self.sees(name):
            # An id, such as that of a model's training dataset, would tell the caller nothing.
            cause = (
                "this needs a dataset outside them" if re.fullmatch(ID_PATTERN, name) else f"{quote(name)} is not one"
            )
            raise ForbiddenError("confined", f"Your key is confined to names like {listing(self.only)}, and {cause}.")

    def require_unconfined(self, deed: str) -> None:
        if self.only:
            raise ForbiddenError("confined", f"{deed} needs a key that is not confined to some names.")


ANONYMOUS = Caller("anonymous", Role.ADMIN)
OPERATOR = Caller("operator", Role.ADMIN)

# Set for each request. It follows the request into threads, and travels to child processes with the `Context`.
_current: ContextVar[Caller] = ContextVar("caller", default=OPERATOR)
current = _current.get
set_current = _current.set


@contextmanager
def acting_as(caller: Caller) -> Iterator[None]:
    token = _current.set(caller)
    try:
        yield
    finally:
        _current.reset(token)


@cache
def regex_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches a name that fits any pattern, in syntax that PostgreSQL shares. No match runs past a double quote."""
    choices = "|".join(patterns).replace(".", "[.]").replace("?", '[^"]').replace("*", '[^"]*')
    return re.compile(f"(?:{choices})")
