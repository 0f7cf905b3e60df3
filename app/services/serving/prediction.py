"""Answering for rows. Little work is done on the spot; the rest goes to a child process, so that nobody waits on it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import anyio
import orjson
from pydantic import ValidationError

from app.errors import TooLargeError
from app.limits import Limits
from app.metrics.predictions import Predictions
from app.modelling.explain import attribution as explain
from app.modelling.model import Model
from app.schemas.predictions import PredictionRequest
from app.schemas.problems import invalid_fields
from app.services.context import Context, ServedModel
from app.services.registry import models
from app.tabular.readers.json_text import load_json

Result = TypeVar("Result")

# Each is a few milliseconds of the event loop's time.
QUICK_BYTES = 256 * 1024
_QUICK_MULTIPLY_ADDS = 3_000_000


class Answer(NamedTuple):
    content: bytes
    rows: int


async def served_model(context: Context, reference: str) -> ServedModel:
    version_id = context.version_ids.get(reference)
    if version_id and (served := context.models.get(version_id)):
        return served
    return await anyio.to_thread.run_sync(models.resolve, context, reference)


def is_quick(model: Model, rows: int) -> bool:
    return rows * model.cost_per_row <= _QUICK_MULTIPLY_ADDS


async def in_child(context: Context, served: ServedModel, function: Callable[..., Result], *args: object) -> Result:
    """`function(served, limits, *args)`, in a process that holds its own copy of the model."""
    return await context.scorers.run(_with_model, context, served.id, function, args)


def check_row_count(rows: int, limits: Limits) -> None:
    if rows > limits.max_prediction_rows:
        raise TooLargeError(
            "too_many_rows",
            f"{rows:,} rows are over the limit of {limits.max_prediction_rows:,} for one request. "
            "Split them, or upload them as a dataset and use POST /v1/scorings.",
        )


async def answer_json(context: Context, served: ServedModel, body: bytes) -> Answer:
    if len(body) <= QUICK_BYTES:
        request = _parse(body, context.settings)
        if not request.get("explain") and is_quick(served.model, len(request["rows"])):
            return _answer(served, context.settings, request)
    return await in_child(context, served, _parse_and_answer, body)


def predict_rows(served: ServedModel, limits: Limits, request: dict[str, Any]) -> dict[str, Any]:
    """A valid `PredictionRequest` to a `PredictionReply`, both as plain data."""
    model, threshold = served.model, request.get("threshold")
    values = served.binder.rows(request["rows"])
    predictions = _as_objects(model, model.predict(values, threshold))
    for row, columns in model.columns_outside_range(values).items():
        predictions[row]["outside_range"] = columns
    if request.get("explain"):
        explain.check_row_limit(model, len(values), limits)
        for prediction, explanation in zip(predictions, explain.explain(model, values), strict=True):
            prediction["explanation"] = explanation.model_dump(mode="json")
    return {
        "model": {"name": served.name, "version": served.version},
        "threshold": model.threshold if threshold is None else threshold,
        "predictions": predictions,
    }


def _parse(body: bytes, limits: Limits) -> dict[str, Any]:
    request = load_json(body, limits)
    has_rows = type(request) is dict and type(request.get("rows")) is list
    if not has_rows or len(request) > 1:
        try:
            # The rows are left to the binder, which knows the model and is many times faster.
            PredictionRequest.model_validate(request | {"rows": []} if has_rows else request)
        except ValidationError as error:
            raise invalid_fields(error.errors()) from None
    check_row_count(len(request["rows"]), limits)
    checked: dict[str, Any] = request
    return checked


def _answer(served: ServedModel, limits: Limits, request: dict[str, Any]) -> Answer:
    return Answer(orjson.dumps(predict_rows(served, limits, request)), len(request["rows"]))


def _parse_and_answer(served: ServedModel, limits: Limits, body: bytes) -> Answer:
    return _answer(served, limits, _parse(body, limits))


def _with_model(context: Context, version_id: str, function: Callable[..., Result], args: tuple[object, ...]) -> Result:
    return function(models.load(context, version_id), context.settings, *args)


def _as_objects(model: Model, predicted: Predictions) -> list[dict[str, Any]]:
    classes, labels = model.classes, predicted.labels.tolist()
    if model.positive is None:
        return [
            {"label": classes[label], "probabilities": dict(zip(classes, shares, strict=True))}
            for label, shares in zip(labels, predicted.probabilities.tolist(), strict=True)
        ]
    first, second = classes
    columns = predicted.probabilities.T.tolist()
    objects = [
        {"label": classes[label], "probability": positive, "probabilities": {first: of_first, second: of_second}}
        for label, positive, of_first, of_second in zip(labels, columns[model.positive], *columns, strict=True)
    ]
    if predicted.scores is not None:
        for prediction, score in zip(objects, predicted.scores.tolist(), strict=True):
            prediction["score"] = score
    return objects
