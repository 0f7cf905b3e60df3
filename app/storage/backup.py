"""Copying a live store into an empty one: a backup, a restore, or a move between databases or to a bucket."""

from sqlalchemy import JSON, LargeBinary, Table, delete, func, insert, select
from sqlalchemy.orm import Session

from app.storage.files import Files, checksum_of, recorded_files
from app.storage.store import IDENTITY_FILE, SCHEMA, Store
from app.storage.tables import IdentityRow, StoredFile, UploadRow
from oddsmith.errors import ConflictError, NotFoundError, UnavailableError

# Rows in memory at once. One that holds a document or a block of decisions may take megabytes.
_SMALL_ROWS = 5000
_LARGE_ROWS = 50


def copy_store(source: Store, destination: Store) -> None:
    """Copies a consistent snapshot, for which no writer waits. A damaged file is reported after the rest are copied."""
    identity = source.files.read_marker(IDENTITY_FILE)
    if identity is None:
        raise NotFoundError("not_found", f"There is no store in {source.files}.")
    source.prepare()
    _check_empty(destination)
    destination.prepare()
    # Until the rows are committed the copy has the wrong identity, so a half-made one cannot be served.
    destination.files.write_marker(IDENTITY_FILE, identity)
    copied: set[StoredFile] = set()
    while True:
        with source.read() as snapshot:
            wanted = recorded_files(snapshot)
            copied |= {file for file in wanted - copied if _copy_file(file, source.files, destination.files)}
            damaged = wanted - copied
            with source.read() as present:
                if damaged - recorded_files(present):
                    continue  # Not damaged but deleted since the snapshot, so a later one will do without it.
            with destination.write() as target:
                _copy_rows(snapshot, target)
            break
    destination.sweep()
    destination.engine.dispose()
    if damaged:
        names = ", ".join(sorted(map(str, damaged)))
        raise UnavailableError(
            "damaged_file", f"Everything else was copied, but these files are missing or damaged: {names}."
        )


def _check_empty(store: Store) -> None:
    if any(path.is_file() and not path.name.startswith(".") for path in store.folder.rglob("*")):
        raise ConflictError("not_empty", f"{store.folder} is not empty. Name a new or empty folder.")
    if store.files.read_marker(IDENTITY_FILE) or store.files.ids():
        raise ConflictError("not_empty", f"{store.files} is not empty. Name a new prefix in the bucket.")


def _copy_file(file: StoredFile, source: Files, destination: Files) -> bool:
    """Whether it was there, and sound."""
    with destination.scratch() as scratch:
        copy = scratch / file.id
        try:
            source.copy_out(file, copy)
        except FileNotFoundError:
            return False
        is_sound = checksum_of(copy) == file.checksum
        destination.move_in(file, copy)
    return is_sound


def _copy_rows(source: Session, target: Session) -> None:
    target.execute(delete(IdentityRow))
    for table in SCHEMA.sorted_tables:
        if table is not UploadRow.__table__:
            _copy_table(table, source, target)


def _copy_table(table: Table, source: Session, target: Session) -> None:
    is_large = any(isinstance(column.type, JSON | LargeBinary) for column in table.columns)
    streamed = select(table).execution_options(yield_per=_LARGE_ROWS if is_large else _SMALL_ROWS)
    names = table.columns.keys()
    for rows in source.connection().execute(streamed).partitions():
        target.connection().execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])
    if (serial := table.autoincrement_column) is not None and target.get_bind().dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        target.execute(select(func.setval(sequence, func.coalesce(func.max(serial), 0) + 1, False)))
