"""The store's files. Each is written in a scratch folder, sealed, then recorded by a transaction, and never changes."""

import fcntl
import hashlib
import os
import shutil
import sys
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.storage.database import Database
from app.storage.scratch import is_abandoned, scratch_folder
from app.storage.tables import FILE_TABLES, FileRecord, StoredFile, new_id
from oddsmith.errors import UnavailableError


@dataclass(frozen=True)
class Sealed:
    """A finished file that is safely stored, but that no row owns yet."""

    path: Path
    checksum: str
    id: str


class Files(ABC):
    """What holds wherever the files are kept. `root` is a local folder."""

    def __init__(self, root: Path, database: Database) -> None:
        self.root = root
        self._scratch = root / "scratch"
        self._database = database

    def create_folders(self) -> None:
        self._scratch.mkdir(exist_ok=True)

    def scratch(self) -> AbstractContextManager[Path]:
        """A folder that is removed afterwards, by `tidy` if this process dies."""
        return scratch_folder(self._scratch)

    def seal(self, path: Path) -> Sealed:
        """The slow half of storing a file. Call it before the transaction, never within one."""
        sync(path)
        return Sealed(path, checksum_of(path), new_id())

    def add(self, session: Session, row: FileRecord, file: Sealed | None) -> None:
        """Records a row together with its file. If the transaction fails, `sweep` removes the file."""
        if file:
            row.id, row.file_id, row.checksum = row.id or file.id, file.id, file.checksum
        session.add(row)
        session.flush()
        if file:
            self._keep(session, row.file, file.path)

    def share(self, session: Session, row: FileRecord, source: FileRecord) -> None:
        """Records a row that has the file of `source`, a row of the same table that this session has read."""
        row.file_id, row.checksum = source.file.id, source.checksum
        session.add(row)
        session.flush()

    def path(self, owner: FileRecord | StoredFile) -> Path:
        """The file on this machine, verified against its checksum."""
        file = owner.file if isinstance(owner, FileRecord) else owner
        if path := self._verified(file):
            return path
        raise UnavailableError(
            "damaged_file",
            f"The stored file {file} is missing or damaged: it does not match its checksum. "
            "Restore it from a backup, or upload or train again.",
        )

    def sweep(self) -> None:
        """Removes the files that no row needs.

        They are listed before the write lock is taken. Whoever was adding one of them has by then committed or
        failed, and no id is used twice, so the rest can be removed at leisure.
        """
        self.tidy()
        found = self.ids()
        with self._database.write() as session:
            needed = self._needed(session)
        self.keep_only(needed, among=found)

    def keep_only(self, needed: set[str], among: set[str]) -> None:
        self._remove(among - needed)

    def tidy(self) -> None:
        """The part of the sweep that concerns this machine alone."""
        for folder in self.abandoned_scratch():
            shutil.rmtree(folder, ignore_errors=True)

    def abandoned_scratch(self) -> list[Path]:
        """The sign of a crash: a process that dies while it adds a file leaves its scratch folder too."""
        return [folder for folder in self._scratch.iterdir() if is_abandoned(folder)]

    def _needed(self, session: Session) -> set[str]:
        queries = (
            select(func.coalesce(table.file_id, table.id)).where(table.checksum.is_not(None)) for table in FILE_TABLES
        )
        return {file_id for query in queries for file_id in session.scalars(query)}

    @abstractmethod
    def ids(self) -> set[str]:
        """Of every file that is kept, needed or not."""

    @abstractmethod
    def copy_out(self, file: StoredFile, target: Path) -> None:
        """Raises FileNotFoundError if the file is not there."""

    @abstractmethod
    def move_in(self, file: StoredFile, source: Path) -> None: ...

    @abstractmethod
    def read_marker(self, name: str) -> str | None:
        """A marker is a line of text beside the files."""

    @abstractmethod
    def write_marker(self, name: str, text: str) -> None: ...

    @abstractmethod
    def rename_marker(self, name: str, new_name: str) -> None: ...

    @abstractmethod
    def _keep(self, session: Session, file: StoredFile, sealed_at: Path) -> None:
        """The quick half of storing a file, within the transaction."""

    @abstractmethod
    def _verified(self, file: StoredFile) -> Path | None: ...

    @abstractmethod
    def _remove(self, ids: set[str]) -> None: ...


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_intact(path: Path, checksum: str) -> bool:
    """A process reads each file once, and again only if it has been touched."""
    try:
        found = path.stat()
        return _remembered_checksum(path, found.st_size, found.st_ctime_ns) == checksum
    except FileNotFoundError:
        return False


@lru_cache(maxsize=1024)
def _remembered_checksum(path: Path, _size: int, _changed_at: int) -> str:
    return checksum_of(path)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "darwin":  # There, fsync leaves the bytes in the drive's cache.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
