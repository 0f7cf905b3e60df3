"""A dataset's page, where a model of it is chosen."""

from collections.abc import Sequence

from fastapi import Request, Response

from app.errors import InvalidError, OddsmithError
from app.routers.infrastructure.common import TheCaller, TheContext
from app.schemas.datasets import Dataset
from app.schemas.models import TrainingRequest
from app.services.context import Context
from app.services.registry import datasets, training
from app.tabular.profile import Column
from app.web.forms import Fields, TheFields, as_name, picked, typed_value, validated, values_under
from app.web.jobs import watch
from app.web.rendering import render
from app.web.route import new_page_router

router = new_page_router("/datasets")


@router.get("/{ref}")
def show_dataset(context: TheContext, request: Request, ref: str) -> Response:
    dataset = datasets.get(context, ref)
    usable = [("features", str(position)) for position, column in enumerate(dataset.columns) if _is_usable(column)]
    return _form(context, request, dataset, Fields(usable))


@router.post("/{ref}")
def train(context: TheContext, caller: TheCaller, request: Request, ref: str, fields: TheFields) -> Response:
    dataset = datasets.get(context, ref)
    try:
        job = training.start(context, caller, _training_request(dataset, fields))
    except OddsmithError as error:
        return _form(context, request, dataset, fields, error)
    return watch(job, dataset=dataset.id)


def _form(
    context: Context, request: Request, dataset: Dataset, fields: Fields, error: OddsmithError | None = None
) -> Response:
    targets = {
        position: column
        for position, column in enumerate(dataset.columns)
        if _is_usable(column) and 2 <= (column.distinct or 0) <= context.settings.max_classes
    }
    pairs = {position: _classes(column) for position, column in targets.items() if column.distinct == 2}
    return render(request, "dataset.html", error, dataset=dataset, fields=fields, targets=targets, pairs=pairs)


def _training_request(dataset: Dataset, fields: Fields) -> TrainingRequest:
    target = picked(dataset.columns, fields.get("target"), "column to predict")

    def ticked(field: str) -> list[str]:
        columns = [picked(dataset.columns, position, "feature") for position in fields.getlist(field)]
        return [column.name for column in columns if column is not target]

    kind, features = fields.get("classifier", ""), ticked("features")
    if not features:
        raise InvalidError("no_features", "Tick at least one column to predict from, other than the target.")
    settings = values_under(fields, kind)
    grid = {name: values for name, values in settings.items() if isinstance(values, list)}
    positive = fields.get(f"positive.{fields['target']}")
    asked = {
        "name": fields.get("name", as_name(f"{dataset.name}-{kind}", "model")),
        "dataset": dataset.id,
        "target": target.name,
        "features": features,
        "categorical": [name for name in ticked("categorical") if name in features],
        "classifier": {name: value for name, value in settings.items() if name not in grid} | {"type": kind},
        "tune": {"grid": grid} if grid else None,
        "positive_class": positive and picked(_classes(target), positive, "positive class"),
        "missing": fields.get("missing", "drop"),
        "threshold": typed_value(fields.get("threshold", "null")),
        "expand": {"degree": typed_value(fields["degree"])} if "degree" in fields else None,
    }
    return validated(TrainingRequest, asked)


def _is_usable(column: Column) -> bool:
    return column.type in ("numeric", "categorical") and column.distinct != 0


def _classes(column: Column) -> Sequence[str]:
    """Of a column with two values."""
    return list(column.levels or (repr(value).removesuffix(".0") for value in (column.min, column.max)))
