"""Storing any number of outcomes, all or none, without a long transaction.

A batch is first staged as pages, which nothing reads. One small transaction then accepts it. Accepted batches are
applied in their turn, a page at a time, by whoever reported them or, should that process die, by a worker.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import orjson
from sqlalchemy import ColumnElement, delete, exists, insert, select
from sqlalchemy.orm import Session

from app.storage import decision_erasures, decision_outcomes
from app.storage.database import Database
from app.storage.decision_tables import LogRow, OutcomeBatchRow, OutcomePageRow
from app.storage.decisions import chunks
from app.storage.tables import now
from oddsmith.errors import UnavailableError

_PAGE_IDS = 2000
_PAGES_PER_STEP = 20
_ABANDONED_AFTER = timedelta(minutes=10)


def pages_of(outcomes: Mapping[str, str]) -> list[bytes]:
    """Cut outcomes into pages in the order of their ids, so that each page touches little of the table."""
    return [orjson.dumps({each: outcomes[each] for each in ids}) for ids in chunks(sorted(outcomes), _PAGE_IDS)]


def stage(database: Database, log: LogRow, pages: Sequence[bytes]) -> str:
    """Write a batch that is not yet accepted, and give its id."""
    with database.write() as session:
        session.add(batch := OutcomeBatchRow(log=log.position))
    for some in chunks(pages, _PAGES_PER_STEP):
        with database.step() as session:
            session.execute(insert(OutcomePageRow), [{"batch": batch.id, "outcomes": page} for page in some])
    return batch.id


def accept(session: Session, batch_id: str, turn: int) -> None:
    """Have a staged batch applied, after all those with a lower `turn`."""
    if (batch := session.get(OutcomeBatchRow, batch_id)) is None:
        raise UnavailableError("database_unavailable", "The outcomes took too long to store, so none was. Try again.")
    batch.turn, batch.reported_at = turn, now()


def finish(database: Database, log: LogRow, batch_id: str) -> None:
    """Apply the log's batches until this one is done. If it was not accepted, leave it to `tidy`."""
    while True:
        with database.step() as session:
            if session.scalar(select(OutcomeBatchRow.turn).filter_by(id=batch_id)) is None:
                return
            _apply_next(session, OutcomeBatchRow.log == log.position)


def tidy(database: Database) -> bool:
    """Take one step in applying accepted batches and removing abandoned ones. Tell whether there was any to take."""
    is_accepted = OutcomeBatchRow.turn.is_not(None)
    is_old = OutcomeBatchRow.reported_at < now() - _ABANDONED_AFTER
    strays = select(OutcomePageRow.position).where(OutcomePageRow.batch.not_in(select(OutcomeBatchRow.id)))
    with database.read() as session:
        if not session.scalar(select(exists().where(is_accepted | is_old) | strays.exists())):
            return False
    with database.step() as session:
        _apply_next(session)
        session.execute(delete(OutcomeBatchRow).where(~is_accepted, is_old))
        session.execute(delete(OutcomePageRow).where(OutcomePageRow.position.in_(strays.limit(_PAGES_PER_STEP))))
    return True


def _apply_next(session: Session, *where: ColumnElement[bool]) -> None:
    accepted = select(OutcomeBatchRow).where(OutcomeBatchRow.turn.is_not(None), *where)
    if (batch := session.scalar(accepted.order_by(OutcomeBatchRow.turn).limit(1))) is None:
        return
    page = session.scalar(select(OutcomePageRow).filter_by(batch=batch.id).order_by(OutcomePageRow.position).limit(1))
    if page is None:
        session.delete(batch)
        return
    log, outcomes = session.get_one(LogRow, batch.log), orjson.loads(page.outcomes)
    for erased in decision_erasures.erased_among(session, log, outcomes):  # Since the batch was staged.
        del outcomes[erased]
    decision_outcomes.put(session, log, outcomes, batch.reported_at)
    session.delete(page)
