"""A model's report, as a page and as a file."""

import hashlib
from base64 import b64encode
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import anyio
from fastapi import Query, Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.common import Paging
from app.services.context import Context
from app.services.registry import datasets
from app.web import judging
from app.web.rendering import SCRIPT, STYLESHEET, render
from app.web.reports.contents import View
from app.web.reports.evidence import fairest_first
from app.web.reports.figures import figures_of, printable_figures_of
from app.web.reports.findings import findings_of
from app.web.reports.gathering import gather
from app.web.route import new_page_router
from oddsmith.errors import OddsmithError

router = new_page_router("/models")

TheView = Annotated[View, Query()]
_STYLESHEETS = (STYLESHEET, STYLESHEET.with_name("report.css"))


@router.get("/{ref}")
async def show_report(context: TheContext, request: Request, ref: str, view: TheView) -> Response:
    return await report_page(context, request, ref, view)


@router.get("/{ref}/report.html")
async def download_report(context: TheContext, request: Request, ref: str, view: TheView) -> Response:
    """One file that loads nothing: the plots, the style and the slider's script are inside it."""
    report = await gather(context, ref, view)
    figures = {name: await figure.embedded(context) for name, figure in printable_figures_of(context, report).items()}
    style, script = "".join(it.read_text("utf-8") for it in _STYLESHEETS), SCRIPT.read_text("utf-8")
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_hash_of(style)}'; script-src '{_hash_of(script)}'; "
        "form-action 'none'; base-uri 'none'"
    )
    file = {"style": style, "script": script, "policy": policy, "written_at": datetime.now(UTC)}
    page = partial(
        render, request, "report.html", report=report, findings=findings_of(report), figures=figures, file=file
    )
    response = await anyio.to_thread.run_sync(page)
    name = f"{report.model.name}-{report.model.version}-report.html"
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


async def report_page(
    context: Context, request: Request, ref: str, view: View, error: OddsmithError | None = None
) -> Response:
    """With an `error`, the form that was posted shows it, and keeps what was typed."""
    report = await gather(context, ref, view)
    stored = await anyio.to_thread.run_sync(datasets.list_datasets, context, Paging())
    columns = [(dataset, set(dataset.column_names)) for dataset in stored.items]
    scorable = [(dataset, names) for dataset, names in columns if names.issuperset(report.model.input_names)]
    testable = fairest_first(
        [it for it, names in columns if names.issuperset(report.model.columns_to_judge(names))], [report.model]
    )
    page = partial(
        render,
        request,
        "report.html",
        error,
        report=report,
        findings=findings_of(report),
        figures=figures_of(context, report),
        scorable=[dataset for dataset, _ in scorable],
        choices=judging.choices([report.dataset] if report.dataset else [], testable, [report.model.target]),
        file=None,
    )
    return await anyio.to_thread.run_sync(page)


def _hash_of(text: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(text.encode()).digest()).decode()
