"""Keeps a key that was made with `--only` to the models and datasets whose names match.

No route or service checks for itself. Every name or id from a request is looked up through `services.records`, which
adds `visible`; every new row passes `_check_new_rows`; and the cache of references is a `ReferenceCache`. Queries
that keep the store sound, such as the sweep's, are left to see every row.
"""

import json
import re
from collections.abc import Callable, Iterator

from sqlalchemy import ColumnElement, String, cast, event, false, select, true, union
from sqlalchemy.orm import Session

from app.services.access import callers
from app.services.caches import RecentAnswers
from app.storage.tables import AliasRow, AuditRow, DatasetRow, JobRow, ReportRow, VersionRow

NAMED_TABLES = (DatasetRow, VersionRow, AliasRow)
_ID = re.compile(f'"({callers.ID_PATTERN})"')


def visible(table: type) -> ColumnElement[bool]:
    """Selects the rows that the current caller may see. A table with no rule here shows a confined key nothing."""
    patterns = callers.current().only
    if not patterns:
        return true()
    name = callers.regex_of(patterns).pattern
    if issubclass(table, NAMED_TABLES):
        return table.name.regexp_match(f"^{name}$")
    if issubclass(table, JobRow | ReportRow):
        return cast(table.names, String).regexp_match(rf'^\[("{name}",? ?)+\]$')
    if issubclass(table, AuditRow):
        return table.subject.regexp_match(f"^{name}$") & ~table.action.startswith("key.")
    return false()


class ReferenceCache(RecentAnswers[str]):
    """Version ids by reference. All callers share it, so a confined one is checked before it answers."""

    def get(self, question: str) -> str | None:
        caller = callers.current()
        return None if caller.only and not caller.sees(question.partition("@")[0]) else super().get(question)

    def refresh(self, question: str, ask: Callable[[], str]) -> str:
        callers.current().require_sight_of(question.partition("@")[0])
        return super().refresh(question, ask)


@event.listens_for(Session, "before_flush")
def _check_new_rows(session: Session, *_: object) -> None:
    """Notes which names a new job or report tells of, and refuses any new row that its maker could not see."""
    for row in session.new:
        if isinstance(row, JobRow):
            made = [row.payload["name"]] if row.payload.get("name") else []
            names = row.names = _names_in(session, row.payload, *made)
        elif isinstance(row, ReportRow):
            names = row.names = _names_in(session, [row.version_id, row.document])
        else:
            names = [row.name] if isinstance(row, NAMED_TABLES) else []
        for name in names:
            callers.current().require_sight_of(name)


def _names_in(session: Session, document: object, *more: str) -> list[str]:
    """Finds the models and datasets that a document mentions: by id, or as a `ModelId` or a `DatasetId`."""
    ids = set(_ID.findall(json.dumps(document)))
    by_id = union(*(select(table.name).where(table.id.in_(ids)) for table in (DatasetRow, VersionRow)))
    return sorted({*session.scalars(by_id), *_identified_in(document), *more})


def _identified_in(value: object) -> Iterator[str]:
    if isinstance(value, dict) and value.keys() in ({"name", "version"}, {"id", "name", "sha256"}):
        yield value["name"]
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _identified_in(part)
