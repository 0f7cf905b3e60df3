"""Adding to a decision log, finding ids in it, and removing from it."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Engine, Row, bindparam, delete, func, insert, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.storage import decision_index as index
from app.storage.decision_blocks import HASH, Block, Layout, hashes_of, unpack, without
from app.storage.decision_tables import BlockRow, LayoutRow, LogRow, OutcomeRow

Key = TypeVar("Key")

_BLOCKS_PER_QUERY = 200
_JOURNAL_SECONDS = 0.25
# Built once, since the recorder runs them up to a thousand times a second.
_RESERVE = (
    update(LogRow)
    .where(LogRow.name == bindparam("model"))
    .values(written=LogRow.written + bindparam("rows"), unindexed_blocks=LogRow.unindexed_blocks + bindparam("blocks"))
    .returning(LogRow.position, LogRow.written, LogRow.indexed, LogRow.unindexed_blocks)
)
_ADD_BLOCK = insert(BlockRow)


def find_log(session: Session, name: str) -> LogRow | None:
    return session.scalar(select(LogRow).filter_by(name=name))


def append(session: Session, name: str, version: int, blocks: Sequence[Block], at: datetime) -> int:
    """Adds blocks to the end of a model's log. Returns the log's key."""
    connection, rows = session.connection(), sum(block.rows for block in blocks)
    reserved = connection.execute(_RESERVE, {"model": name, "rows": rows, "blocks": len(blocks)})
    log, written, indexed, unindexed_blocks = reserved.one()
    starts = accumulate((block.rows for block in blocks[:-1]), initial=written - rows)
    shared = {"log": log, "version": version, "predicted_at": at}
    connection.execute(
        _ADD_BLOCK, [shared | block._asdict() | {"start": start} for start, block in zip(starts, blocks, strict=True)]
    )
    if index.is_due(written - indexed, unindexed_blocks):
        index.catch_up(session, session.get_one(LogRow, log, populate_existing=True))
        session.flush()
    return int(log)


def describe_version(session: Session, log: int, version: int, layout: Layout) -> None:
    session.merge(LayoutRow(log=log, version=version, document=layout.model_dump(mode="json")))


def layout(session: Session, log: LogRow, version: int) -> Layout:
    return Layout.model_validate(session.get_one(LayoutRow, (log.position, version)).document)


def blocks_holding(session: Session, log: LogRow, decision_id: str) -> Iterator[BlockRow]:
    """Newest first."""
    for start in reversed(index.likely_starts(session, log, [decision_id])):
        block = session.get_one(BlockRow, (log.position, start))
        if decision_id in unpack(block.ids):
            yield block


def logged_among(session: Session, log: LogRow, ids: Collection[str]) -> set[str]:
    """Those of the ids that have a decision."""
    wanted, found = set(ids), set()
    for starts in chunks(index.likely_starts(session, log, wanted), _BLOCKS_PER_QUERY):
        likely = select(BlockRow.ids).where(BlockRow.log == log.position, BlockRow.start.in_(starts))
        found |= wanted.intersection(unpack(*session.scalars(likely)))
    return found


def page_from(
    session: Session, log: LogRow, start: int, *columns: InstrumentedAttribute[Any], rows: int = 20_000
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Blocks from `start` on, oldest first, with about `rows` decisions in all. Empty past `log.written`."""
    first = session.scalar(
        select(func.min(BlockRow.start)).where(BlockRow.log == log.position, BlockRow.start >= start)
    )
    if first is None:
        return []
    within = BlockRow.start.between(first, min(first + rows, log.written) - 1)
    page = select(BlockRow.start, *columns).where(BlockRow.log == log.position, within)
    return session.execute(page.order_by(BlockRow.start)).all()


def versions_that_answered(session: Session, log: LogRow, since: datetime, until: datetime) -> list[int]:
    """Those with a decision between two moments, both included."""
    between = select(BlockRow.start).where(BlockRow.log == log.position, BlockRow.predicted_at.between(since, until))
    answered = between.where(BlockRow.version == LayoutRow.version).exists()
    return sorted(session.scalars(select(LayoutRow.version).where(LayoutRow.log == log.position, answered)))


def oldest_time(session: Session, log: LogRow) -> datetime | None:
    oldest = select(BlockRow.predicted_at).filter_by(log=log.position).order_by(BlockRow.start).limit(1)
    return session.scalar(oldest)


def erase(session: Session, log: LogRow, decision_id: str) -> int:
    """Removes an id's decisions, and says how many there were."""
    erased, id_hash = 0, int(hashes_of([decision_id])[0])
    for row in blocks_holding(session, log, decision_id):
        rest = without(decision_id, row.ids, row.numbers, row.cells)
        erased += row.rows - rest.rows
        if id_hash not in np.frombuffer(rest.hashes, HASH):
            index.forget(session, log, row.start, id_hash)
        if rest.rows:
            session.execute(update(BlockRow).filter_by(log=log.position, start=row.start).values(rest._asdict()))
        else:
            session.delete(row)
    log.removed += erased
    return erased


def empty_journal(engine: Engine) -> None:
    """Rids SQLite's files of the old copies of erased rows. Writers wait meanwhile, so it gives way to a long read."""
    if engine.dialect.name == "sqlite":
        with closing(sqlite3.connect(str(engine.url.database), timeout=_JOURNAL_SECONDS)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def remove_through(session: Session, log: LogRow, start: int) -> int:
    """Removes the block at `start` and all before it, and says how many decisions they held."""
    old: tuple[ColumnElement[bool], ...] = (BlockRow.log == log.position, BlockRow.start <= start)
    removed = session.scalar(select(func.sum(BlockRow.rows)).where(*old)) or 0
    session.execute(delete(BlockRow).where(*old))
    index.forget_through(session, log, start)
    log.removed += removed
    return removed


def drop(session: Session, name: str) -> int:
    """Stops and empties a model's log, and says how many decisions it held."""
    if (log := find_log(session, name)) is None:
        return 0
    log.recording = False
    session.execute(delete(OutcomeRow).filter_by(log=log.position))
    return remove_through(session, log, log.written)


def chunks(keys: Sequence[Key], size: int) -> Iterator[Sequence[Key]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
