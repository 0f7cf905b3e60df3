"""A version in memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from oddsmith.scoring.model import Model

from app.storage.tables import StoredFile


class VersionSource(NamedTuple):
    """All that loading a version needs, so that a child process can do it while the database is down.

    `overrides` are the parts of the model that are not in `file`, which several versions may share.
    """

    id: str
    name: str
    version: int
    file: StoredFile
    overrides: dict[str, Any]


@dataclass(frozen=True)
class ServedModel:
    id: str
    name: str
    version: int
    model: Model
    source: VersionSource
