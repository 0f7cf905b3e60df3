"""Removing what a log has kept for long enough."""

from datetime import datetime, timedelta
from itertools import takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.services.access import audit
from app.storage import decision_erasures, decision_outcomes, decisions
from app.storage.decision_blocks import unpack
from app.storage.decision_tables import BlockRow, LogRow
from app.storage.decisions import ROWS_PER_STEP
from app.storage.store import Store
from app.storage.tables import now
from oddsmith.errors import ConflictError

ACTOR = "retention"
# Entries may stay this much longer, so that a busy log is trimmed, and audited, in batches.
_GRACE_SHARE, _LONGEST_GRACE = 0.01, timedelta(hours=1)


def check_nothing_goes(session: Session, log: LogRow, days: float | None) -> None:
    """Refuse a new or shorter retention that would remove entries at once."""
    if days is None or (log.retention_days is not None and days >= log.retention_days):
        return
    limit = now() - timedelta(days=days)
    rows, outcomes = decisions.count_before(session, log, limit), decision_outcomes.count(session, log, before=limit)
    if rows or outcomes:
        losses = [f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in (("decision", rows), ("outcome", outcomes)) if n]
        raise ConflictError(
            "would_delete",
            f"Keeping {days:g} days would delete the {' and '.join(losses)} from before {limit:%Y-%m-%d %H:%M} UTC. "
            "That cannot be undone, so it needs `confirm`.",
        )


def expire(store: Store) -> bool:
    """Take one short step for each log that is overdue, and tell whether any was."""
    with store.read() as session:
        logs = session.scalars(select(LogRow).where(LogRow.retention_days.is_not(None)))
        overdue = [(log, limit) for log in logs if (limit := _limit_if_overdue(session, log))]
    for log, limit in overdue:
        _remove_oldest(store, log, limit)
    return bool(overdue)


def _limit_if_overdue(session: Session, log: LogRow) -> datetime | None:
    kept = timedelta(days=log.retention_days or 0)
    limit = now() - kept
    latest = limit - min(kept * _GRACE_SHARE, _LONGEST_GRACE)
    oldest = decisions.oldest_time(session, log)
    is_overdue = (oldest is not None and oldest < latest) or decision_outcomes.reported_before(session, log, latest, 1)
    return limit if is_overdue else None


def _remove_oldest(store: Store, seen: LogRow, limit: datetime) -> None:
    """An outcome goes when it is old itself, or with the last decision of its id.

    Finding which decisions are the last reads the whole index, so that is done before the lock is taken.
    """
    with store.read() as session:
        oldest = decisions.page_from(session, seen, 0, BlockRow.predicted_at, BlockRow.ids, rows=ROWS_PER_STEP)
        expired = list(takewhile(lambda block: block.predicted_at < limit, oldest))
        ids = unpack(*(block.ids for block in expired))
        settled = decision_outcomes.known_among(session, seen, ids)
        orphans = settled - decisions.logged_among(session, seen, settled, after=expired[-1].start) if ids else set()
    with store.step() as session:
        log = session.get(LogRow, seen.position)
        if log is None or log.name is None or log.retention_days != seen.retention_days:
            return
        decision_erasures.forget(session, log, ids)
        rows = decisions.remove_through(session, log, expired[-1].start) if expired else 0
        old = decision_outcomes.reported_before(session, log, limit, ROWS_PER_STEP)
        outcomes = decision_outcomes.remove(session, log, orphans.union(old))
        if rows or outcomes:  # Another worker may have been first.
            audit.record(
                session, ACTOR, "log.expired", log.name, rows=rows, outcomes=outcomes, before=limit.isoformat()
            )
