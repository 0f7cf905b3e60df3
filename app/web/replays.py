"""Trying a version on past applications, and reading who it would swap in and out."""

from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.common import Paging
from app.schemas.replays import ReplayRequest
from app.services.analysis import replays
from app.services.context import Context
from app.services.decisions import log
from app.services.registry import datasets, models
from app.web import judging
from app.web.entries import typed_value
from app.web.forms import Fields, TheFields, TheSender, validated
from app.web.jobs import watch
from app.web.rendering import render
from app.web.reports.evidence import LISTED, fairest_first
from app.web.route import new_page_router
from oddsmith.errors import OddsmithError

router = new_page_router()


@router.get("/replay")
def show_form(context: TheContext, request: Request, model: str, against: str = "") -> Response:
    return _form(context, request, Fields([("model", model), ("against", against)]))


@router.post("/replay")
def replay(context: TheContext, caller: TheSender, request: Request, fields: TheFields) -> Response:
    """Columns' names come as JSON, which a browser leaves alone."""
    asked = {name: fields.get(name) for name in ("model", "against", "dataset")}
    columns = {
        "amount": typed_value(fields["amount"]) if "amount" in fields else None,
        "by": [typed_value(entry) for entry in fields.getlist("by")],
    }
    try:
        return watch(replays.start(context, caller, validated(ReplayRequest, asked | columns)))
    except OddsmithError as error:
        return _form(context, request, fields, error)


@router.get("/replays/{replay_id}")
def show_replay(context: TheContext, request: Request, replay_id: str) -> Response:
    return render(request, "replay.html", replay=replays.REPORTS.get(context, replay_id))


def _form(context: Context, request: Request, fields: Fields, error: OddsmithError | None = None) -> Response:
    version = models.get(context, fields.get("model", ""))
    others = [
        it
        for it in models.list_briefs(context, Paging(limit=LISTED), version.name).items
        if it.version != version.version
    ]
    inputs = {column.name for column in version.inputs}
    stored = [it for it in datasets.list_datasets(context, Paging()).items if inputs.issubset(it.column_names)]
    numeric = [it.name for it in version.inputs if it.type == "numeric"]
    numeric += [it.name for data in stored for it in data.columns if it.type == "numeric"]
    return render(
        request,
        "replay_form.html",
        error,
        fields=fields,
        model=version,
        others=sorted(others, key=lambda it: it.version != version.live_version),
        log=log.get(context, version.reference),
        amounts=[name for name in dict.fromkeys(numeric) if name != version.target],
        choices=judging.choices([], fairest_first(stored, [version]), [version.target]),
    )
