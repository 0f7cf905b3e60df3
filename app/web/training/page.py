"""The dataset's page and its training form: blank, filled in from a version or a job, or as it was just sent."""

from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.common import Paging
from app.schemas.datasets import Dataset
from app.schemas.models import ModelVersion, TrainingRequest
from app.services.analysis import evaluations
from app.services.context import Context
from app.services.jobs import submission
from app.services.registry import datasets, models, training
from app.web import judging, names
from app.web.forms import Fields, TheFields, TheSender, validated
from app.web.jobs import watch
from app.web.rendering import render
from app.web.route import new_page_router
from app.web.training import methods, recipes
from app.web.training.columns import Columns, class_shares
from oddsmith.errors import InvalidError, NotFoundError, OddsmithError
from oddsmith.training.incomplete import DropCost

router = new_page_router("/datasets")

_ROWS_SHOWN = 5


@router.get("/{ref}")
async def show_dataset(context: TheContext, request: Request, ref: str, like: str | None = None) -> Response:
    """`like` is a model of this dataset, whose recipe fills the form."""
    columns = await _columns(context, ref)
    if like is None:
        return await _page(context, request, columns, Fields([("features", it) for it in columns.usual]))
    fields = await anyio.to_thread.run_sync(_fields_like, context, columns, like)
    return await _page(context, request, columns, fields)


@router.post("/{ref}")
async def train(context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields) -> Response:
    def start() -> Response:
        asked = recipes.request_of(columns, fields)
        asked["name"] = fields.get("name") or names.model_name(context, columns.dataset, asked["target"])
        return watch(training.start(context, caller, validated(TrainingRequest, asked)))

    columns = await _columns(context, ref)
    try:
        return await anyio.to_thread.run_sync(start)
    except OddsmithError as error:
        return await _page(context, request, columns, fields, error)


@router.post("/{ref}/preview")
async def preview(context: TheContext, request: Request, ref: str, fields: TheFields) -> Response:
    """Show the form again, with what follows from its choices."""
    return await _page(context, request, await _columns(context, ref), fields)


@router.get("/of-job/{job_id}")
async def show_unfinished_training(context: TheContext, request: Request, job_id: str) -> Response:
    """Say why a training made nothing, above the form as it was sent."""
    payload = await anyio.to_thread.run_sync(submission.payload_of, context, training.TASK, job_id)
    job = await anyio.to_thread.run_sync(submission.get, context, job_id)
    columns = await _columns(context, payload.dataset.id)
    method = payload.plan.method.model_dump(mode="json") if payload.plan else None
    fields = recipes.fields_of(columns, payload.recipe.model_dump(mode="json")) + recipes.validation_fields(method)
    return await _page(context, request, columns, Fields([("name", payload.name), *fields]), job=job)


async def _columns(context: Context, ref: str) -> Columns:
    return Columns(await anyio.to_thread.run_sync(datasets.get, context, ref), context.settings)


def _fields_like(context: Context, columns: Columns, reference: str) -> Fields:
    version = models.get(context, reference)
    if version.dataset is None or version.dataset.id != columns.dataset.id:
        raise InvalidError("other_dataset", f"{version.reference} was not trained on this dataset.")
    fields = recipes.fields_of(columns, version.recipe | {"positive_class": version.positive_class})
    fields += recipes.validation_fields(_validation(context, version))
    return Fields([("like", version.reference), ("name", version.name), *fields])


def _validation(context: Context, version: ModelVersion) -> dict[str, Any]:
    """Find how a version's fit was validated, so that the next one's figures can be set beside its."""
    with suppress(NotFoundError):
        while version.derived_from:
            version = models.get(context, version.derived_from.reference)
        return evaluations.REPORTS.get(context, version.evaluation or "").method.model_dump(mode="json")
    return {"type": "cross_validation", "group_column": (version.recipe["tune"] or {}).get("group_column")}


async def _page(
    context: Context,
    request: Request,
    columns: Columns,
    fields: Fields,
    error: OddsmithError | None = None,
    job: submission.AnyJob | None = None,
) -> Response:
    dataset, target = columns.dataset, columns.targets.get(fields.get("target", ""))
    # The script asks for the form alone, each time that a choice changes.
    is_whole = "form-only" not in request.query_params
    rows = (await datasets.read_rows(context, dataset.id, Paging(limit=_ROWS_SHOWN))).items if is_whole else []
    cost = await _drop_cost(context, columns, fields) if target and fields.get("missing") == "drop" else None

    def page() -> Response:
        name = fields.get("name") or (target and names.model_name(context, dataset, target.name))
        show = partial(render, request, "dataset.html", error, dataset=dataset, columns=columns, fields=fields)
        return show(
            rows=rows,
            target=target,
            shares=class_shares(target) if target else {},
            methods=methods,
            choices=judging.choices([dataset], _test_datasets(context, dataset)),
            name=name,
            namesake=names.newest_version(context, name) if name else None,
            cost=cost,
            job=job,
            is_opened=is_whole and bool(error or job or "like" in fields),
        )

    return await anyio.to_thread.run_sync(page)


async def _drop_cost(context: Context, columns: Columns, fields: Fields) -> DropCost | None:
    target = columns.at[fields["target"]]
    features = [it.name for at, it in columns.at.items() if at in fields.getlist("features") and it is not target]
    if not features:
        return None
    return await context.helpers.run(datasets.drop_cost, context, columns.dataset.id, target.name, features)


def _test_datasets(context: Context, dataset: Dataset) -> list[Dataset]:
    others = [it for it in datasets.list_datasets(context, Paging()).items if it.sha256 != dataset.sha256]
    return [it for it in others if len(set(dataset.column_names).intersection(it.column_names)) > 1]
