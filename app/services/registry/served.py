"""A version in memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from app.storage.tables import StoredFile
from oddsmith.scoring.model import Model


class VersionSource(NamedTuple):
    """All that loading a version needs, so that a child process can do it while the database is down.

    `own_parts` are the parts of the model that are not in `file`, which several versions may share.
    """

    id: str
    name: str
    version: int
    file: StoredFile
    own_parts: dict[str, Any]


@dataclass(frozen=True)
class ServedModel:
    id: str
    name: str
    version: int
    model: Model
    source: VersionSource
