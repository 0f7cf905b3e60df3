"""Who did, read or was refused what, and when. An entry for a change is committed with that change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.logs import log
from app.schemas.access import AuditEntry
from app.schemas.common import Page, Paging
from app.services.access import callers
from app.services.context import Context
from app.services.records import is_named, page_of
from app.storage.tables import AuditRow, DatasetRow, ReportRow


class Entry(NamedTuple):
    """An entry that goes with no change, and is still to be written."""

    actor: str
    action: str
    subject: str
    details: dict[str, Any]


_reads: ContextVar[list[Entry]] = ContextVar("reads")


def record(session: Session, actor: str, action: str, subject: str, **details: object) -> AuditRow:
    entry = AuditRow(created_by=actor, action=action, subject=subject, details=details)
    session.add(entry)
    return entry


def note_read(subject: str, what: str, **details: object) -> None:
    """Notes that the current request shows customers' data. Its route writes the entry before it replies."""
    _reads.get([]).append(Entry(callers.current().name, "read", subject, {"what": what, **details}))


@contextmanager
def collecting_reads() -> Iterator[list[Entry]]:
    reads: list[Entry] = []
    token = _reads.set(reads)
    try:
        yield reads
    finally:
        _reads.reset(token)


def note_download(context: Context, reference: str) -> None:
    """Notes a read of a version's export, of a dataset, or of each model and dataset that a report tells of."""
    with context.store.read() as session:
        names = session.scalar(select(ReportRow.names).where(is_named(ReportRow.id, reference)))
        names = names or list(session.scalars(select(DatasetRow.name).where(is_named(DatasetRow.id, reference))))
    for name in names or [reference.partition("@")[0]]:
        note_read(name, "download" if names else "export", reference=reference)


def write(context: Context, entries: Sequence[Entry]) -> None:
    """Commits entries. While the database takes no writes they go to the log, so that reading goes on."""
    try:
        with context.store.write() as session:
            for entry in entries:
                record(session, entry.actor, entry.action, entry.subject, **entry.details)
    except SQLAlchemyError:
        for entry in entries:
            log.error("audit_entry_not_stored", **entry._asdict())


def list_entries(
    context: Context, paging: Paging, subject: str | None = None, actions: Sequence[str] = ()
) -> Page[AuditEntry]:
    where = [] if subject is None else [is_named(AuditRow.subject, subject)]
    where += [AuditRow.action.in_(actions)] if actions else []
    with context.store.read() as session:
        return page_of(session, AuditRow, paging, _shape, *where)


def _shape(row: AuditRow) -> AuditEntry:
    return AuditEntry(
        at=row.created_at, actor=row.created_by, action=row.action, subject=row.subject, details=row.details
    )
