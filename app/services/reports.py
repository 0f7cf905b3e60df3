"""Storing what jobs find out about models. Evaluations, comparisons, scorings and drift checks are all kept alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.schemas.common import Page, Paging, Resource
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs.submission import Save, Work
from app.services.records import find_by_id, is_named, page_of, resource_fields
from app.services.registry import models
from app.storage.files import Sealed
from app.storage.tables import ReportRow, VersionRow

Report = TypeVar("Report", bound=Resource)


@dataclass(frozen=True)
class Reports(Generic[Report]):
    kind: str
    shape: type[Report]

    def saver(self, work: Work, findings: BaseModel, version_id: str | None, file: Path | Sealed | None = None) -> Save:
        """`findings` holds the report's fields but those of `Resource`. A report is deleted with its version."""
        sealed = work.context.store.files.seal(file) if isinstance(file, Path) else file
        document: dict[str, Any] = findings.model_dump(mode="json")

        def save(session: Session) -> Report:
            if version_id:
                models.find_by_version_id(session, version_id)
            row = ReportRow(kind=self.kind, version_id=version_id, document=document, created_by=work.actor)
            work.context.store.files.add(session, row, sealed)
            return self._shape(row)

        return save

    def get(self, context: Context, report_id: str) -> Report:
        with context.store.read() as session:
            return self._shape(self._find(session, report_id))

    def file(self, context: Context, report_id: str) -> Path:
        with context.store.read() as session:
            row = self._find(session, report_id)
        return context.store.files.path(row)

    def page(self, context: Context, paging: Paging, model: str | None = None) -> Page[Report]:
        """`model` is a bare name, for all its versions, or a reference to one."""
        where = [ReportRow.kind == self.kind]
        with context.store.read() as session:
            if model and "@" in model:
                where.append(ReportRow.version_id == models.find(session, model).id)
            elif model:
                where.append(ReportRow.version_id.in_(select(VersionRow.id).where(is_named(VersionRow.name, model))))
            return page_of(session, ReportRow, paging, self._shape, *where)

    def delete(self, context: Context, caller: Caller, report_id: str) -> None:
        with context.store.write() as session:
            session.delete(self._find(session, report_id))
            audit.record(session, caller.name, f"{self.kind}.deleted", report_id)
        context.store.sweep()

    def _find(self, session: Session, report_id: str) -> ReportRow:
        return find_by_id(session, ReportRow, self.kind.replace("_", " "), report_id, ReportRow.kind == self.kind)

    def _shape(self, row: ReportRow) -> Report:
        return self.shape.model_validate(row.document | resource_fields(row))
