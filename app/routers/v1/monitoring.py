from typing import Annotated

from fastapi import Body, Path, Query, Response

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.routers.v1.plots import IMAGE, MEDIA_TYPES, Extension
from app.schemas.common import Page
from app.schemas.decisions import MonitoringReport, MonitoringRequest
from app.services.decisions import monitoring
from app.services.jobs.submission import AnyJob
from app.services.registry import example
from oddsmith.monitoring.periods import MonitoringPlot

router = new_router("Monitoring", "/v1/monitoring-reports")
ReportId = Annotated[str, Path(description="The monitoring report's id.")]
_EXAMPLE = {"model": example.MODEL, "period": "month"}


@router.post("", **starts_job(MonitoringReport))
async def monitor(
    start: StartJob, body: Annotated[MonitoringRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Volume, stability, and expected against observed outcomes, by period: of the log, or of any dated table."""
    return await start(monitoring.start, body)


@router.get("")
def list_monitoring_reports(
    context: TheContext,
    paging: ThePaging,
    model: Annotated[str | None, Query(description="Only those of this model's name, or `name@version`.")] = None,
) -> Page[MonitoringReport]:
    """Stored monitoring reports, newest first."""
    return monitoring.REPORTS.page(context, paging, model)


@router.get("/{report_id}")
def get_monitoring_report(context: TheContext, report_id: ReportId) -> MonitoringReport:
    """One monitoring report's periods."""
    return monitoring.REPORTS.get(context, report_id)


@router.get("/{report_id}/plots/{plot}.{extension}", **IMAGE)
async def plot_monitoring_report(
    context: TheContext,
    report_id: ReportId,
    plot: Annotated[MonitoringPlot, Path(description="What to draw.")],
    extension: Extension,
) -> Response:
    """A report's volume, its stability indices, or its expected and observed rates, by period."""
    image = await context.helpers.run(monitoring.plot, context, report_id, plot, extension)
    return Response(image, media_type=MEDIA_TYPES[extension])


@router.delete("/{report_id}", status_code=204)
def delete_monitoring_report(context: TheContext, caller: TheCaller, report_id: ReportId) -> None:
    """Deletes a monitoring report."""
    monitoring.REPORTS.delete(context, caller, report_id)
