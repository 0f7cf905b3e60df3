"""The home page: what is running, how each model stands, and the datasets."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Annotated, NamedTuple, TypeVar

from fastapi import Query, Request, Response

from app.jobs.ledger import UNFINISHED, Status
from app.routers.infrastructure.common import TheContext
from app.schemas.common import Page, Paging
from app.schemas.models import ModelBrief
from app.services.context import Context
from app.services.jobs import submission
from app.services.registry import datasets, models
from app.web.rendering import render
from app.web.reports.standing import Standing, standing
from app.web.route import new_page_router

router = new_page_router()

Item = TypeVar("Item")
Cursor = Annotated[int | None, Query(ge=0, lt=10**9)]
_LISTED = 20
_RECENT_JOBS = 5


class _Model(NamedTuple):
    newest: ModelBrief
    reference: str
    """Of the version that is described: the live one, or the newest if none is live."""
    target: str
    classifier: str
    standing: Standing


@router.get("/")
def show_home(
    context: TheContext, request: Request, q: str = "", models_from: Cursor = None, datasets_from: Cursor = None
) -> Response:
    recent = submission.list_jobs(context, Paging(limit=_RECENT_JOBS))
    briefs = _found(partial(models.list_briefs, context), models_from, q, lambda it: f"{it.name} {it.target}")
    return render(
        request,
        "home.html",
        q=q,
        models=Page(items=[_described(context, it) for it in briefs.items], next=briefs.next),
        datasets=_found(partial(datasets.list_datasets, context), datasets_from, q, lambda it: it.name),
        jobs=submission.list_jobs(context, Paging(limit=_LISTED), list(UNFINISHED)),
        failed=[job for job in recent.items if job.status == Status.FAILED],
        now=datetime.now(UTC),
    )


def _described(context: Context, newest: ModelBrief) -> _Model:
    reference = f"{newest.name}@{newest.live_version or newest.version}"
    shown = newest if reference == newest.reference else models.get(context, reference)
    return _Model(newest, reference, shown.target, shown.classifier["type"], standing(context, reference))


def _found(
    page_of: Callable[[Paging], Page[Item]], cursor: int | None, search: str, text_of: Callable[[Item], str]
) -> Page[Item]:
    """Give one page of a list, or the newest items whose text has every word of the search."""
    if not (words := search.casefold().split()):
        return page_of(Paging(limit=_LISTED, cursor=cursor))
    matches = (it for it in _every(page_of) if all(word in text_of(it).casefold() for word in words))
    return Page(items=list(islice(matches, _LISTED)), next=None)


def _every(page_of: Callable[[Paging], Page[Item]]) -> Iterator[Item]:
    page = page_of(Paging())
    yield from page.items
    while page.next:
        page = page_of(Paging(cursor=int(page.next)))
        yield from page.items
