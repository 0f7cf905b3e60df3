"""What the operator's commands do to a store. It brings in the service's libraries, so it is imported on use."""

import time
from collections.abc import Iterator
from pathlib import Path

from app.schemas.access import Role
from app.services.access import keys
from app.services.caches import FRESH_SECONDS
from app.services.context import Context
from app.settings import Settings
from app.storage.backup import copy_store
from app.storage.store import Store


class Operator:
    """A change to the keys returns only once every process must have noticed it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def create_key(self, name: str, role: str) -> str:
        secret = keys.create(self._opened(), name, Role(role))
        time.sleep(FRESH_SECONDS)
        return secret

    def revoke_key(self, name: str) -> None:
        keys.revoke(self._opened(), name)
        time.sleep(FRESH_SECONDS)

    def describe_keys(self) -> Iterator[str]:
        for key in keys.list_keys(self._opened()):
            state = f"revoked {key.revoked_at:%Y-%m-%d %H:%M}" if key.revoked_at else "valid"
            yield f"{key.name:<24} {key.role:<8} created {key.created_at:%Y-%m-%d %H:%M}  {state}"

    def back_up(self, destination: Path) -> None:
        copy_store(Store.of(self.settings), Store(destination))

    def restore(self, source: Path) -> None:
        copy_store(Store(source), Store.of(self.settings))

    def _opened(self) -> Context:
        context = Context(self.settings)
        context.store.prepare()
        return context
