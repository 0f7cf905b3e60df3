"""The OpenAPI document: FastAPI's own, plus what `Route` and the error handlers do on every route's behalf."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.routing import BaseRoute

from app.routers.infrastructure.problems import PROBLEM_JSON
from app.routers.infrastructure.route import Route
from app.schemas.inference import InferenceError, InferenceRequest
from app.schemas.predictions import PredictionReply, PredictionRequest
from app.schemas.problems import Problem

REFERENCE = "#/components/schemas/{model}"
SECURITY_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer", "description": "From `oddsmith keys create`, once any key exists."}
}
_INTRODUCTION = """
Turn a table of past cases into a validated, explained, served classifier.

Use **Try it out** from top to bottom: download the example, upload it as `default`, train `default-risk`,
ask for a prediction, then see how good the model is. Errors are `application/problem+json`, except under `/v2`,
where they are the Open Inference Protocol's `{"error": "…"}`.
"""
_TEXT = {"schema": {"type": "string"}}
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any text of your own. A retry with the same key gives what the first request made.",
    "schema": {"type": "string"},
}


def describe(routes: Sequence[BaseRoute], path_prefix: str) -> dict[str, Any]:
    document = get_openapi(title="Oddsmith", version=version("oddsmith"), description=_INTRODUCTION, routes=routes)
    for route in routes:
        if isinstance(route, Route) and route.include_in_schema:
            for method in route.methods or ():
                _complete(document["paths"][route.path_format][method.lower()], route)
    document |= servers_at(path_prefix)
    components = document["components"]
    components["securitySchemes"] = SECURITY_SCHEMES
    # Routes that read their own bodies refer to these, which FastAPI therefore never meets.
    unmet = schemas_of(Problem, PredictionRequest, PredictionReply, InferenceRequest, InferenceError)
    schemas = unmet | components["schemas"]
    components["schemas"] = {name: schemas[name] for name in sorted(schemas) if "ValidationError" not in name}
    return document


def servers_at(path_prefix: str) -> dict[str, Any]:
    """The part of a document that sends its readers under the prefix."""
    return {"servers": [{"url": path_prefix}]} if path_prefix else {}


def schemas_of(*shapes: type[BaseModel]) -> dict[str, Any]:
    """These shapes' schemas and those that they refer to, by name."""
    _, document = models_json_schema([(shape, "validation") for shape in shapes], ref_template=REFERENCE)
    return dict(document["$defs"])


def reference_to(shape: type[BaseModel]) -> dict[str, str]:
    return {"$ref": REFERENCE.format(model=shape.__name__)}


def error_response(path: str) -> dict[str, Any]:
    media_type, shape = ("application/json", InferenceError) if path.startswith("/v2") else (PROBLEM_JSON, Problem)
    return {
        "description": "The request was refused or failed.",
        "content": {media_type: {"schema": reference_to(shape)}},
    }


def _complete(operation: dict[str, Any], route: Route) -> None:
    responses = operation["responses"]
    responses.pop("422", None)
    responses.setdefault("default", error_response(route.path))
    if content := responses.get("200", {}).get("content"):
        responses["200"]["content"] = _for_generators(content)
    if "DELETE" in (route.methods or ()):
        for parameter in operation.get("parameters", []):
            parameter.pop("examples", None)  # They name the real example model, which one click would delete.
    if route.policy.role:
        operation["security"] = [{"key": []}]
        operation["description"] += f"\n\nRole: `{route.policy.role}`."
    if route.status_code in (201, 202):
        operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)


def _for_generators(content: dict[str, Any]) -> dict[str, Any]:
    """A generated client reads a reply as the first media type that it knows, and drops one that has no schema. So a
    reply that may be a binary file is first of all plain bytes."""
    described = {kind: _TEXT | body if kind.startswith("text/") else _BYTES | body for kind, body in content.items()}
    is_file = "application/json" not in content and not all(kind.startswith("text/") for kind in content)
    return {"application/octet-stream": _BYTES} | described if is_file else described
