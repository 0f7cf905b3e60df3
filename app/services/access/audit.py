"""Who did what, and when. An entry is committed with the change that it describes."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.schemas.access import AuditEntry
from app.schemas.common import Page, Paging
from app.services.context import Context
from app.services.records import is_named, page_of
from app.storage.tables import AuditRow


def record(session: Session, actor: str, action: str, subject: str, **details: object) -> AuditRow:
    entry = AuditRow(created_by=actor, action=action, subject=subject, details=details)
    session.add(entry)
    return entry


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
