"""Copying a live store into an empty one: a backup, a restore, or a move between databases."""

import shutil
from contextlib import ExitStack

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from app.errors import ConflictError, NotFoundError
from app.storage.files import seal
from app.storage.store import IDENTITY_FILE, Store
from app.storage.tables import FILE_TABLES, Base, IdentityRow


def copy_store(source: Store, destination: Store) -> None:
    if not (source.folder / IDENTITY_FILE).exists():
        raise NotFoundError("not_found", f"There is no store in {source.folder}.")
    source.prepare()
    if destination.folder.exists() and any(not path.name.startswith(".") for path in destination.folder.iterdir()):
        raise ConflictError("not_empty", f"{destination.folder} is not empty. Name a new or empty folder.")
    destination.prepare()
    with ExitStack() as stack:
        held = stack.enter_context(source.files.scratch())
        # Writers wait only for the snapshot and the links, which keep a file even if it is deleted meanwhile.
        with source.write():
            snapshot = stack.enter_context(source.read())
            rows = [row for table in FILE_TABLES for row in snapshot.scalars(select(table)) if row.checksum]
            for row in rows:
                (held / row.id).hardlink_to(source.files.place(row))
        # Until the rows are committed the copy has files but the wrong identity, so a half-made one cannot be served.
        seal(shutil.copyfile(source.folder / IDENTITY_FILE, destination.folder / IDENTITY_FILE))
        for row in rows:
            seal(shutil.copyfile(held / row.id, destination.files.place(row)))
            destination.files.path(row)
        with destination.write() as target:
            _copy_rows(snapshot, target)
    destination.engine.dispose()


def _copy_rows(source: Session, target: Session) -> None:
    target.execute(delete(IdentityRow))
    for table in Base.metadata.sorted_tables:
        for rows in source.execute(select(table)).mappings().partitions(1000):
            target.execute(insert(table), [dict(row) for row in rows])
        if "position" in table.c and target.get_bind().dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, "position")
            target.execute(select(func.setval(sequence, func.coalesce(func.max(table.c.position), 0) + 1, False)))
