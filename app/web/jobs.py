"""Watching a job through to the page that shows what it made."""

from datetime import UTC, datetime

from fastapi import Request, Response

from app.routers.infrastructure.common import TheCaller, TheContext
from app.schemas.common import ModelId
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob
from app.web.rendering import redirect, render
from app.web.route import new_page_router

router = new_page_router("/jobs")


def watch(job: AnyJob) -> Response:
    return redirect(f"/jobs/{job.id}")


@router.get("/{job_id}")
def show_job(context: TheContext, request: Request, job_id: str) -> Response:
    job = submission.get(context, job_id)
    if destination := _page_of_result(job):
        return redirect(destination)
    return render(request, "job.html", job=job, now=datetime.now(UTC))


@router.post("/{job_id}/cancel")
def cancel(context: TheContext, caller: TheCaller, job_id: str) -> Response:
    return watch(submission.cancel(context, caller, job_id))


def _page_of_result(job: AnyJob) -> str | None:
    match job.kind, job.result:
        case "evaluation", {"model": model, "id": made}:
            return f"/models/{ModelId(**model).reference}?evaluation={made}#summary"
        case "drift_check", {"model": model}:
            return f"/models/{ModelId(**model).reference}#drift"
        case "training" | "calibration", {"name": name, "version": version}:
            return f"/models/{name}@{version}#summary"
        case "training", None if job.finished_at:
            return f"/datasets/of-job/{job.id}"
        case "monitoring_report", {"model": model, "id": made}:
            return f"/models/{ModelId(**model).reference}?monitoring={made}#monitoring"
        case "log_snapshot", {"id": made}:
            return f"/datasets/{made}"
        case "screening", {"dataset": {"id": screened}}:
            return f"/datasets/{screened}"
        case "comparison", {"id": made}:
            return f"/comparisons/{made}"
        case "replay", {"id": made}:
            return f"/replays/{made}"
        case "scoring", {"model": model}:
            return f"/models/{ModelId(**model).reference}/score#scored"
        case _:
            return None
