"""Opening a decision log, finding ids in it, and removing from it."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Row, delete, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.storage import decision_index as index
from app.storage.database import Database
from app.storage.decision_blocks import HASH, Block, Layout, hashes_of, unpack
from app.storage.decision_tables import (
    BlockRow,
    BucketRow,
    CountRow,
    ErasureRow,
    LayoutRow,
    LogRow,
    OutcomeBatchRow,
    OutcomePageRow,
    OutcomeRow,
)
from app.storage.tables import VersionRow
from oddsmith.errors import NotFoundError

Key = TypeVar("Key")

# What one step of bulk work may remove. On SQLite, decisions wait for a step.
ROWS_PER_STEP = 2500
_BUCKETS_PER_STEP = 256
_BLOCKS_PER_QUERY = 200


def find_log(session: Session, name: str) -> LogRow | None:
    return session.scalar(select(LogRow).filter_by(name=name))


def reread(session: Session, log: LogRow) -> LogRow:
    """Read a log again in a later transaction of the same work, which must stop if its model has been deleted."""
    if (current := session.get(LogRow, log.position)) is None or current.name is None:
        raise NotFoundError("not_found", f"{log.name} has just been deleted, and its log with it.")
    return current


def add_log(session: Session, name: str, id_column: str) -> LogRow:
    """Give a model an empty log, which is not recording yet."""
    first_version = session.scalar(select(func.min(VersionRow.version)).filter_by(name=name)) or 0
    session.add(log := LogRow(name=name, first_version=first_version, id_column=id_column, recording=False))
    session.flush()
    session.add(CountRow(log=log.position))
    return log


def layout(session: Session, log: LogRow, version: int) -> Layout:
    return Layout.model_validate(session.get_one(LayoutRow, (log.position, version)).document)


def blocks_holding(session: Session, log: LogRow, decision_id: str) -> Iterator[BlockRow]:
    """Find the blocks that hold an id, newest first."""
    for start in reversed(index.likely_starts(session, log, [decision_id])):
        block = session.get_one(BlockRow, (log.position, start))
        if decision_id in unpack(block.ids):
            yield block


def newest_blocks(session: Session, log: LogRow, through: int, most: int) -> Iterator[BlockRow]:
    """Read the blocks that start no later than `through`, newest first."""
    starts = select(BlockRow.start).where(BlockRow.log == log.position, BlockRow.start <= through)
    for start in session.scalars(starts.order_by(BlockRow.start.desc()).limit(most)).all():
        yield session.get_one(BlockRow, (log.position, start))


def logged_among(session: Session, log: LogRow, ids: Collection[str], after: int = -1) -> set[str]:
    """Find those of the ids that have a decision in a block that starts later than `after`."""
    wanted, found = set(ids), set()
    later = [start for start in index.likely_starts(session, log, wanted) if start > after] if wanted else []
    for starts in chunks(later, _BLOCKS_PER_QUERY):
        likely = select(BlockRow.ids).where(BlockRow.log == log.position, BlockRow.start.in_(starts))
        found |= wanted.intersection(unpack(*session.scalars(likely)))
    return found


def page_from(
    session: Session, log: LogRow, start: int, *columns: InstrumentedAttribute[Any], rows: int = 20_000
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Read blocks from `start` on, oldest first, with about `rows` decisions in all. None lies past `log.written`."""
    if (first := _first_start(session, log, start)) is None:
        return []
    within = BlockRow.start.between(first, min(first + rows, log.written) - 1)
    page = select(BlockRow.start, *columns).where(BlockRow.log == log.position, within)
    return session.execute(page.order_by(BlockRow.start)).all()


def versions_that_answered(session: Session, log: LogRow, since: datetime, until: datetime) -> list[int]:
    """List those with a decision between two moments, both included."""
    between = select(BlockRow.start).where(BlockRow.log == log.position, BlockRow.predicted_at.between(since, until))
    answered = between.where(BlockRow.version == LayoutRow.version).exists()
    return sorted(session.scalars(select(LayoutRow.version).where(LayoutRow.log == log.position, answered)))


def oldest_time(session: Session, log: LogRow) -> datetime | None:
    oldest = select(BlockRow.predicted_at).filter_by(log=log.position).order_by(BlockRow.start).limit(1)
    return session.scalar(oldest)


