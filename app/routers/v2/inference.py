"""The Open Inference Protocol (V2) over REST, with Triton's binary tensor extension."""

from importlib.metadata import version as release_of
from typing import Annotated, Any

from fastapi import Path, Request, Response

from app.routers.infrastructure.bodies import read_body
from app.routers.infrastructure.common import ModelRef, TheContext, example_of
from app.routers.infrastructure.meters import count_predictions
from app.routers.infrastructure.route import Policy, new_router
from app.schemas.access import Role
from app.schemas.inference import InferenceReply, ModelMetadata, ModelReady, ServerLive, ServerMetadata, ServerReady
from app.services import health
from app.services.registry import example
from app.services.serving import dispatch, inference
from app.services.serving.inference import Message
from oddsmith.errors import UnreadableError, quote

router = new_router("Open Inference Protocol", "/v2")
ModelName = Annotated[str, Path(description="The model's name.", openapi_examples=example_of(example.MODEL))]
Version = Annotated[
    str, Path(description="A version's number, `latest` or an alias.", openapi_examples=example_of("1"))
]

JSON_LENGTH = "Inference-Header-Content-Length"
_JSON_LENGTH_KEY = JSON_LENGTH.lower().encode()
_JSON, _BINARY = "application/json", "application/octet-stream"
_LENGTH_HEADER = {"description": "The JSON's bytes, when binary tensors follow it.", "schema": {"type": "integer"}}
_BINARY_BODY = {_BINARY: {"schema": {"type": "string", "format": "binary"}}}
_EXAMPLE = [
    {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(value, str) else "FP64", "data": [value]}
    for name, value in example.ROW.items()
]
_JSON_BODY = {"schema": {"$ref": "#/components/schemas/InferenceRequest"}, "examples": example_of({"inputs": _EXAMPLE})}
_INFERS: dict[str, Any] = {
    "response_model": InferenceReply,
    "responses": {200: {"content": _BINARY_BODY, "headers": {JSON_LENGTH: _LENGTH_HEADER}}},
    "openapi_extra": {
        "parameters": [{"name": JSON_LENGTH, "in": "header", **_LENGTH_HEADER}],
        "requestBody": {"required": True, "content": {_JSON: _JSON_BODY, **_BINARY_BODY}},
    },
}


@router.post("/models/{ref}/infer", **_INFERS)
@Policy(Role.PREDICT, "max_prediction_bytes", direct=True)
async def infer(request: Request, ref: ModelRef) -> Response:
    """Labels and probabilities for rows sent as tensors. The body may be compressed with gzip or deflate."""
    scope = request.scope
    served = await dispatch.served_model(scope["context"], ref)
    reply = await inference.answer(scope["context"], served, await _message(request))
    count_predictions(scope, served, reply.rows, reply.decided)
    if reply.json_length is None:
        return Response(reply.content, media_type=_JSON)
    return Response(reply.content, 200, {JSON_LENGTH: str(reply.json_length)}, _BINARY)


@router.post("/models/{name}/versions/{version}/infer", **_INFERS)
@Policy(Role.PREDICT, "max_prediction_bytes", direct=True)
async def infer_with_version(request: Request, name: ModelName, version: Version) -> Response:
    """Labels and probabilities from one version."""
    return await infer(request, f"{name}@{version}")


@router.get("/models/{ref}")
@Policy(Role.PREDICT)
def get_model_metadata(context: TheContext, ref: ModelRef) -> ModelMetadata:
    """The tensors that a model takes and gives."""
    return inference.describe(context, ref)


@router.get("/models/{name}/versions/{version}")
@Policy(Role.PREDICT)
def get_version_metadata(context: TheContext, name: ModelName, version: Version) -> ModelMetadata:
    """The tensors that one version takes and gives."""
    return inference.describe(context, f"{name}@{version}")


@router.get("/models/{ref}/ready")
@Policy(Role.PREDICT)
async def check_model_ready(context: TheContext, ref: ModelRef) -> ModelReady:
    """200 once the model is in memory. It is loaded if need be."""
    served = await dispatch.served_model(context, ref)
    await health.check_recording(context, served.name)
    return ModelReady(name=served.name, ready=True)


@router.get("/models/{name}/versions/{version}/ready")
@Policy(Role.PREDICT)
async def check_version_ready(context: TheContext, name: ModelName, version: Version) -> ModelReady:
    """200 once the version is in memory. It is loaded if need be."""
    return await check_model_ready(context, f"{name}@{version}")


@router.get("")
@Policy(Role.PREDICT)
def get_server_metadata() -> ServerMetadata:
    """The server's name, release and extensions."""
    return ServerMetadata(name="oddsmith", version=release_of("oddsmith"), extensions=["binary_tensor_data"])


@router.get("/health/live")
@Policy(role=None)
async def check_server_live() -> ServerLive:
    """Answers for as long as the process does."""
    return ServerLive(live=True)


@router.get("/health/ready")
@Policy(role=None)
def check_server_ready(context: TheContext) -> ServerReady:
    """200 when `/health/ready` is."""
    health.check_ready(context)
    return ServerReady(live=True, ready=True)


async def _message(request: Request) -> Message:
    """Content-Type is not looked at, since Triton's client sends none."""
    headers: dict[bytes, bytes] = request.scope["header_values"]
    length = headers.get(_JSON_LENGTH_KEY)
    if length is not None and not (length.isdigit() and len(length) < 20):
        shown = quote(length.decode("latin-1"))
        raise UnreadableError("invalid_header", f"{JSON_LENGTH} is a number of bytes; got {shown}.")
    return Message(await read_body(request), None if length is None else int(length))
