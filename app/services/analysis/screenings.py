"""Weighing each column of a dataset against the outcome, before any model is fitted."""

from pydantic import BaseModel

from app.schemas.common import DatasetId, Page, Paging
from app.schemas.screenings import Screening, ScreeningFindings, ScreeningRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.records import page_of, resource_fields
from app.services.registry import datasets
from app.services.reports import Reports
from app.storage.tables import ReportRow
from oddsmith.evaluation import outcome_bias
from oddsmith.training.building.screened import ScreeningSpec, check

REPORTS = Reports("screening", Screening)


class ScreeningPayload(BaseModel):
    dataset: DatasetId
    spec: ScreeningSpec


def start(context: Context, caller: Caller, request: ScreeningRequest) -> AnyJob:
    with context.store.read() as session:
        dataset = datasets.as_reply(datasets.find(session, request.dataset))
    spec = ScreeningSpec(**request.model_dump(exclude={"dataset"}))
    check(spec, dataset.columns, dataset.rows, context.settings, dataset.reading.missing_values)
    payload = ScreeningPayload(dataset=datasets.identify(dataset), spec=spec)
    return submission.submit(context, caller, TASK, request, payload)


def page(context: Context, paging: Paging, dataset: str | None = None) -> Page[Screening]:
    where = [ReportRow.kind == REPORTS.kind]
    with context.store.read() as session:
        if dataset:
            where.append(ReportRow.document["dataset", "id"].as_string() == datasets.find(session, dataset).id)
        return page_of(session, ReportRow, paging, lambda row: Screening(**row.document | resource_fields(row)), *where)


def _screen(work: Work, payload: ScreeningPayload) -> Save:
    from oddsmith.training.building.screening import screen  # SciPy stays out of the API process

    table = datasets.open_table(work.context, payload.dataset.id)
    found = screen(table, payload.spec, work.context.settings, work.progress)
    found.warnings += outcome_bias.inherited(datasets.get(work.context, payload.dataset.id).warnings)
    return REPORTS.saver(work, ScreeningFindings(**dict(found), dataset=payload.dataset), None)


TASK = Task(REPORTS.kind, ScreeningPayload, _screen)
