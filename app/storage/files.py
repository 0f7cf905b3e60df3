"""Files in the store. Each is written in a scratch folder, then moved into place by the transaction that records it."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import UnavailableError
from app.storage.tables import FILE_TABLES, FileRecord, new_id

_SCRATCH = "scratch"
_LOCK = ".lock"
_SECONDS_TO_TAKE_LOCK = 2


@dataclass(frozen=True)
class Sealed:
    """A finished file that is safely on disk, in a scratch folder."""

    path: Path
    checksum: str


def seal(path: Path) -> Sealed:
    """The slow half of storing a file, done before the transaction."""
    sync(path)
    return Sealed(path, checksum_of(path))


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Files:
    def __init__(self, root: Path) -> None:
        self.root = root

    def create_folders(self) -> None:
        for name in (_SCRATCH, *(table.folder for table in FILE_TABLES)):
            (self.root / name).mkdir(parents=True, exist_ok=True)

    def holds_any(self) -> bool:
        return any(any((self.root / table.folder).iterdir()) for table in FILE_TABLES)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that is removed afterwards, by `sweep` if this process dies and so lets go of the lock."""
        folder = self.root / _SCRATCH / new_id()
        folder.mkdir()
        try:
            with (folder / _LOCK).open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def add(self, session: Session, row: FileRecord, file: Sealed | None) -> None:
        """Records a row together with its file. If the transaction fails, `sweep` removes the file."""
        row.checksum = file.checksum if file else None
        session.add(row)
        session.flush()
        if file:
            sync(file.path.replace(self.place(row)).parent)

    def path(self, row: FileRecord) -> Path:
        """The row's file, verified against its checksum."""
        path = self.place(row)
        with suppress(FileNotFoundError):
            found = path.stat()
            if _remembered_checksum(path, found.st_size, found.st_ctime_ns) == row.checksum:
                return path
        raise UnavailableError(
            "damaged_file",
            f"The stored file {row.folder}/{row.id} is missing or damaged: it does not match its checksum. "
            "Restore it from a backup, or upload or train again.",
        )

    def sweep(self, session: Session) -> None:
        """Removes what no row owns. Needs a writing session, so that no file is being added meanwhile."""
        for table in FILE_TABLES:
            owned = set(session.scalars(select(table.id)))
            for path in (self.root / table.folder).iterdir():
                if path.name not in owned and path.is_file():
                    path.unlink(missing_ok=True)
        for folder in self.abandoned_scratch():
            shutil.rmtree(folder, ignore_errors=True)

    def abandoned_scratch(self) -> list[Path]:
        """The sign of a crash: a process that dies while it adds a file leaves its scratch folder too."""
        return [folder for folder in (self.root / _SCRATCH).iterdir() if _is_abandoned(folder)]

    def place(self, row: FileRecord) -> Path:
        return self.root / row.folder / row.id


@lru_cache(maxsize=1024)
def _remembered_checksum(path: Path, _size: int, _changed_at: int) -> str:
    return checksum_of(path)


def _is_abandoned(folder: Path) -> bool:
    try:
        if time.time() - folder.stat().st_mtime < _SECONDS_TO_TAKE_LOCK:
            return False
        with suppress(FileNotFoundError), (folder / _LOCK).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
