"""Finding the blocks that hold an id, at a cost that hardly grows with the log.

An entry in a B-tree for each decision would cost more than all the rest of logging it. So the newest blocks are simply
scanned, and a worker indexes them together once there are enough. The index is a hash table for each run of consecutive
decisions, stored by bucket: adding to it rewrites one run, and a look-up reads one bucket of each run.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, delete, insert, select, update
from sqlalchemy.orm import Session

from app.storage.database import Database
from app.storage.decision_blocks import HASH, hashes_of
from app.storage.decision_tables import BlockRow, BucketRow, LogRow

Entries = NDArray[np.void]

# These three are part of the stored format. An entry's `start` is that of its block.
_RUN_ROWS = 2**16
_BUCKETS = 256
_ENTRY = np.dtype([("hash", HASH), ("start", "<i8")])
_MOST_UNINDEXED_BLOCKS = 512
_MOST_BLOCKS_PER_STEP = 5000


def keep_up(database: Database) -> bool:
    """Take one step for each log that has enough decisions to index, and tell whether any had."""
    with database.read() as session:
        logs = session.scalars(select(LogRow).where(LogRow.name.is_not(None)))
        due = [log.position for log in logs if _is_due(session, log)]
    for position in due:
        with database.step() as session:
            if (log := session.get(LogRow, position)) and log.name:
                catch_up(session, log)
    return bool(due)


def catch_up(session: Session, log: LogRow) -> None:
    """Index the next blocks, up to a run's worth."""
    if (end := min(log.written, log.indexed + _RUN_ROWS)) > log.indexed:
        end = min(end, _start_of_unindexed(session, log, _MOST_BLOCKS_PER_STEP) or end)
        entries = _unindexed(session, log, BlockRow.start < end)
        for run, added in _grouped(entries, entries["start"] // _RUN_ROWS):
            _put_run(session, log, run, np.concatenate([_read(session, *_in_run(log, run)), added]))
        log.indexed = end


def likely_starts(session: Session, log: LogRow, ids: Iterable[str]) -> list[int]:
    """The blocks that hold these ids, oldest first, and now and then one that holds another id with the same hash."""
    hashes, newest = hashes_of(ids), _unindexed(session, log)
    starts = set(newest["start"][np.isin(newest["hash"], hashes)].tolist())
    for bucket, wanted in _grouped(hashes, hashes % _BUCKETS):
        entries = _read(session, BucketRow.log == log.position, BucketRow.bucket == bucket)
        starts.update(entries["start"][np.isin(entries["hash"], wanted)].tolist())
    return sorted(starts)


def forget(session: Session, log: LogRow, start: int, id_hash: int) -> None:
    """Removes a block's entries for one hash."""
    place = (BucketRow.log == log.position, BucketRow.bucket == id_hash % _BUCKETS, BucketRow.run == start // _RUN_ROWS)
    entries = _read(session, *place)
    kept = entries[(entries["hash"] != id_hash) | (entries["start"] != start)]
    session.execute(update(BucketRow).where(*place).values(entries=kept.tobytes()))


def forget_through(session: Session, log: LogRow, start: int) -> None:
    """Removes the entries of the block at `start` and of all before it."""
    run = start // _RUN_ROWS
    entries = _read(session, *_in_run(log, run))
    _put_run(session, log, run, entries[entries["start"] > start])
    session.execute(delete(BucketRow).where(*_every_bucket(log), BucketRow.run < run))


def _is_due(session: Session, log: LogRow) -> bool:
    rows = log.written - log.indexed
    if rows <= _MOST_UNINDEXED_BLOCKS or rows >= _RUN_ROWS:
        return rows >= _RUN_ROWS
    return _start_of_unindexed(session, log, _MOST_UNINDEXED_BLOCKS) is not None


def _start_of_unindexed(session: Session, log: LogRow, skipped: int) -> int | None:
    starts = select(BlockRow.start).where(BlockRow.log == log.position, BlockRow.start >= log.indexed)
    return session.scalar(starts.order_by(BlockRow.start).offset(skipped).limit(1))


def _unindexed(session: Session, log: LogRow, *where: ColumnElement[bool]) -> Entries:
    newest = select(BlockRow.start, BlockRow.hashes).where(BlockRow.log == log.position, BlockRow.start >= log.indexed)
    blocks = session.execute(newest.where(*where)).all()
    hashes = np.frombuffer(b"".join(hashes for _, hashes in blocks), HASH)
    entries = np.empty(len(hashes), _ENTRY)
    entries["hash"] = hashes
    entries["start"] = np.repeat([start for start, _ in blocks], [len(own) // HASH.itemsize for _, own in blocks])
    return entries


def _read(session: Session, *where: ColumnElement[bool]) -> Entries:
    return np.frombuffer(b"".join(session.scalars(select(BucketRow.entries).where(*where))), _ENTRY)


def _put_run(session: Session, log: LogRow, run: int, entries: Entries) -> None:
    session.execute(delete(BucketRow).where(*_in_run(log, run)))
    if buckets := [
        {"log": log.position, "bucket": bucket, "run": run, "entries": own.tobytes()}
        for bucket, own in _grouped(entries, (entries["hash"] % _BUCKETS).astype(np.uint8))
    ]:
        session.connection().execute(insert(BucketRow), buckets)


def _in_run(log: LogRow, run: int) -> tuple[ColumnElement[bool], ...]:
    return *_every_bucket(log), BucketRow.run == run


def _every_bucket(log: LogRow) -> tuple[ColumnElement[bool], ...]:
    """Naming them all lets the database seek a run within each."""
    return BucketRow.log == log.position, BucketRow.bucket.in_(range(_BUCKETS))


def _grouped(items: NDArray[Any], keys: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(items.take(order), firsts)[1:], strict=True)
