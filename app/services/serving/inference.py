"""Predictions in the Open Inference Protocol's terms."""

from collections import Counter
from math import isnan, prod
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError
from sqlalchemy import select

from app.schemas.inference import InferenceRequest, ModelMetadata
from app.services.context import Context
from app.services.decisions import recording
from app.services.decisions.recorder import LogColumns
from app.services.registry import loading
from app.services.registry.served import ServedModel
from app.services.serving import outputs, tensors
from app.services.serving.dispatch import QUICK_BYTES, in_child, is_quick
from app.services.serving.replies import Reply, recorded
from app.services.serving.tensors import Elements
from app.storage.tables import VersionRow
from oddsmith.errors import InvalidError, UnreadableError, listing, quote
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.explain.attribution import check_row_limit
from oddsmith.scoring.model import Model
from oddsmith.tabular.readers.json_text import load_json
from oddsmith.validation import invalid_fields

# About what `QUICK_BYTES` of JSON rows hold. Tensors can pack ten times as many into that.
_QUICK_CELLS = 20_000
_FAULTS_SHOWN = 10


class Message(NamedTuple):
    """A request's body. With a `json_length`, binary tensors follow the JSON."""

    content: bytes
    json_length: int | None = None


def describe(context: Context, reference: str) -> ModelMetadata:
    served = loading.resolve(context, reference)
    with context.store.read() as session:
        versions = sorted(session.scalars(select(VersionRow.version).filter_by(name=served.name)))
    model = served.model
    return ModelMetadata(
        name=served.name,
        versions=[str(version) for version in versions],
        platform=f"oddsmith_{model.classifier.type}",
        inputs=[
            outputs.metadata(feature.name, "FP64" if feature.type == "numeric" else "BYTES", [-1, 1])
            for feature in model.inputs
        ],
        outputs=outputs.describe(model),
    )


async def answer(context: Context, served: ServedModel, message: Message) -> Reply:
    log, reply = await recording.log_of(context, served.name), None
    if len(message.content) <= QUICK_BYTES:
        request, binary = _parse(message, context.settings)
        shapes = [tensor.shape for tensor in request.inputs]
        if sum(map(prod, shapes)) <= _QUICK_CELLS and is_quick(served.model, max(shape[0] for shape in shapes)):
            reply = _answer(served, context.settings, request, binary, log)
    reply = reply or await in_child(context, served, _parse_and_answer, message, log, size=len(message.content))
    return await recorded(context, reply)


def _parse_and_answer(served: ServedModel, limits: Limits, message: Message, log: LogColumns | None) -> Reply:
    return _answer(served, limits, *_parse(message, limits), log)


def _parse(message: Message, limits: Limits) -> tuple[InferenceRequest, memoryview]:
    body = message.content
    length = len(body) if message.json_length is None else message.json_length
    if length > len(body):
        raise UnreadableError(
            "invalid_header", f"Inference-Header-Content-Length is {length:,}, but the body has {len(body):,} bytes."
        )
    try:
        request = InferenceRequest.model_validate(load_json(body[:length], limits, allow_nan=True))
        return request, memoryview(body)[length:]
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


def _answer(
    served: ServedModel, limits: Limits, request: InferenceRequest, binary: memoryview, log: LogColumns | None
) -> Reply:
    columns = _columns(served.model, limits, request, binary, log)
    try:
        rows = served.model.schema.read(columns)
        values = rows.checked()
    except InvalidError as error:
        if error.code != "invalid_rows":
            raise
        # The protocol's error is one text, with no list of faults beside it.
        shown = (f"Row {f.row}, input {quote(f.column)}: {f.message}" for f in error.faults[:_FAULTS_SHOWN])
        raise InvalidError(error.code, " ".join(shown)) from None
    check_row_limit(served.model, len(values), limits, asked=False)
    answers = Answers.of(served.model, rows, request.settings.threshold)
    if not log:
        return outputs.reply(served, request, answers, None)
    if uneven := [name for name in log.names if name in columns and len(columns[name]) != len(values)]:
        raise InvalidError("unequal_columns", f"The input {quote(uneven[0])} needs a value for each of the rows.")
    ids, entries = recording.entries_of(served, log, answers, lambda name: _as_sent(columns.get(name)))
    return outputs.reply(served, request, answers, ids)._replace(entries=entries)


def _as_sent(cells: Elements | None) -> list[Any] | None:
    if isinstance(cells, np.ndarray):
        return [None if isnan(cell) else cell for cell in cells.tolist()]
    return cells


def _columns(
    model: Model, limits: Limits, request: InferenceRequest, binary: memoryview, log: LogColumns | None
) -> dict[str, Elements]:
    names, given = model.schema.names, request.inputs
    counts = Counter(tensor.name for tensor in given)
    if len(counts) < len(given):
        raise InvalidError("invalid_tensor", f"More than one input is named {quote(counts.most_common(1)[0][0])}.")
    parts = dict(zip(counts, zip(given, tensors.share_out(given, binary), strict=True), strict=True))
    is_frame = request.settings.content_type == "pd"
    if len(given) == 1 and given[0].name not in names and not is_frame:
        tensor, raw = parts[given[0].name]
        if any(column.type != "numeric" for column in model.inputs):
            raise tensors.invalid(tensor, f"is no feature. Send one tensor for each of {listing(names, 30)}")
        if tensor.shape[1:] != [len(names)]:
            raise tensors.invalid(
                tensor, f"is no feature, so it should have shape [N, {len(names)}] and hold {listing(names, 30)}"
            )
        limits.check_prediction_rows(tensor.shape[0])
        cells = tensors.read(tensor, raw)
        return {name: cells[index :: len(names)] for index, name in enumerate(names)}
    used = [parts[name] for name in dict.fromkeys([*names, *(log.names if log else ())]) if name in parts]
    for tensor, _ in used:
        if tensor.shape[1:] not in ([], [1]):
            raise tensors.invalid(tensor, f"has shape {tensor.shape}, and a feature's is [N] or [N, 1]")
        limits.check_prediction_rows(tensor.shape[0])
    return {tensor.name: tensors.read(tensor, raw) for tensor, raw in used}
