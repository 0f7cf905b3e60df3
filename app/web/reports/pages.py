"""A model's report, as a page and as a file, and what can be done from it."""

import hashlib
from base64 import b64encode
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import anyio
from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse

from app.routers.infrastructure.common import TheCaller, TheContext
from app.routers.infrastructure.route import Policy
from app.schemas.access import Role
from app.schemas.common import Paging
from app.schemas.drift_checks import DriftRequest
from app.schemas.evaluations import EvaluationRequest
from app.schemas.models import ThresholdRequest
from app.services.analysis import drift_checks, evaluations
from app.services.registry import datasets, models, training
from app.web.forms import TheFields, chosen_method, typed_value, validated
from app.web.jobs import watch
from app.web.rendering import SCRIPT, STYLESHEET, fill, redirect, render
from app.web.reports.contents import View, gather
from app.web.route import new_page_router

router = new_page_router("/models")

TheView = Annotated[View, Query()]


@router.get("/{ref}")
async def show_report(context: TheContext, request: Request, ref: str, view: TheView) -> Response:
    report = await gather(context, ref, view)
    stored = await anyio.to_thread.run_sync(datasets.list_datasets, context, Paging())
    columns = [(dataset, {column.name for column in dataset.columns}) for dataset in stored.items]
    scorable = [(dataset, names) for dataset, names in columns if names.issuperset(report.model.features)]
    page = partial(
        render,
        request,
        "report.html",
        report=report,
        figures=report.figures(context),
        scorable=[dataset for dataset, _ in scorable],
        testable=[dataset for dataset, names in scorable if report.model.target in names],
        file=None,
    )
    return await anyio.to_thread.run_sync(page)


@router.get("/{ref}/report.html")
async def download_report(context: TheContext, ref: str, view: TheView) -> Response:
    """One file that loads nothing: the plots, the style and the slider's script are inside it."""
    report = await gather(context, ref, view)
    figures = {name: await figure.embedded(context) for name, figure in report.figures(context).items()}
    style, script = STYLESHEET.read_text("utf-8"), SCRIPT.read_text("utf-8")
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_hash_of(style)}'; script-src '{_hash_of(script)}'; "
        "form-action 'none'; base-uri 'none'"
    )
    file = {"style": style, "script": script, "policy": policy, "written_at": datetime.now(UTC)}
    text = await anyio.to_thread.run_sync(partial(fill, "report.html", report=report, figures=figures, file=file))
    name = f"{report.model.name}-{report.model.version}-report.html"
    return HTMLResponse(text, headers={"Content-Disposition": f'attachment; filename="{name}"'})


@router.post("/{ref}/evaluations")
def evaluate(context: TheContext, caller: TheCaller, ref: str, fields: TheFields) -> Response:
    model = models.get(context, ref).reference
    asked = validated(EvaluationRequest, {"model": model, "method": chosen_method(fields)})
    return watch(evaluations.start(context, caller, asked), model=model)


@router.post("/{ref}/drift-checks")
def check_drift(context: TheContext, caller: TheCaller, ref: str, fields: TheFields) -> Response:
    model = models.get(context, ref).reference
    return watch(drift_checks.start(context, caller, validated(DriftRequest, {**fields, "model": model})), model=model)


@router.post("/{ref}/threshold")
async def keep_threshold(context: TheContext, caller: TheCaller, ref: str, fields: TheFields) -> Response:
    asked = validated(ThresholdRequest, {"threshold": typed_value(fields.get("threshold", ""))})
    version = await training.keep_threshold(context, caller, ref, asked)
    return redirect(f"/models/{version.reference}")


@router.post("/{ref}/promote")
@Policy(Role.ADMIN)
def promote(context: TheContext, caller: TheCaller, ref: str) -> Response:
    version = models.get(context, ref)
    models.set_alias(context, caller, version.name, models.LIVE, version.version)
    return redirect(f"/models/{version.reference}#history")


def _hash_of(text: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(text.encode()).digest()).decode()
