"""A dataset's page, where a model of it is chosen."""

from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.common import Paging
from app.schemas.datasets import Dataset, SubsetRequest
from app.schemas.models import ModelVersion, TrainingRequest
from app.services.analysis import evaluations
from app.services.context import Context
from app.services.jobs import submission
from app.services.registry import datasets, models, previews, training
from app.web import judging, recipes
from app.web.forms import Fields, TheFields, TheSender, picked, validated
from app.web.jobs import watch
from app.web.rendering import redirect, render
from app.web.route import new_page_router
from oddsmith.errors import InvalidError, NotFoundError, OddsmithError
from oddsmith.tabular.profile import Column
from oddsmith.training.roles import default_features

router = new_page_router("/datasets")


@router.get("/{ref}")
def show_dataset(context: TheContext, request: Request, ref: str, like: str | None = None) -> Response:
    """`like` is a model of this dataset, whose recipe fills the form."""
    dataset = datasets.get(context, ref)
    if like is None:
        return _form(context, request, dataset, _usual_fields(context, dataset))
    version = models.get(context, like)
    if version.dataset is None or version.dataset.id != dataset.id:
        raise InvalidError("other_dataset", f"{version.reference} was not trained on this dataset.")
    recipe = version.recipe | {"features": version.features}
    fields = recipes.fields_of(dataset, version.name, recipe) + recipes.validation_fields(_validation(context, version))
    return _form(context, request, dataset, Fields(fields), like=version)


@router.post("/{ref}")
def train(context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields) -> Response:
    dataset = datasets.get(context, ref)
    try:
        return watch(training.start(context, caller, validated(TrainingRequest, recipes.request_of(dataset, fields))))
    except OddsmithError as error:
        return _form(context, request, dataset, fields, error)


@router.post("/{ref}/drop-cost")
async def preview_dropping(context: TheContext, request: Request, ref: str, fields: TheFields) -> Response:
    """The form again, saying what leaving out incomplete rows would cost with the columns that it has ticked."""
    dataset = await anyio.to_thread.run_sync(datasets.get, context, ref)
    form = partial(_form, context, request, dataset, fields)
    try:
        columns = recipes.chosen_columns(dataset, fields)
    except OddsmithError as error:
        return await anyio.to_thread.run_sync(form, error)
    cost = await context.helpers.run(previews.drop_cost, context, dataset.id, columns["target"], columns["features"])
    return await anyio.to_thread.run_sync(partial(form, cost=cost))


@router.post("/{ref}/subsets")
async def make_subset(
    context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields
) -> Response:
    dataset = await anyio.to_thread.run_sync(datasets.get, context, ref)
    try:
        asked = validated(SubsetRequest, {"name": fields.get("name", ""), "where": _conditions(dataset, fields)})
        subset = await datasets.create_subset(context, caller, dataset.id, asked)
    except OddsmithError as error:
        return await anyio.to_thread.run_sync(_form, context, request, dataset, _usual_fields(context, dataset), error)
    return redirect(f"/datasets/{subset.id}#main")


@router.get("/of-job/{job_id}")
def show_unfinished_training(context: TheContext, request: Request, job_id: str) -> Response:
    """Why a training made nothing, above the form as it was sent."""
    payload = submission.payload_of(context, training.TASK, job_id)
    dataset = datasets.get(context, payload.dataset.id)
    recipe = payload.recipe.model_dump(mode="json")
    recipe["features"] = recipe["features"] or default_features(payload.recipe, dataset.columns, context.settings)
    method = payload.plan.method.model_dump(mode="json") if payload.plan else None
    fields = Fields(recipes.fields_of(dataset, payload.name, recipe) + recipes.validation_fields(method))
    return _form(context, request, dataset, fields, job=submission.get(context, job_id))


def _form(
    context: Context,
    request: Request,
    dataset: Dataset,
    fields: Fields,
    error: OddsmithError | None = None,
    **more: object,
) -> Response:
    targets = {
        position: column
        for position, column in enumerate(dataset.columns)
        if _is_usable(column) and 2 <= (column.distinct or 0) <= context.settings.max_classes
    }
    pairs = {position: recipes.class_shares(column) for position, column in targets.items() if column.distinct == 2}
    names = {column.name for column in dataset.columns if _is_usable(column)}
    others = [it for it in datasets.list_datasets(context, Paging()).items if it.sha256 != dataset.sha256]
    tests = [it for it in others if len(names.intersection(it.column_names)) > 1]
    values = {"dataset": dataset, "fields": fields, "targets": targets, "pairs": pairs}
    values |= {"choices": judging.choices([dataset], tests), "like": None, "job": None, "cost": None}
    return render(request, "dataset.html", error, **values | more)


def _usual_fields(context: Context, dataset: Dataset) -> Fields:
    usual = [
        ("features", str(position))
        for position, column in enumerate(dataset.columns)
        if _is_usable(column) and column.default_feature and not _has_too_many_levels(context, column)
    ]
    has_blanks = any(dataset.columns[int(position)].missing for _, position in usual)
    return Fields([*usual, ("missing", "indicate" if has_blanks else "")])


def _validation(context: Context, version: ModelVersion) -> dict[str, Any]:
    """As the version was validated when it was trained, so that the next one's figures can be set beside its."""
    with suppress(NotFoundError):
        return evaluations.REPORTS.get(context, version.evaluation or "").method.model_dump(mode="json")
    return {"type": "cross_validation", "group_column": (version.recipe["tune"] or {}).get("group_column")}


def _conditions(dataset: Dataset, fields: Fields) -> list[dict[str, object]]:
    """The rows of the form in which a column was chosen. Values stay text, and are read as the column's cells were."""
    conditions: list[dict[str, object]] = []
    for row in (name.removeprefix("column.") for name in fields if name.startswith("column.")):
        column, op = picked(dataset.columns, fields[f"column.{row}"], "column"), fields.get(f"op.{row}")
        text = None if op in ("missing", "present") else fields.get(f"value.{row}")
        value = [part.strip() for part in text.split(";")] if text and op == "in" else text
        conditions.append({"column": column.name, "op": op, "value": value})
    if not conditions:
        raise InvalidError("no_conditions", "Choose a column for at least one condition.")
    return conditions


def _is_usable(column: Column) -> bool:
    return column.type in ("numeric", "categorical") and column.distinct != 0


def _has_too_many_levels(context: Context, column: Column) -> bool:
    return column.type == "categorical" and (column.distinct or 0) > context.settings.max_levels
