"""Scoring every row of a file."""

from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.common import Paging
from app.schemas.scorings import ScoringRequest
from app.services.context import Context
from app.services.registry import datasets, models
from app.services.serving import scorings
from app.web import offers
from app.web.forms import Fields, TheFields, TheSender, picked, validated
from app.web.jobs import watch
from app.web.rendering import render
from app.web.route import new_page_router
from oddsmith.errors import OddsmithError

router = new_page_router("/models/{ref}/score")

_LISTED = 10


@router.get("")
def show_scorings(context: TheContext, request: Request, ref: str, dataset: str = "") -> Response:
    return _page(context, request, ref, Fields({"dataset": dataset}))


@router.post("/preview")
def preview_scoring(context: TheContext, request: Request, ref: str, fields: TheFields) -> Response:
    """Show the form again, with the columns of the dataset that it names."""
    return _page(context, request, ref, fields)


@router.post("")
def score_file(context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields) -> Response:
    try:
        dataset = datasets.get(context, fields.get("dataset", ""))
        keep = [picked(dataset.column_names, it, "column") for it in fields.getlist(f"keep.{dataset.id}")]
        asked = {"model": ref, "dataset": dataset.id, "keep": keep, "explain": "explain" in fields}
        return watch(scorings.start(context, caller, validated(ScoringRequest, asked)))
    except OddsmithError as error:
        return _page(context, request, ref, fields, error)


def _page(context: Context, request: Request, ref: str, fields: Fields, error: OddsmithError | None = None) -> Response:
    model = models.get(context, ref)
    offer = offers.with_columns(context, lambda _: model.input_names)
    chosen = next((it for it in offer.usable if it.id == fields.get("dataset")), next(iter(offer.usable), None))
    done = scorings.REPORTS.page(context, Paging(limit=_LISTED), model.reference).items
    return render(request, "score.html", error, model=model, fields=fields, offer=offer, chosen=chosen, scorings=done)
