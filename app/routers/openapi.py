"""The OpenAPI document: FastAPI's own, plus what `Route` and the error handlers do on every route's behalf."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema
from starlette.routing import BaseRoute

from app.routers.problems import PROBLEM_JSON
from app.routers.route import Route
from app.schemas.predictions import PredictionReply, PredictionRequest
from app.schemas.problems import Problem

REFERENCE = "#/components/schemas/{model}"
SECURITY_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer", "description": "From `oddsmith keys create`, once any key exists."}
}
_INTRODUCTION = """
Turn a table of past cases into a validated, explained, served classifier.

Use **Try it out** from top to bottom: download the example, upload it as `default`, train `default-risk`,
ask for a prediction, then see how good the model is. Errors are `application/problem+json`.
"""
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any text of your own. A retry with the same key gives what the first request made.",
    "schema": {"type": "string"},
}


def describe(routes: Sequence[BaseRoute]) -> dict[str, Any]:
    document = get_openapi(title="Oddsmith", version=version("oddsmith"), description=_INTRODUCTION, routes=routes)
    for route in routes:
        if isinstance(route, Route) and route.include_in_schema:
            for method in route.methods or ():
                _complete(document["paths"][route.path_format][method.lower()], route)
    components = document["components"]
    components["securitySchemes"] = SECURITY_SCHEMES
    # Routes that read their own bodies refer to these, which FastAPI therefore never meets.
    unmet = [(shape, "validation") for shape in (Problem, PredictionRequest, PredictionReply)]
    _, extra = models_json_schema(unmet, ref_template=REFERENCE)  # type: ignore[arg-type]
    schemas = extra["$defs"] | components["schemas"]
    components["schemas"] = {name: schemas[name] for name in sorted(schemas) if "ValidationError" not in name}
    return document


def _complete(operation: dict[str, Any], route: Route) -> None:
    responses = operation["responses"]
    responses.pop("422", None)
    problem = {PROBLEM_JSON: {"schema": {"$ref": REFERENCE.format(model="Problem")}}}
    responses.setdefault("default", {"description": "The request was refused or failed.", "content": problem})
    if route.policy.role:
        operation["security"] = [{"key": []}]
        operation["description"] += f"\n\nRole: `{route.policy.role}`."
    if route.status_code in (201, 202):
        operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
