"""Watching a job through to the page that shows what it made."""

from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Request, Response

from app.errors import ConflictError
from app.evaluation.methods import CrossValidation
from app.modelling.recipe import Recipe
from app.routers.infrastructure.common import TheCaller, TheContext
from app.schemas.common import ModelId
from app.schemas.evaluations import EvaluationRequest
from app.schemas.models import ModelVersion
from app.services.analysis import evaluations
from app.services.jobs import submission as jobs
from app.services.jobs.submission import AnyJob
from app.services.registry import training
from app.web.rendering import redirect, render
from app.web.reports.summaries import class_sizes
from app.web.route import new_page_router

router = new_page_router("/jobs")

Reference = Annotated[str | None, Query(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,120}$")]


def watch(job: AnyJob, **way_back: str) -> Response:
    """`way_back` is the `model` or `dataset` to offer should the job fail."""
    return redirect(f"/jobs/{job.id}?{urlencode(way_back)}".rstrip("?"))


@router.get("/{job_id}")
def show_job(
    context: TheContext, request: Request, job_id: str, model: Reference = None, dataset: Reference = None
) -> Response:
    job = jobs.get(context, job_id)
    if destination := _page_of_result(job):
        return redirect(destination)
    return render(request, "job.html", job=job, model=model, dataset=dataset)


@router.post("/{job_id}/cancel")
def cancel(context: TheContext, caller: TheCaller, job_id: str) -> Response:
    return watch(jobs.cancel(context, caller, job_id))


@router.post("/{job_id}/validate")
def validate(context: TheContext, caller: TheCaller, job_id: str) -> Response:
    """Cross-validates what a training job made: once, however often its page is loaded."""
    job = jobs.get(context, job_id)
    if job.kind != training.TASK.kind or job.result is None:
        raise ConflictError("no_model", "This job has made no model to cross-validate.")
    version = ModelVersion.model_validate(job.result)
    method = CrossValidation(type="cross_validation", group_column=Recipe(**version.recipe).group_column)
    method.folds = min(method.fold_count, *class_sizes(version).values())
    if method.folds < 2:
        return redirect(f"/models/{version.reference}")
    once = replace(caller, idempotency_key=f"validate {job.id}")
    started = evaluations.start(context, once, EvaluationRequest(model=version.reference, method=method))
    return watch(started, model=version.reference)


def _page_of_result(job: AnyJob) -> str | None:
    match job.kind, job.result:
        case "evaluation", {"model": model, "id": made}:
            return f"/models/{ModelId(**model).reference}?evaluation={made}"
        case "drift_check", {"model": model}:
            return f"/models/{ModelId(**model).reference}#drift"
        case "comparison", {"id": made}:
            return f"/comparisons/{made}"
        case _:
            return None
