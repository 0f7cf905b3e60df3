"""The dataset's page and its training form: blank, filled in from a version or a job, or as it was just sent."""

from typing import Any

import anyio
from fastapi import Request, Response

from app.routers.infrastructure.common import TheCaller, TheContext
from app.schemas.common import Paging
from app.schemas.datasets import Dataset
from app.schemas.models import TrainingRequest
from app.services.context import Context
from app.services.jobs import submission
from app.services.registry import datasets, models, training
from app.web import judging, names
from app.web.entries import typed_value
from app.web.forms import Fields, TheFields, TheSender, validated
from app.web.jobs import watch
from app.web.rendering import render
from app.web.route import new_page_router
from app.web.training import again, deriving, methods, recipes, screening
from app.web.training.columns import Columns, class_shares
from oddsmith.errors import InvalidError, OddsmithError
from oddsmith.training.incomplete import DropCost

router = new_page_router("/datasets")


@router.get("/{ref}")
async def show_dataset(context: TheContext, request: Request, ref: str, like: str | None = None) -> Response:
    """`like` is a model of this dataset, whose recipe fills the form."""
    dataset = await anyio.to_thread.run_sync(datasets.get, context, ref)
    if like is None:
        columns = Columns(dataset, context.settings)
        return await _page(context, request, columns, await anyio.to_thread.run_sync(_first_fields, context, columns))
    version = await anyio.to_thread.run_sync(models.get, context, like)
    if version.dataset is None or version.dataset.id != dataset.id:
        raise InvalidError("other_dataset", f"{version.reference} was not trained on this dataset.")
    columns, fields = await _filled(
        context, dataset, await anyio.to_thread.run_sync(again.request_like, context, version)
    )
    return await _page(context, request, columns, Fields([("like", version.reference), *fields]))


@router.post("/{ref}")
async def train(context: TheContext, caller: TheSender, request: Request, ref: str, fields: TheFields) -> Response:
    def start() -> Response:
        asked = recipes.request_of(columns, fields)
        asked["name"] = fields.get("name") or names.model_name(context, columns.dataset, asked["target"])
        return watch(training.start(context, caller, validated(TrainingRequest, asked)))

    columns = await _columns(context, ref, fields)
    try:
        return await anyio.to_thread.run_sync(start)
    except OddsmithError as error:
        return await _page(context, request, columns, fields, error)


@router.post("/{ref}/preview")
async def preview(context: TheContext, caller: TheCaller, request: Request, ref: str, fields: TheFields) -> Response:
    """Show the form again, with what follows from its choices."""
    columns, screened = await _columns(context, ref, fields), screening.Progress()
    if (target := columns.targets.get(fields.get("target", ""))) and target.distinct == 2:
        occasion = request.query_params.get("while")
        screened = await screening.screen(context, caller, columns, recipes.as_shown(fields), occasion)
    if screened.result:
        fields = screening.with_flags_heeded(columns, fields, screened.result)
    return await _page(context, request, columns, fields, screened=screened)


@router.get("/of-job/{job_id}")
async def show_unfinished_training(context: TheContext, request: Request, job_id: str) -> Response:
    """Say why a training made nothing, above the form as it was sent."""
    payload = await anyio.to_thread.run_sync(submission.payload_of, context, training.TASK, job_id)
    job = await anyio.to_thread.run_sync(submission.get, context, job_id)
    dataset = await anyio.to_thread.run_sync(datasets.get, context, payload.dataset.id)
    sent = payload.model_dump(mode="json")
    plan = sent["plan"] or {}
    asked = sent | sent["recipe"] | sent["documentation"]
    asked |= {"validate": plan.get("method"), "refit": not plan.get("held_out")}
    columns, fields = await _filled(context, dataset, asked)
    return await _page(context, request, columns, Fields(fields), job=job)


async def _columns(context: Context, ref: str, fields: Fields) -> Columns:
    dataset = await anyio.to_thread.run_sync(datasets.get, context, ref)
    return Columns(dataset, context.settings, await deriving.derivations_of(context, dataset, fields))


async def _filled(context: Context, dataset: Dataset, asked: dict[str, Any]) -> tuple[Columns, recipes.Filled]:
    """Fill in the dataset's own columns first, as the derived ones depend on how those are read."""
    own = Fields(recipes.fields_of(Columns(dataset, context.settings), asked))
    columns = Columns(dataset, context.settings, await deriving.derivations_of(context, dataset, own))
    return columns, recipes.fields_of(columns, asked)


def _first_fields(context: Context, columns: Columns) -> Fields:
    """Tick the features that can be trained on. A snapshot of a log starts with its model's outcome too."""
    fields = [("features", position) for position in columns.ready]
    if logged := names.logged_model(context, columns.dataset):
        fields += columns.outcome_fields(logged.target, logged.positive_class)
    return Fields(fields)


async def _page(
    context: Context,
    request: Request,
    columns: Columns,
    fields: Fields,
    error: OddsmithError | None = None,
    job: submission.AnyJob | None = None,
    screened: screening.Progress | None = None,
) -> Response:
    dataset, target = columns.dataset, columns.targets.get(fields.get("target", ""))
    # The script asks for the form alone, each time that a choice changes.
    is_whole = "form-only" not in request.query_params
    rows = (await datasets.read_rows(context, dataset.id, Paging(limit=deriving.ROWS_SHOWN))).items if is_whole else []
    cost = await _drop_cost(context, columns, fields) if target and fields.get("missing") == "drop" else None

    def page() -> Response:
        name = fields.get("name") or (names.model_name(context, dataset, target.name) if target else None)
        return render(
            request,
            "dataset.html",
            error,
            dataset=dataset,
            rows=rows,
            columns=columns,
            fields=fields,
            target=target,
            shares=class_shares(target) if target else {},
            positive_class=columns.positive_class(fields) if target else None,
            barred=columns.barred(recipes.as_shown(fields)),
            features=columns.features(recipes.as_shown(fields)),
            screened=screened or screening.Progress(),
            methods=methods,
            carried={it: typed_value(fields[it]) for it in methods.CARRIED if fields.get(it, "").startswith("{")},
            choices=judging.choices([dataset], _test_datasets(context, dataset)),
            name=name,
            namesake=names.newest_version(context, name) if name else None,
            cost=cost,
            job=job,
            is_opened=is_whole and bool(error or job or "like" in fields),
        )

    return await anyio.to_thread.run_sync(page)


async def _drop_cost(context: Context, columns: Columns, fields: Fields) -> DropCost | None:
    """Say what leaving out incomplete rows would cost, unless that depends on derived columns."""
    target, features = columns.at[fields["target"]].name, columns.features(fields)
    if not features or not {target, *features} <= set(columns.dataset.column_names):
        return None
    return await context.helpers.run(datasets.drop_cost, context, columns.dataset.id, target, features)


def _test_datasets(context: Context, dataset: Dataset) -> list[Dataset]:
    others = [it for it in datasets.list_datasets(context, Paging()).items if it.sha256 != dataset.sha256]
    return [it for it in others if len(set(dataset.column_names).intersection(it.column_names)) > 1]
