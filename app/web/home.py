"""The home page, and the two files that every page loads."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse

from app.jobs.ledger import UNFINISHED, Status
from app.routers.infrastructure.common import TheContext
from app.routers.infrastructure.route import Policy
from app.schemas.common import Paging
from app.services.jobs import submission
from app.services.registry import datasets, models
from app.web.rendering import SCRIPT, STYLESHEET, render
from app.web.route import new_page_router

router = new_page_router()

Cursor = Annotated[int | None, Query(ge=0, lt=10**9)]
_LISTED = 20
_RECENT_JOBS = 5


@router.get("/")
def show_home(
    context: TheContext, request: Request, models_from: Cursor = None, datasets_from: Cursor = None
) -> Response:
    recent = submission.list_jobs(context, Paging(limit=_RECENT_JOBS))
    return render(
        request,
        "home.html",
        models=models.list_briefs(context, Paging(limit=_LISTED, cursor=models_from)),
        datasets=datasets.list_datasets(context, Paging(limit=_LISTED, cursor=datasets_from)),
        jobs=submission.list_jobs(context, Paging(limit=_LISTED), list(UNFINISHED)),
        failed=[job for job in recent.items if job.status == Status.FAILED],
        now=datetime.now(UTC),
    )


@router.get("/static/pages.css")
@Policy(role=None)
def get_stylesheet() -> Response:
    return FileResponse(STYLESHEET, media_type="text/css")


@router.get("/static/pages.js")
@Policy(role=None)
def get_script() -> Response:
    return FileResponse(SCRIPT, media_type="text/javascript")
