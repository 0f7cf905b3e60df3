"""Adding to a decision log. It runs up to a thousand times a second, so it speaks the driver's own SQL.

On PostgreSQL an append is one statement, which commits by itself. It takes no store-wide lock, and a process that
freezes holds none at all, as the server never waits for it with a transaction open.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, CursorResult, bindparam, text
from sqlalchemy.exc import DBAPIError

from app.storage.decision_blocks import Block, Layout

_SERIALIZATION_FAILURE = "40001"
_INSERT = f"INSERT INTO decision_blocks (log, start, version, predicted_at, caller, {', '.join(Block._fields)})"
_SQLITE_COUNT = """
    UPDATE decision_counts SET written = written + :rows, made_up_ids = made_up_ids + :made_up_ids
    WHERE log = (SELECT position FROM decision_logs WHERE name = :name AND first_version <= :version)
    RETURNING log, written - :rows
"""
_SQLITE_INSERT = f"{_INSERT} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_POSTGRESQL_APPEND = f"""
    WITH counted AS (
        UPDATE decision_counts SET written = written + %(rows)s, made_up_ids = made_up_ids + %(made_up_ids)s
        WHERE log = (SELECT position FROM decision_logs WHERE name = %(name)s AND first_version <= %(version)s)
        RETURNING log, written - %(rows)s AS first
    )
    {_INSERT}
    SELECT log, first + place, %(version)s, %(at)s, caller, rows, ids, hashes, numbers, cells, details
    FROM counted, unnest(
        %(places)s::bigint[], %(callers)s::text[], %(sizes)s::integer[],
        %(ids)b::bytea[], %(hashes)b::bytea[], %(numbers)b::bytea[], %(cells)b::bytea[], %(details)b::bytea[]
    ) AS blocks (place, caller, rows, ids, hashes, numbers, cells, details)
"""
_DESCRIBE = text(
    "INSERT INTO decision_layouts (log, version, document) SELECT position, :version, :document FROM decision_logs "
    "WHERE name = :name AND first_version <= :version ON CONFLICT DO NOTHING"
).bindparams(bindparam("document", type_=JSON))


class Addition(NamedTuple):
    """One version's decisions. Each block is paired with the name of its caller."""

    name: str
    version: int
    blocks: Sequence[tuple[str, Block]]
    made_up_ids: int = 0


def describe_version(connection: Connection, name: str, version: int, layout: Layout) -> None:
    """Store what a version's blocks hold, which must precede the first of them."""
    described = {"name": name, "version": version, "document": layout.model_dump(mode="json")}
    _execute(lambda: connection.execute(_DESCRIBE, described))


def append(connection: Connection, addition: Addition, at: datetime) -> bool:
    """Add blocks to the end of a log, on a connection from `Database.append`. False if the model has been deleted."""
    name, version, blocks, made_up_ids = addition
    *places, rows = accumulate((block.rows for _, block in blocks), initial=0)
    counts = {"name": name, "version": version, "rows": rows, "made_up_ids": made_up_ids}
    at = at.astimezone(UTC).replace(tzinfo=None)
    if connection.dialect.name == "sqlite":
        if (counted := connection.exec_driver_sql(_SQLITE_COUNT, counts).first()) is None:
            return False
        (log, first), moment = counted, at.isoformat(" ", "microseconds")
        connection.exec_driver_sql(
            _SQLITE_INSERT,
            [
                (log, first + place, version, moment, by, *block)
                for place, (by, block) in zip(places, blocks, strict=True)
            ],
        )
        return True
    arrays: dict[str, Any] = {field: [getattr(block, field) for _, block in blocks] for field in Block._fields}
    arrays |= {"sizes": arrays.pop("rows"), "places": places, "callers": [caller for caller, _ in blocks]}
    return _execute(lambda: connection.exec_driver_sql(_POSTGRESQL_APPEND, arrays | counts | {"at": at})) > 0


def _execute(statement: Callable[[], CursorResult[Any]]) -> int:
    """Count the rows that a statement adds. On its own it has the server's default isolation level, and above READ
    COMMITTED it must be run again whenever another process was first."""
    while True:
        try:
            return statement().rowcount
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) != _SERIALIZATION_FAILURE:
                raise
