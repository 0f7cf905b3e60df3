from collections.abc import Iterable
from typing import Any
from urllib import parse

from fastapi import Request, Response
from pydantic import ValidationError

from app.routers.infrastructure.bodies import read_body
from app.routers.infrastructure.common import ModelRef, example_of
from app.routers.infrastructure.meters import count_predictions
from app.routers.infrastructure.route import Policy, new_router
from app.schemas.access import Role
from app.schemas.predictions import PredictionReply, TablePredictionSettings
from app.services.registry import example
from app.services.registry.served import ServedModel
from app.services.serving import dispatch, prediction, table_prediction
from oddsmith.errors import InvalidError, UnsupportedError, quote
from oddsmith.validation import invalid_fields

router = new_router("Predictions", "/v1")

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
# `curl -d` calls whatever it sends a form.
_READ_AS_JSON = frozenset({JSON, "", "application/x-www-form-urlencoded", "text/plain"})
_TABLE_FORMATS: dict[str, table_prediction.TableFormat] = {CSV: "csv", ARROW: "arrow"}
_TABLE_BODIES = {CSV: {"schema": {"type": "string"}}, ARROW: {"schema": {"type": "string", "format": "binary"}}}
_REPEATABLE = frozenset({"types", "missing_values", "extra_missing_values"})
_FOR_ANY_BODY = frozenset({"decimal", "missing_values", "extra_missing_values"})
# Accepted, so that one query serves an upload and a prediction, but the model has settled them.
_FOR_UPLOADS = frozenset({"format", "sheet", "types", "date_order", "two_digit_years", "skip_bad_lines"})


class _JsonReply(Response):
    """Sets its two headers itself, since Starlette's general way is slow beside a prediction."""

    def __init__(self, content: bytes) -> None:
        self.status_code, self.body, self.background = 200, content, None
        self.raw_headers = [(b"content-length", b"%d" % len(content)), (b"content-type", b"application/json")]


def _documentation() -> dict[str, Any]:
    settings = TablePredictionSettings.model_json_schema()["properties"]
    request = {"$ref": "#/components/schemas/PredictionRequest"}
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "description": ("" if name in _FOR_ANY_BODY else "For a table body. ") + settings[name]["description"],
                "schema": settings[name],
            }
            for name in settings
            if name not in _FOR_UPLOADS
        ],
        "requestBody": {
            "required": True,
            "content": {JSON: {"schema": request, "examples": example_of({"rows": [example.ROW]})}, **_TABLE_BODIES},
        },
    }


@router.post(
    "/models/{ref}/predict",
    response_model=PredictionReply,
    responses={200: {"content": _TABLE_BODIES}},
    openapi_extra=_documentation(),
)
@Policy(Role.PREDICT, "max_prediction_bytes", direct=True)
async def predict(request: Request, ref: ModelRef) -> Response:
    """Probabilities and labels for rows. A CSV or Arrow body is answered in kind, with the version in the
    `Oddsmith-Model` header and any positive class, percent-encoded, in `Oddsmith-Positive-Class`."""
    scope = request.scope
    context = scope["context"]
    served = await dispatch.served_model(context, ref)
    media_type = scope["header_values"].get(b"content-type", b"").decode("latin-1").partition(";")[0].strip().lower()
    if media_type in _READ_AS_JSON:
        reading = _reading_of_json(request) if scope["query_string"] else None
        answer = await prediction.answer_json(context, served, await read_body(request), reading)
        response: Response = _JsonReply(answer.content)
    elif kind := _TABLE_FORMATS.get(media_type):
        settings = _settings(request, request.query_params)
        answer = await table_prediction.answer(context, served, kind, await read_body(request), settings)
        response = Response(answer.content, 200, _table_headers(served), media_type)
    else:
        raise UnsupportedError("unsupported_media_type", f"Send {JSON}, {CSV} or {ARROW}, not {quote(media_type)}.")
    count_predictions(scope, served, answer.rows, answer.decided)
    return response


def _table_headers(served: ServedModel) -> dict[str, str]:
    headers = {"Oddsmith-Model": f"{served.name}@{served.version}"}
    if (positive := served.model.positive_class) is not None:
        headers["Oddsmith-Positive-Class"] = parse.quote(positive, safe="")
    return headers


def _reading_of_json(request: Request) -> TablePredictionSettings:
    """Other parameters are ignored, but for those whose loss would change the answer."""
    names = set(request.query_params)
    if misplaced := names & {"threshold", "explain"}:
        raise InvalidError("invalid_request", f"With a JSON body, `{min(misplaced)}` goes in the body.")
    return _settings(request, names & _FOR_ANY_BODY)


def _settings(request: Request, names: Iterable[str]) -> TablePredictionSettings:
    query = request.query_params
    try:
        return TablePredictionSettings.model_validate(
            {name: query.getlist(name) if name in _REPEATABLE else query[name] for name in names}
        )
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
