"""Predictions in the Open Inference Protocol's terms."""

import zlib
from collections import Counter
from math import prod
from typing import Any, NamedTuple

import numpy as np
import orjson
from pydantic import ValidationError
from sqlalchemy import select

from app.errors import InvalidError, TooLargeError, UnreadableError, listing, quote
from app.limits import Limits
from app.metrics.predictions import Predictions
from app.modelling.inputs.reading import Cells
from app.modelling.model import Model
from app.schemas.inference import InferenceParameters, InferenceRequest, ModelMetadata, OutputName, RequestedOutput
from app.schemas.problems import invalid_fields
from app.services.context import Context, ServedModel
from app.services.registry import models
from app.services.serving import tensors
from app.services.serving.prediction import QUICK_BYTES, check_row_count, in_child, is_quick
from app.storage.tables import VersionRow
from app.tabular.readers.json_text import load_json

# About what `QUICK_BYTES` of JSON rows hold. Tensors can pack ten times as many into that.
_QUICK_CELLS = 20_000
_FAULTS_SHOWN = 10
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_DEFAULTS = InferenceParameters()
_BOTH_OUTPUTS = [RequestedOutput(name="predict"), RequestedOutput(name="predict_proba")]


class Message(NamedTuple):
    """A request's or a reply's body. With a `json_length`, binary tensors follow the JSON."""

    content: bytes
    json_length: int | None = None
    compressed: bool = False


def describe(context: Context, reference: str) -> ModelMetadata:
    served = models.resolve(context, reference)
    with context.store.read() as session:
        versions = sorted(session.scalars(select(VersionRow.version).filter_by(name=served.name)))
    model = served.model
    return ModelMetadata(
        name=served.name,
        versions=[str(version) for version in versions],
        platform=f"oddsmith_{model.classifier.type}",
        inputs=[_metadata(feature.name, [-1, 1], is_text=bool(feature.levels)) for feature in model.features],
        outputs=[_output_metadata(model, output.name, -1) for output in _BOTH_OUTPUTS],
    )


async def infer(context: Context, served: ServedModel, message: Message) -> tuple[Message, int]:
    """The reply, and the number of rows in it."""
    if len(message.content) <= QUICK_BYTES and not message.compressed:
        request, binary = _parse(message, context.settings)
        shapes = [tensor.shape for tensor in request.inputs]
        if sum(map(prod, shapes)) <= _QUICK_CELLS and is_quick(served.model, max(shape[0] for shape in shapes)):
            return _answer(served, context.settings, request, binary)
    return await in_child(context, served, _parse_and_answer, message)


def _parse_and_answer(served: ServedModel, limits: Limits, message: Message) -> tuple[Message, int]:
    return _answer(served, limits, *_parse(message, limits))


def _parse(message: Message, limits: Limits) -> tuple[InferenceRequest, memoryview]:
    body = _inflated(message.content, limits.max_prediction_bytes) if message.compressed else message.content
    length = len(body) if message.json_length is None else message.json_length
    if length > len(body):
        raise UnreadableError(
            "invalid_header", f"Inference-Header-Content-Length is {length:,}, but the body has {len(body):,} bytes."
        )
    try:
        return InferenceRequest.model_validate(load_json(body[:length], limits)), memoryview(body)[length:]
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


def _inflated(body: bytes, most: int) -> bytes:
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        body = stream.decompress(body, most + 1)
    except zlib.error:
        body = b""
    if len(body) > most:
        raise TooLargeError("unpacks_too_large", f"Unpacked, the body is over the limit of {most:,} bytes.")
    if not stream.eof or stream.unused_data:
        raise UnreadableError("invalid_encoding", "The body is not the one whole stream that Content-Encoding says.")
    return body


def _answer(served: ServedModel, limits: Limits, request: InferenceRequest, binary: memoryview) -> tuple[Message, int]:
    columns = _columns(served.model, limits, request, binary)
    try:
        values = served.binder.columns(columns)
    except InvalidError as error:
        if error.code != "invalid_rows":
            raise
        # The protocol's error is one text, with no list of faults beside it.
        shown = (f"Row {f.row}, input {quote(f.column)}: {f.message}" for f in error.faults[:_FAULTS_SHOWN])
        raise InvalidError(error.code, " ".join(shown)) from None
    predicted = served.model.predict(values, (request.parameters or _DEFAULTS).threshold)
    return _reply(served, request, predicted), len(values)


