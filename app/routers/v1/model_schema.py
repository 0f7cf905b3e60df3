"""An OpenAPI document and page for one model. Users' text goes only in names and values: descriptions are Markdown."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse

from app.routers.infrastructure.common import ModelRef, TheContext
from app.routers.infrastructure.docs_page import swagger_page
from app.routers.infrastructure.openapi import SECURITY_SCHEMES, error_response, reference_to, schemas_of, servers_at
from app.routers.infrastructure.route import Policy, new_router
from app.schemas.access import Role
from app.schemas.predictions import PredictionReply, PredictionRequest
from app.schemas.problems import Problem
from app.services.decisions import log
from app.services.registry import loading
from oddsmith.scoring.decision import DECISIONS, Reason
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.model import Model

router = new_router("Predictions", "/v1/models/{ref}")

_INTRODUCTION = "The example row is made of the training rows' medians and commonest levels."

_LOGGED = (
    " This model's decisions are being logged: a row that you try here is recorded as a real decision. "
    "To try a case without that, use Score a case in its report."
)


@router.get("/openapi.json")
@Policy(Role.PREDICT)
def get_model_schema(context: TheContext, ref: ModelRef) -> dict[str, Any]:
    """An OpenAPI document with this version's own columns, levels and classes, to generate a typed client from.
    The client calls the same `ref`: `name@3` pins it, and `name` follows promotions."""
    served = loading.resolve(context, ref)
    example = {"rows": [{feature.name: feature.typical for feature in served.model.inputs}]}
    request = {"schema": reference_to(PredictionRequest), "example": example}
    reply = {"schema": reference_to(PredictionReply)}
    predict = {
        "operationId": "predict",
        "tags": ["Predictions"],
        "summary": "Predict",
        "description": "Probabilities and labels for rows.",
        "security": [{"key": []}],
        "requestBody": {"required": True, "content": {"application/json": request}},
        "responses": {
            "200": {"description": "One prediction for each row.", "content": {"application/json": reply}},
            "default": error_response(_path(ref)),
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": served.name,
            "version": str(served.version),
            "description": _INTRODUCTION + _LOGGED * log.get(context, ref).recording,
        },
        "paths": {f"{_path(ref)}/predict": {"post": predict}},
        "components": {"schemas": _schemas(served.model), "securitySchemes": SECURITY_SCHEMES},
    } | servers_at(context.settings.path_prefix)


@router.get("/docs", response_class=HTMLResponse)
@Policy(Role.PREDICT)
def show_model_schema(context: TheContext, request: Request, ref: ModelRef) -> HTMLResponse:
    """That document as a page to try predictions on."""
    served = loading.resolve(context, ref)
    title = f"{served.name}@{served.version} - Oddsmith"
    return swagger_page(request, f"{_path(ref)}/openapi.json", title, docExpansion="full", tryItOutEnabled=True)


def _path(ref: str) -> str:
    return f"/v1/models/{quote(ref, safe='@')}"


def _schemas(model: Model) -> dict[str, Any]:
    schemas = schemas_of(PredictionRequest, PredictionReply, Problem)
    columns = {feature.name: _column(feature) for feature in model.inputs}
    schemas["Row"] = _object("Row", columns)
    schemas["Probabilities"] = _object("Probabilities", {name: {"type": "number"} for name in model.classes})
    request, prediction = schemas["PredictionRequest"]["properties"], schemas["Prediction"]["properties"]
    request["rows"]["items"] = {"$ref": "#/components/schemas/Row"}
    prediction["probabilities"] = {"$ref": "#/components/schemas/Probabilities"}
    prediction["label"]["enum"] = list(model.classes)
    if not model.grades:
        del prediction["grade"]
    else:
        prediction["grade"] = {"type": "string", "enum": [grade.name for grade in model.grades]}
    if model.policy and model.decider:
        prediction |= (
            decided := _decision_fields([rule.name for rule in model.policy.rules], model.decider.offer_levels)
        )
        schemas["Prediction"]["required"] += decided
    else:
        del prediction["decision"], prediction["rules"], prediction["offers"], prediction["reasons"], schemas["Reason"]
    if model.positive is None:
        del request["threshold"], prediction["probability"], prediction["score"]
    else:
        prediction["probability"] = {"type": "number", "description": "The positive class's probability."}
        prediction["label"]["x-positive-class"] = model.positive_class
        schemas["Prediction"]["required"].append("probability")
    return schemas


def _object(title: str, properties: dict[str, Any]) -> dict[str, Any]:
    return {"title": title, "type": "object", "properties": properties, "required": list(properties)}


def _decision_fields(rules: list[str], offer_levels: Mapping[str, tuple[str, ...] | None]) -> dict[str, Any]:
    offers = {
        name: _or_null({"type": "number" if levels is None else "string"}) for name, levels in offer_levels.items()
    }
    rule = {"type": "string"} | ({"enum": rules} if rules else {})
    return {
        "decision": {"type": "string", "enum": list(DECISIONS)},
        "rules": {"type": "array", "items": rule, "description": "The rules that were true or blank."},
        "offers": _or_null(_object("Offers", offers)) | {"description": "Null on a decline."},
        "reasons": {"type": "array", "items": reference_to(Reason), "description": "At most four."},
    }


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}


def _column(feature: Feature) -> dict[str, Any]:
    values: dict[str, Any] = {"type": "number" if feature.type == "numeric" else "string"}
    if feature.type == "date":
        values["format"] = "date"
    if feature.levels and not feature.accepts_unseen:
        values["enum"] = list(feature.levels)
    if feature.accepts_missing:
        values = _or_null(values) | {"description": "Null if it is missing."}
    return {**values, "examples": [feature.typical]}
