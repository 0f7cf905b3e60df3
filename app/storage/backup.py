"""Copying a live store into an empty one: a backup, a restore, or a move between databases or to a bucket."""

from typing import Any

from sqlalchemy import JSON, LargeBinary, MetaData, Table, delete, event, func, insert, select
from sqlalchemy.orm import Session

from app.storage.files import Files, checksum_of
from app.storage.store import IDENTITY_FILE, SCHEMA, Store
from app.storage.tables import FILE_TABLES, IdentityRow, StoredFile, UploadRow
from oddsmith.errors import ConflictError, NotFoundError, UnavailableError

# Rows in memory at once. One that holds a document or a block of decisions may take megabytes.
_SMALL_ROWS = 5000
_LARGE_ROWS = 50
_COPIED_TABLES = SCHEMA.tables.keys() - {UploadRow.__tablename__}


def copy_store(source: Store, destination: Store) -> None:
    """Copy a consistent snapshot, for which no writer waits. A damaged file is reported after the rest are copied.

    The source is only read, and the copy has its format, even if that is an older release's.
    """
    identity = source.files.read_marker(IDENTITY_FILE)
    if identity is None:
        raise NotFoundError("not_found", f"There is no store in {source.files}.")
    source_format = source.format() or ""
    with source.read() as session:
        source.check_identity(session.scalar(select(IdentityRow.id)) if source_format else None, identity)
    _check_empty(destination)
    destination.prepare(source_format)
    # Until the rows are committed the copy has the wrong identity, so a half-made one cannot be served.
    destination.files.write_marker(IDENTITY_FILE, identity)
    schema = _schema_of(source)
    copied: set[StoredFile] = set()
    while True:
        with source.read() as snapshot:
            wanted = _recorded_files(snapshot, schema)
            copied |= {file for file in wanted - copied if _copy_file(file, source.files, destination.files)}
            damaged = wanted - copied
            with source.read() as present:
                if damaged - _recorded_files(present, schema):
                    continue  # Not damaged but deleted since the snapshot, so a later one will do without it.
            _copy_rows(snapshot, schema, destination)
            break
    destination.files.keep_only({file.id for file in wanted}, among=destination.files.ids())
    destination.engine.dispose()
    if damaged:
        names = ", ".join(sorted(map(str, damaged)))
        raise UnavailableError(
            "damaged_file", f"Everything else was copied, but these files are missing or damaged: {names}."
        )


def _schema_of(store: Store) -> MetaData:
    """Read the tables from the database, since an older format's are not the ones that this release declares."""
    schema = MetaData()

    @event.listens_for(schema, "column_reflect")
    def keep_nulls(_inspector: object, _table: Table, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    with store.read() as session:
        schema.reflect(session.connection(), only=lambda name, _: name in _COPIED_TABLES)
    return schema


def _recorded_files(session: Session, schema: MetaData) -> set[StoredFile]:
    files = set()
    for owner in FILE_TABLES:
        columns = schema.tables[owner.__tablename__].columns
        rows = session.execute(select(columns.id, columns.get("file_id", columns.id), columns.checksum))
        files |= {StoredFile(owner.folder, shared or own, checksum) for own, shared, checksum in rows if checksum}
    return files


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


def _copy_rows(source: Session, schema: MetaData, destination: Store) -> None:
    copies = _schema_of(destination)
    with destination.write() as target:
        target.execute(delete(IdentityRow))
        for table in schema.sorted_tables:
            _copy_table(table, source, copies.tables[table.name], target)


def _copy_table(table: Table, source: Session, copy: Table, target: Session) -> None:
    is_large = any(isinstance(column.type, JSON | LargeBinary) for column in table.columns)
    streamed = select(table).execution_options(yield_per=_LARGE_ROWS if is_large else _SMALL_ROWS)
    names = table.columns.keys()
    for rows in source.connection().execute(streamed).partitions():
        target.connection().execute(insert(copy), [dict(zip(names, row, strict=True)) for row in rows])
    if (serial := copy.autoincrement_column) is not None and target.get_bind().dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        target.execute(select(func.setval(sequence, func.coalesce(func.max(serial), 0) + 1, False)))
