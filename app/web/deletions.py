"""Deleting a dataset, a version or a whole model, after saying what would go."""

from fastapi import Request, Response

from app.routers.infrastructure.common import TheCaller, TheContext
from app.routers.infrastructure.route import Policy
from app.schemas.access import Role
from app.schemas.common import Paging
from app.services.context import Context
from app.services.decisions import log
from app.services.registry import datasets, models
from app.web.forms import TheFields
from app.web.rendering import redirect, render
from app.web.route import new_page_router
from oddsmith.errors import InvalidError, OddsmithError

router = new_page_router()


@router.get("/datasets/{ref}/delete")
def show_dataset_deletion(context: TheContext, request: Request, ref: str) -> Response:
    return render(request, "delete_dataset.html", dataset=datasets.get(context, ref))


@router.post("/datasets/{ref}/delete")
@Policy(Role.ADMIN)
def delete_dataset(context: TheContext, caller: TheCaller, request: Request, ref: str) -> Response:
    dataset = datasets.get(context, ref)
    try:
        datasets.delete(context, caller, dataset.id)
    except OddsmithError as error:
        return render(request, "delete_dataset.html", error, dataset=dataset)
    return redirect("/")


@router.get("/models/{ref}/delete")
def show_model_deletion(context: TheContext, request: Request, ref: str) -> Response:
    return _model_page(context, request, ref)


@router.post("/models/{ref}/delete")
@Policy(Role.ADMIN)
def delete_model(context: TheContext, caller: TheCaller, request: Request, ref: str, fields: TheFields) -> Response:
    """The model's name must be typed to delete all of it, as the last version takes the decision log along."""
    model = models.get(context, ref)
    is_whole = fields.get("scope") != "version" or not _has_other_versions(context, ref)
    try:
        if is_whole and fields.get("confirmation", "").strip() != model.name:
            raise InvalidError("not_confirmed", f"Type {model.name} to delete the whole model. Nothing was deleted.")
        models.delete_model(context, caller, model.name if is_whole else model.reference)
    except OddsmithError as error:
        return _model_page(context, request, ref, error)
    return redirect("/" if is_whole else f"/models/{model.name}@{models.LATEST}#history")


def _model_page(context: Context, request: Request, ref: str, error: OddsmithError | None = None) -> Response:
    values = {"model": models.get(context, ref), "log": log.get(context, ref)}
    return render(request, "delete_model.html", error, has_others=_has_other_versions(context, ref), **values)


def _has_other_versions(context: Context, ref: str) -> bool:
    return models.list_briefs(context, Paging(limit=1), ref).next is not None
