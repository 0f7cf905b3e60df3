from typing import Any

from fastapi import Request, Response
from pydantic import ValidationError

from app.errors import InvalidError, UnsupportedError, quote
from app.routers.infrastructure.common import ModelRef, example_of
from app.routers.infrastructure.meters import count_predictions
from app.routers.infrastructure.route import Policy, new_router, read_body
from app.schemas.access import Role
from app.schemas.predictions import PredictionReply, TablePredictionSettings
from app.schemas.problems import invalid_fields
from app.services.registry import example
from app.services.serving import prediction, table_prediction

router = new_router("Predictions", "/v1")

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
# `curl -d` calls whatever it sends a form.
_READ_AS_JSON = frozenset({JSON, "", "application/x-www-form-urlencoded", "text/plain"})
_TABLE_FORMATS = {CSV: table_prediction.answer_csv, ARROW: table_prediction.answer_arrow}
_TABLE_BODIES = {CSV: {"schema": {"type": "string"}}, ARROW: {"schema": {"type": "string", "format": "binary"}}}


def _documentation() -> dict[str, Any]:
    settings = TablePredictionSettings.model_json_schema()["properties"]
    request = {"$ref": "#/components/schemas/PredictionRequest"}
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "description": f"For a table body. {settings[name]['description']}",
                "schema": settings[name],
            }
            for name in ("threshold", "delimiter", "decimal", "encoding", "header_row")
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
    `Oddsmith-Model` header."""
    scope = request.scope
    context = scope["context"]
    served = await prediction.served_model(context, ref)
    media_type = scope["header_values"].get(b"content-type", b"").decode("latin-1").partition(";")[0].strip().lower()
    if media_type in _READ_AS_JSON:
        if scope["query_string"] and (misplaced := {"threshold", "explain"} & set(request.query_params)):
            raise InvalidError("invalid_request", f"With a JSON body, `{min(misplaced)}` goes in the body.")
        answer = await prediction.answer_json(context, served, await read_body(request))
        response = Response(answer.content, media_type=JSON)
    elif answer_table := _TABLE_FORMATS.get(media_type):
        answer = await prediction.in_child(context, served, answer_table, await read_body(request), _settings(request))
        response = Response(answer.content, 200, {"Oddsmith-Model": f"{served.name}@{served.version}"}, media_type)
    else:
        raise UnsupportedError("unsupported_media_type", f"Send {JSON}, {CSV} or {ARROW}, not {quote(media_type)}.")
    count_predictions(scope, served, answer.rows)
    return response


def _settings(request: Request) -> TablePredictionSettings:
    query = request.query_params
    try:
        return TablePredictionSettings.model_validate(
            {name: query.getlist(name) if name in ("types", "missing_values") else query[name] for name in query}
        )
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
