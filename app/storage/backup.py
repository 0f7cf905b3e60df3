"""Copying a live store into an empty one: a backup, a restore, or a move between databases."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session, load_only

from app.errors import ConflictError, NotFoundError, UnavailableError
from app.storage.files import seal, sync
from app.storage.store import IDENTITY_FILE, Store
from app.storage.tables import FILE_TABLES, Base, FileRecord, IdentityRow


def copy_store(source: Store, destination: Store) -> None:
    """A damaged file does not stop the rest from being copied, but is reported at the end."""
    if not (source.folder / IDENTITY_FILE).exists():
        raise NotFoundError("not_found", f"There is no store in {source.folder}.")
    source.prepare()
    if any(path.is_file() and not path.name.startswith(".") for path in destination.folder.rglob("*")):
        raise ConflictError("not_empty", f"{destination.folder} is not empty. Name a new or empty folder.")
    destination.prepare()
    # Until the rows are committed the copy has the wrong identity, so a half-made one cannot be served.
    sync(shutil.copyfile(source.folder / IDENTITY_FILE, destination.folder / IDENTITY_FILE))
    with ExitStack() as stack:
        held = stack.enter_context(source.files.scratch())
        # Writers wait only for the snapshot and the links, which keep a file even if it is deleted meanwhile.
        with source.write():
            snapshot = stack.enter_context(source.read())
            rows = _rows_with_files(snapshot)
            for row in rows:
                with suppress(FileNotFoundError):
                    (held / row.id).hardlink_to(source.files.place(row))
        damaged = [f"{row.folder}/{row.id}" for row in rows if not _copy_file(held / row.id, row, destination)]
        for table in FILE_TABLES:
            sync(destination.folder / table.folder)
        with destination.write() as target:
            _copy_rows(snapshot, target)
    destination.engine.dispose()
    if damaged:
        raise UnavailableError(
            "damaged_file", f"Everything else was copied, but these files are missing or damaged: {', '.join(damaged)}."
        )


def _rows_with_files(session: Session) -> list[FileRecord]:
    queries = (select(table).options(load_only(table.id, table.checksum)) for table in FILE_TABLES)
    return [row for query in queries for row in session.scalars(query) if row.checksum]


def _copy_file(path: Path, row: FileRecord, destination: Store) -> bool:
    return path.exists() and seal(shutil.copyfile(path, destination.files.place(row))).checksum == row.checksum


def _copy_rows(source: Session, target: Session) -> None:
    target.execute(delete(IdentityRow))
    for table in Base.metadata.sorted_tables:
        for rows in source.execute(select(table)).mappings().partitions(1000):
            target.execute(insert(table), [dict(row) for row in rows])
        if "position" in table.c and target.get_bind().dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, "position")
            target.execute(select(func.setval(sequence, func.coalesce(func.max(table.c.position), 0) + 1, False)))
