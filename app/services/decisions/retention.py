"""Removing what a log has kept for long enough."""

from datetime import timedelta
from itertools import takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.services.access import audit
from app.storage import decision_outcomes, decisions
from app.storage.decision_blocks import unpack
from app.storage.decision_tables import BlockRow, LogRow
from app.storage.store import Store
from app.storage.tables import now

ACTOR = "retention"
# Predictions wait while a step holds the write lock.
_ROWS_PER_STEP = 5000
# Entries may stay this much longer, so that a busy log is trimmed, and audited, in batches.
_GRACE_SHARE, _LONGEST_GRACE = 0.01, timedelta(hours=1)


def expire(store: Store) -> None:
    """Takes one short step for each log that is overdue. Call it often."""
    with store.read() as session:
        logs = session.scalars(select(LogRow).where(LogRow.retention_days.is_not(None)))
        overdue = [log.position for log in logs if _is_overdue(session, log)]
    for position in overdue:
        with store.write() as session:
            log = session.get_one(LogRow, position)
            if _is_overdue(session, log):  # Its settings may have changed, or another worker been first.
                _remove_oldest(session, log)


def _is_overdue(session: Session, log: LogRow) -> bool:
    if log.retention_days is None:
        return False
    kept = timedelta(days=log.retention_days)
    limit = now() - kept - min(kept * _GRACE_SHARE, _LONGEST_GRACE)
    oldest = decisions.oldest_time(session, log)
    return (oldest is not None and oldest < limit) or bool(decision_outcomes.reported_before(session, log, limit, 1))


def _remove_oldest(session: Session, log: LogRow) -> None:
    """An outcome goes when it is old itself, or with the last decision of its id."""
    assert log.retention_days is not None
    limit = now() - timedelta(days=log.retention_days)
    oldest = decisions.page_from(session, log, 0, BlockRow.predicted_at, BlockRow.ids, rows=_ROWS_PER_STEP)
    expired = list(takewhile(lambda block: block.predicted_at < limit, oldest))
    rows = decisions.remove_through(session, log, expired[-1].start) if expired else 0
    settled = decision_outcomes.known_among(session, log, unpack(*(block.ids for block in expired)))
    orphans = settled - decisions.logged_among(session, log, settled)
    old = decision_outcomes.reported_before(session, log, limit, _ROWS_PER_STEP)
    outcomes = decision_outcomes.remove(session, log, orphans.union(old))
    audit.record(session, ACTOR, "log.expired", log.name, rows=rows, outcomes=outcomes, before=limit.isoformat())
