"""The outcomes reported for a log's ids: one for each, whether or not it has a decision yet."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import orjson
from sqlalchemy import Row, bindparam, delete, func, select, text
from sqlalchemy.orm import Session

from app.storage.decision_tables import LogRow, OutcomeRow
from app.storage.decisions import chunks
from app.storage.tables import UtcDateTime

_PAGE = 20_000
# The database unpacks a JSON object, which spares Python a call for each id while the write lock is held.
_PUT = (
    "INSERT INTO outcomes (log, id, outcome, reported_at) SELECT :log, key, value, :at FROM {pairs} WHERE true "
    "ON CONFLICT (log, id) DO UPDATE SET outcome = excluded.outcome, reported_at = excluded.reported_at"
)
_UNPACKED = {"sqlite": "json_each(:outcomes)", "postgresql": "json_each_text(CAST(:outcomes AS json))"}


def put(session: Session, log: LogRow, outcomes: Mapping[str, str], at: datetime) -> None:
    """Store outcomes by id, in place of any that those ids had."""
    statement = text(_PUT.format(pairs=_UNPACKED[session.connection().dialect.name]))
    values = {"log": log.position, "outcomes": orjson.dumps(outcomes).decode()}
    session.execute(statement.bindparams(bindparam("at", at, UtcDateTime)), values)


def get(session: Session, log: LogRow, decision_id: str) -> str | None:
    return session.scalar(select(OutcomeRow.outcome).filter_by(log=log.position, id=decision_id))


def count(session: Session, log: LogRow, before: datetime | None = None) -> int:
    older = [] if before is None else [OutcomeRow.reported_at < before]
    return session.scalar(select(func.count()).where(OutcomeRow.log == log.position, *older)) or 0


def known_among(session: Session, log: LogRow, ids: Collection[str]) -> set[str]:
    known = select(OutcomeRow.id).filter_by(log=log.position)
    return {each for some in chunks(list(ids), _PAGE) for each in session.scalars(known.where(OutcomeRow.id.in_(some)))}


def page_after(session: Session, log: LogRow, last_id: str) -> Sequence[Row[str, str]]:
    """The next ids and their outcomes, in the order of the ids."""
    following = select(OutcomeRow.id, OutcomeRow.outcome).where(OutcomeRow.log == log.position, OutcomeRow.id > last_id)
    return session.execute(following.order_by(OutcomeRow.id).limit(_PAGE)).all()


def reported_before(session: Session, log: LogRow, moment: datetime, most: int) -> Sequence[str]:
    """The ids of the oldest outcomes."""
    older = select(OutcomeRow.id).where(OutcomeRow.log == log.position, OutcomeRow.reported_at < moment)
    return session.scalars(older.order_by(OutcomeRow.reported_at).limit(most)).all()


def remove(session: Session, log: LogRow, ids: Collection[str]) -> int:
    """Says how many there were."""
    of_log = delete(OutcomeRow).filter_by(log=log.position)
    return sum(
        session.connection().execute(of_log.where(OutcomeRow.id.in_(some))).rowcount
        for some in chunks(list(ids), _PAGE)
    )
