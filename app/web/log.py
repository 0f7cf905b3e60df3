"""A model's decision log: its settings, one id's decisions, outcomes and snapshots."""

import re

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheCaller, TheContext
from app.routers.infrastructure.route import Policy
from app.schemas.access import Role
from app.schemas.common import Paging
from app.schemas.decisions import LogRequest, OutcomesRequest, SnapshotRequest
from app.services.decisions import entries, holders, log, outcomes, snapshots
from app.services.registry import models
from app.web import offers
from app.web.entries import as_typed_words, typed_value, typed_words
from app.web.forms import TheFields, TheSender, validated
from app.web.jobs import watch
from app.web.messages import at_controls
from app.web.rendering import redirect, render
from app.web.route import PageRoute, new_page_router
from oddsmith.errors import ConflictError, InvalidError, OddsmithError, quote
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.derived import target_columns


class LogRoute(PageRoute):
    async def refusal(self, request: Request, error: OddsmithError) -> Response:
        return await anyio.to_thread.run_sync(_page, request, error)


router = new_page_router("/models/{name}/log", LogRoute)

_LISTED = 10


@router.get("")
def show_log(request: Request) -> Response:
    return _page(request)


@router.post("/settings")
@Policy(Role.ADMIN)
def start(context: TheContext, caller: TheCaller, request: Request, name: str, fields: TheFields) -> Response:
    """`confirmed` holds the days that a warning was shown for, so that it cannot confirm any other number."""
    days = fields.get("retention_days", "null")
    asked = {
        "id_column": fields.get("id_column", "").strip(),
        "retention_days": typed_value(days),
        "keep": typed_words(fields.get("keep", "")),
        "confirm": fields.get("confirmed") == days,
    }
    try:
        return redirect(f"/models/{log.start(context, caller, name, validated(LogRequest, asked)).model}/log")
    except ConflictError as error:
        if error.code != "would_delete":
            raise
        advice = error.detail.replace("it needs `confirm`", "tick the box and save again to go ahead")
        return _page(request, ConflictError(error.code, advice))


@router.post("/stop")
@Policy(Role.ADMIN)
def stop(context: TheContext, caller: TheCaller, name: str) -> Response:
    log.stop(context, caller, name)
    return redirect(f"/models/{name}/log")


@router.post("/look-up")
async def look_up(context: TheContext, request: Request, name: str, fields: TheFields) -> Response:
    """A post, so that a customer's id stays out of addresses and browser histories."""
    found = await entries.explained(context, name, fields.get("id", ""), Paging(limit=_LISTED))
    return await anyio.to_thread.run_sync(lambda: _page(request, decisions=found))


@router.post("/erase")
@Policy(Role.ADMIN)
async def erase(context: TheContext, caller: TheCaller, request: Request, name: str, fields: TheFields) -> Response:
    await anyio.to_thread.run_sync(log.erase, context, caller, name, fields.get("id", ""))
    elsewhere = await holders.find(context, name, fields["id"])
    return await anyio.to_thread.run_sync(lambda: _page(request, erased=fields["id"], elsewhere=elsewhere))


@router.post("/outcomes")
async def report_outcomes(
    context: TheContext, caller: TheCaller, request: Request, name: str, fields: TheFields
) -> Response:
    source = {"dataset": fields["dataset"]} if "dataset" in fields else {"outcomes": _typed(fields.get("outcomes", ""))}
    asked = validated(OutcomesRequest, source)
    try:
        stored = await outcomes.report(context, caller, name, asked)
    except InvalidError as error:
        if asked.dataset:
            raise
        lines = [number for number, line in enumerate(fields["outcomes"].splitlines(), 1) if line.strip()]
        raise at_controls(error, lambda fault: f"Line {lines[fault.row or 0]}") from None
    return await anyio.to_thread.run_sync(lambda: _page(request, stored=stored))


@router.post("/snapshots")
def take_snapshot(context: TheContext, caller: TheSender, name: str, fields: TheFields) -> Response:
    asked = {field: fields[field] for field in ("name", "from", "to") if field in fields}
    return watch(snapshots.start(context, caller, validated(SnapshotRequest, asked | {"model": name})))


def _page(request: Request, error: OddsmithError | None = None, **found: object) -> Response:
    context, name = request.scope["context"], request.path_params["name"]
    newest = models.get(context, f"{name.partition('@')[0]}@{models.LATEST}")
    model = models.get(context, newest.name) if newest.live_version else newest
    settings, recipe = log.get(context, model.reference), Recipe.model_validate(model.recipe)
    values = {"model": model, "log": settings, "decisions": None, "erased": None, "stored": None} | found
    return render(
        request,
        "log.html",
        error,
        recent=entries.recent(context, model.reference, Paging(limit=_LISTED)).items if settings.rows else [],
        offer=offers.with_columns(
            context, lambda present: [settings.id_column or "", *target_columns(recipe, present)]
        ),
        kept=as_typed_words(settings.keep),
        uploaded=request.query_params.get("dataset"),
        **values,
    )


def _typed(text: str) -> list[dict[str, str]]:
    """One to a line: an id and its outcome, as two cells pasted from a spreadsheet or parted by a comma or space."""
    pairs = []
    for line in filter(None, map(str.strip, text.splitlines())):
        cells = re.split(r"\s*[\t,;]\s*" if re.search(r"[\t,;]", line) else r"\s+", line, maxsplit=1)
        if len(cells) < 2:
            raise InvalidError("invalid_outcomes", f"The line {quote(line)} needs an id and an outcome.")
        pairs.append({"id": cells[0], "outcome": cells[1]})
    if not pairs:
        raise InvalidError("invalid_outcomes", "Type some outcomes, or choose a dataset that has them.")
    return pairs
