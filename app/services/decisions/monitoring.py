"""Reporting on a model period by period, from its log or from a dated table."""

from pydantic import BaseModel

from app.schemas.common import DatasetId, ModelId
from app.schemas.decisions import MonitoringFindings, MonitoringReport, MonitoringRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.decisions.selection import Selection
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import datasets, loading, models
from app.services.reports import Reports
from oddsmith.evaluation.plots import Format
from oddsmith.monitoring.periods import MonitoringPlot
from oddsmith.tabular.periods import Period
from oddsmith.training.checks import require_columns

REPORTS = Reports("monitoring_report", MonitoringReport)


class DatedTable(BaseModel):
    dataset: DatasetId
    date_column: str


class MonitoringPayload(BaseModel):
    version_id: str
    period: Period
    source: Selection | DatedTable


def start(context: Context, caller: Caller, request: MonitoringRequest) -> AnyJob:
    source: Selection | DatedTable
    with context.store.read() as session:
        named = models.find(session, request.model)
        if request.dataset is None or request.date_column is None:
            source = Selection.of(session, named, request)
        else:
            dataset = datasets.as_reply(datasets.find(session, request.dataset))
            needed = [*models.as_reply(session, named).input_names, request.date_column]
            require_columns(needed, dataset.column_names)
            source = DatedTable(dataset=datasets.identify(dataset), date_column=request.date_column)
    payload = MonitoringPayload(version_id=named.id, period=request.period, source=source)
    return submission.submit(context, caller, TASK, request, payload)


def plot(context: Context, report_id: str, name: MonitoringPlot, image_format: Format) -> bytes:
    """For child processes: it brings matplotlib into memory."""
    from oddsmith.evaluation.plots.monitoring import draw_timeline

    report = REPORTS.get(context, report_id)
    subject = (
        f"{report.model.reference} on {report.dataset.name}" if report.dataset else f"The log of {report.model.name}"
    )
    return draw_timeline(name, report, subject, image_format)


def _report(work: Work, payload: MonitoringPayload) -> Save:
    from app.services.decisions import timelines

    served, source = loading.load(work.context, payload.version_id), payload.source
    if isinstance(source, Selection):
        timeline, dataset, date_column = timelines.of_log(work, served, source, payload.period), None, None
    else:
        dataset, date_column = source.dataset, source.date_column
        timeline = timelines.of_dataset(work, served, dataset.id, date_column, payload.period)
    model = ModelId(name=served.name, version=served.version)
    findings = MonitoringFindings(
        **dict(timeline), model=model, period=payload.period, dataset=dataset, date_column=date_column
    )
    return REPORTS.saver(work, findings, served.id)


TASK = Task(REPORTS.kind, MonitoringPayload, _report)