def _columns(model: Model, limits: Limits, request: InferenceRequest, binary: memoryview) -> dict[str, Cells]:
    names, given = [feature.name for feature in model.features], request.inputs
    counts = Counter(tensor.name for tensor in given)
    if len(counts) < len(given):
        raise InvalidError("invalid_tensor", f"More than one input is named {quote(counts.most_common(1)[0][0])}.")
    parts = dict(zip(counts, zip(given, tensors.share_out(given, binary), strict=True), strict=True))
    is_frame = (request.parameters or _DEFAULTS).content_type == "pd"
    if len(given) == 1 and given[0].name not in names and not is_frame:
        tensor, raw = parts[given[0].name]
        if any(feature.levels for feature in model.features):
            raise tensors.invalid(tensor, f"is no feature. Send one tensor for each of {listing(names, 30)}")
        if tensor.shape[1:] != [len(names)]:
            raise tensors.invalid(
                tensor, f"is no feature, so it should have shape [N, {len(names)}] and hold {listing(names, 30)}"
            )
        check_row_count(tensor.shape[0], limits)
        cells = tensors.read(tensor, raw)
        return {name: cells[index :: len(names)] for index, name in enumerate(names)}
    used = [parts[name] for name in names if name in parts]
    for tensor, _ in used:
        if tensor.shape[1:] not in ([], [1]):
            raise tensors.invalid(tensor, f"has shape {tensor.shape}, and a feature's is [N] or [N, 1]")
        check_row_count(tensor.shape[0], limits)
    return {tensor.name: tensors.read(tensor, raw) for tensor, raw in used}


def _reply(served: ServedModel, request: InferenceRequest, predicted: Predictions) -> Message:
    model, parameters = served.model, request.parameters or _DEFAULTS
    outputs, binary = [], []
    for wanted in request.outputs or _BOTH_OUTPUTS:
        output = _output_metadata(model, wanted.name, len(predicted.labels))
        own_choice = wanted.parameters.binary_data if wanted.parameters else None
        if parameters.binary_data_output if own_choice is None else own_choice:
            binary.append(_as_bytes(model, wanted.name, predicted))
            output["parameters"]["binary_data_size"] = len(binary[-1])
        elif wanted.name == "predict":
            output["data"] = [model.classes[label] for label in predicted.labels.tolist()]
        else:
            output["data"] = np.ravel(predicted.probabilities)
        outputs.append(output)
    threshold = model.threshold if parameters.threshold is None else parameters.threshold
    reply = {
        "model_name": served.name,
        "model_version": str(served.version),
        **({} if request.id is None else {"id": request.id}),
        "parameters": {} if threshold is None else {"threshold": threshold},
        "outputs": outputs,
    }
    head = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    return Message(b"".join([head, *binary]), len(head) if binary else None)


def _as_bytes(model: Model, name: OutputName, predicted: Predictions) -> bytes:
    if name == "predict_proba":
        return predicted.probabilities.astype("<f8").tobytes()
    packed = [tensors.pack_text(label) for label in model.classes]
    return b"".join([packed[label] for label in predicted.labels.tolist()])


def _output_metadata(model: Model, name: OutputName, rows: int) -> dict[str, Any]:
    if name == "predict":
        return _metadata(name, [rows, 1], is_text=True)
    # A parameter cannot be a list.
    return _metadata(name, [rows, len(model.classes)], is_text=False, classes=orjson.dumps(model.classes).decode())


def _metadata(name: str, shape: list[int], *, is_text: bool, **parameters: str) -> dict[str, Any]:
    datatype, content_type = ("BYTES", "str") if is_text else ("FP64", "np")
    parameters["content_type"] = content_type
    return {"name": name, "datatype": datatype, "shape": shape, "parameters": parameters}