def count_before(session: Session, log: LogRow, moment: datetime) -> int:
    older = select(func.sum(BlockRow.rows)).where(BlockRow.log == log.position, BlockRow.predicted_at < moment)
    return session.scalar(older) or 0


def erase(session: Session, log: LogRow, decision_id: str, starts: Sequence[int]) -> int:
    """Remove an id's decisions from the blocks at `starts`, and count them."""
    erased, id_hash = 0, int(hashes_of([decision_id])[0])
    for row in session.scalars(select(BlockRow).where(BlockRow.log == log.position, BlockRow.start.in_(starts))).all():
        rest = Block(row.rows, row.ids, row.hashes, row.numbers, row.cells, row.details or b"").without(decision_id)
        erased += row.rows - rest.rows
        if id_hash not in np.frombuffer(rest.hashes, HASH):
            index.forget(session, log, row.start, id_hash)
        if rest.rows:
            session.execute(update(BlockRow).filter_by(log=log.position, start=row.start).values(rest._asdict()))
        else:
            session.delete(row)
    log.removed += erased
    return erased


def remove_through(session: Session, log: LogRow, start: int) -> int:
    """Remove the block at `start` and all before it, and count the decisions that they held."""
    old: tuple[ColumnElement[bool], ...] = (BlockRow.log == log.position, BlockRow.start <= start)
    removed = session.scalar(select(func.sum(BlockRow.rows)).where(*old)) or 0
    session.execute(delete(BlockRow).where(*old))
    index.forget_through(session, log, start)
    log.removed += removed
    return removed


def drop(session: Session, name: str) -> int:
    """Put a model's log out of reach at once, and count its decisions. `purge` then removes its rows."""
    if (log := find_log(session, name)) is None:
        return 0
    held = log.written - log.removed
    log.name, log.recording, log.retention_days = None, False, None
    return held


def purge(database: Database) -> bool:
    """Take one step in removing the logs that were dropped. Tell whether there was any to take."""
    dropped = select(LogRow).where(LogRow.name.is_(None)).order_by(LogRow.position).limit(1)
    with database.read() as session:
        if session.scalar(dropped) is None:
            return False
    with database.step() as session:
        log = session.scalar(dropped)
        is_gone = log is not None and _purge_some(session, log)
    if is_gone:
        database.empty_journal()
    return True


def chunks(keys: Sequence[Key], size: int) -> Iterator[Sequence[Key]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))


def _first_start(session: Session, log: LogRow, least: int = 0) -> int | None:
    return session.scalar(select(func.min(BlockRow.start)).where(BlockRow.log == log.position, BlockRow.start >= least))


def _purge_some(session: Session, log: LogRow) -> bool:
    """Remove a step's worth of a log, and tell whether all of it has now gone."""
    # First, since it waits for an append that is under way, and none can follow.
    session.execute(delete(CountRow).filter_by(log=log.position))
    if (first := _first_start(session, log)) is not None:
        session.execute(delete(BlockRow).where(BlockRow.log == log.position, BlockRow.start < first + ROWS_PER_STEP))
        return False
    batches = select(OutcomeBatchRow.id).filter_by(log=log.position)
    parts: list[tuple[InstrumentedAttribute[Any], ColumnElement[bool], int]] = [
        (OutcomePageRow.position, OutcomePageRow.batch.in_(batches), 20),
        (OutcomeBatchRow.id, OutcomeBatchRow.log == log.position, ROWS_PER_STEP),
        (OutcomeRow.id, OutcomeRow.log == log.position, ROWS_PER_STEP),
        (ErasureRow.digest, ErasureRow.log == log.position, ROWS_PER_STEP),
        (BucketRow.bucket, BucketRow.log == log.position, _BUCKETS_PER_STEP),
        (LayoutRow.version, LayoutRow.log == log.position, ROWS_PER_STEP),
    ]
    for key, of_log, most in parts:
        some = select(key).where(of_log).order_by(key).limit(most).correlate(None)
        if session.connection().execute(delete(key.class_).where(of_log, key.in_(some))).rowcount >= most:
            return False
    session.delete(log)
    return True
