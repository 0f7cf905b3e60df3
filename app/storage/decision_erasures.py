"""The ids that were erased from a log, which are remembered only by their digests."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.storage.decision_tables import ErasureRow, LogRow
from app.storage.decisions import chunks, logged_among

_DIGESTS_PER_QUERY = 5000


def digest_of(decision_id: str) -> str:
    return hashlib.sha256(decision_id.encode()).hexdigest()


def remember(session: Session, log: LogRow, decision_id: str) -> None:
    session.merge(ErasureRow(log=log.position, digest=digest_of(decision_id)))


def erased_among(session: Session, log: LogRow, ids: Iterable[str]) -> set[str]:
    """Find those that were erased, and have had no decision since."""
    remembered = _remembered_among(session, log, ids)
    return remembered - logged_among(session, log, remembered)


def forget(session: Session, log: LogRow, ids: Iterable[str]) -> None:
    """Forget that these ids were erased. They have had a decision since, and it is about to go."""
    if digests := list(map(digest_of, _remembered_among(session, log, ids))):
        session.execute(delete(ErasureRow).where(ErasureRow.log == log.position, ErasureRow.digest.in_(digests)))


def _remembered_among(session: Session, log: LogRow, ids: Iterable[str]) -> set[str]:
    digests = select(ErasureRow.digest).filter_by(log=log.position)
    if session.scalar(digests.limit(1)) is None:
        return set()
    id_of = {digest_of(each): each for each in ids}
    queries = (digests.where(ErasureRow.digest.in_(some)) for some in chunks(list(id_of), _DIGESTS_PER_QUERY))
    return {id_of[digest] for query in queries for digest in session.scalars(query)}
