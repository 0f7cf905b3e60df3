"""What the operator's commands do to a store. It brings in the service's libraries, so it is imported on use."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from app.schemas.access import Key, Role
from app.services.access import keys
from app.services.caches import FRESH_SECONDS
from app.services.context import Context
from app.settings import Settings
from app.storage.backup import copy_store
from app.storage.store import FORMAT, IDENTITY_FILE, Store
from app.storage.tables import now
from oddsmith.errors import NotFoundError


class Operator:
    """A change to the keys returns only once every process must have noticed it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def create_key(self, name: str, role: str, only: Sequence[str], expires_at: datetime | None) -> str:
        secret = keys.create(self._opened(), name, Role(role), only, expires_at)
        time.sleep(FRESH_SECONDS)
        return secret

    def has_made_keys(self) -> bool:
        return bool(keys.list_keys(self._opened()))

    def revoke_key(self, name: str) -> None:
        keys.revoke(self._opened(), name)
        time.sleep(FRESH_SECONDS)

    def describe_keys(self) -> Iterator[str]:
        for key in keys.list_keys(self._opened()):
            only = f"  only {' '.join(key.only)}" if key.only else ""
            yield f"{key.name:<24} {key.role:<8} created {key.created_at:%Y-%m-%d %H:%M}  {_state(key)}{only}"

    def back_up(self, destination: Path) -> None:
        copy_store(Store.of(self.settings), Store(destination))

    def restore(self, source: Path) -> None:
        copy_store(Store(source), restored := Store.of(self.settings))
        restored.prepare(force=True)

    def migrate(self, *, force: bool) -> str:
        store = Store.of(self.settings)
        if store.files.read_marker(IDENTITY_FILE) is None:
            raise NotFoundError("not_found", f"There is no store in {store.files}.")
        found = store.format()
        store.prepare(force=force)
        return f"The store has format {FORMAT}" + (", as it had." if found == FORMAT else f", and had {found}.")

    def _opened(self) -> Context:
        context = Context(self.settings)
        context.store.open()
        return context


def _state(key: Key) -> str:
    if key.revoked_at:
        return f"revoked {key.revoked_at:%Y-%m-%d %H:%M}"
    if key.expires_at:
        return f"{'valid until' if key.expires_at > now() else 'expired'} {key.expires_at:%Y-%m-%d %H:%M}"
    return "valid"
