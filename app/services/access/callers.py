"""Who is asking."""

from dataclasses import dataclass

from app.schemas.access import Role
from oddsmith.errors import ForbiddenError

_RANK = {role: rank for rank, role in enumerate(Role)}


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    idempotency_key: str | None = None

    def has(self, role: Role) -> bool:
        return _RANK[self.role] >= _RANK[role]

    def require(self, role: Role, deed: str = "This") -> None:
        if not self.has(role):
            raise ForbiddenError("forbidden", f"{deed} needs a key with the {role} role; yours has {self.role}.")


ANONYMOUS = Caller("anonymous", Role.ADMIN)
OPERATOR = Caller("operator", Role.ADMIN)
