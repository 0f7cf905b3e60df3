"""The outcomes reported for a log's ids: one for each, whether or not it has a decision yet."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import orjson
from sqlalchemy import Row, bindparam, delete, func, select, text
from sqlalchemy.orm import Session

from app.storage.decision_tables import LogRow, OutcomeRow
from app.storage.decisions import chunks
from app.storage.tables import UtcDateTime

_PAGE = 20_000
# The database unpacks a JSON array of ids, which spares Python a call for each while the write lock is held.
_PUT = (
    "INSERT INTO outcomes (log, id, outcome, reported_at) SELECT :log, value, :outcome, :at FROM {ids} WHERE true "
    "ON CONFLICT (log, id) DO UPDATE SET outcome = excluded.outcome, reported_at = excluded.reported_at"
)
_UNPACKED = {"sqlite": "json_each(:ids)", "postgresql": "json_array_elements_text(CAST(:ids AS json))"}


def put(session: Session, log: LogRow, outcomes: Mapping[str, str], at: datetime) -> None:
    """Stores outcomes by id, in place of any that those ids had."""
    ids_by_outcome = defaultdict(list)
    for decision_id, outcome in outcomes.items():
        ids_by_outcome[outcome].append(decision_id)
    statement = text(_PUT.format(ids=_UNPACKED[session.connection().dialect.name])).bindparams(
        bindparam("at", at, UtcDateTime)
    )
    for outcome, ids in ids_by_outcome.items():
        for some in chunks(sorted(ids), _PAGE):
            session.execute(statement, {"log": log.position, "outcome": outcome, "ids": orjson.dumps(some).decode()})


def get(session: Session, log: LogRow, decision_id: str) -> str | None:
    return session.scalar(select(OutcomeRow.outcome).filter_by(log=log.position, id=decision_id))


def count(session: Session, log: LogRow) -> int:
    return session.scalar(select(func.count()).where(OutcomeRow.log == log.position)) or 0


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
