"""Answering rows sent as JSON."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import orjson
from pydantic import ValidationError

from app.schemas.predictions import PredictionRequest
from app.services.context import Context
from app.services.decisions import recording
from app.services.decisions.recorder import LogColumns
from app.services.registry.served import ServedModel
from app.services.serving.dispatch import QUICK_BYTES, in_child, is_quick
from app.services.serving.json_answers import as_json
from app.services.serving.replies import Reply, recorded
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.explain import attribution
from oddsmith.scoring.one_row import answer_one
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers.json_text import count_containers, load_json
from oddsmith.validation import invalid_fields

_DEPTH_OF_ROWS = 3


async def answer_json(context: Context, served: ServedModel, body: bytes, options: ReadOptions | None = None) -> Reply:
    """`options` are the query's, which may give the rows' decimal mark and missing words."""
    log = await recording.log_of(context, served.name)
    request = _parse(body, context.settings) if len(body) <= QUICK_BYTES else None
    if request and is_quick(served.model, len(request["rows"]), explains=bool(request.get("explain"))):
        reply = _answer(served, context.settings, request, options, log)
    else:
        reply = await in_child(context, served, _parse_and_answer, body, options, log, size=len(body))
    return await recorded(context, reply)


def predict_rows(served: ServedModel, limits: Limits, request: dict[str, Any]) -> dict[str, Any]:
    """A valid `PredictionRequest` to a `PredictionReply`, both as plain data. It is a trial, so nothing is logged."""
    reply: dict[str, Any] = orjson.loads(_answer(served, limits, request, None, None).content)
    return reply


def _parse(body: bytes, limits: Limits) -> dict[str, Any]:
    if len(body) > QUICK_BYTES and body.count(b"{") + body.count(b"[") > limits.max_prediction_rows:
        # Parsed, millions of empty rows would take many times the body's size.
        limits.check_prediction_rows(count_containers(body, _DEPTH_OF_ROWS, limits.max_prediction_rows))
    request = load_json(body, limits)
    has_rows = type(request) is dict and type(request.get("rows")) is list
    if not has_rows or len(request) > 1:
        try:
            # The rows are left to the model's schema, which is many times faster.
            PredictionRequest.model_validate(request | {"rows": []} if has_rows else request)
        except ValidationError as error:
            raise invalid_fields(error.errors()) from None
    limits.check_prediction_rows(len(request["rows"]))
    checked: dict[str, Any] = request
    return checked


def _answer(
    served: ServedModel, limits: Limits, request: dict[str, Any], options: ReadOptions | None, log: LogColumns | None
) -> Reply:
    model, rows = served.model, request["rows"]
    schema = model.schema.described_by(options.missing_words, options.decimal) if options else model.schema
    threshold, explains = request.get("threshold"), request.get("explain")
    entries = None
    if len(rows) == 1 and (one := answer_one(model, schema, rows[0], threshold)):
        record, decision = one.record, one.details.get("decision")
        if explains:
            record["explanation"] = attribution.explain_one(model, one.values)
        if log:
            record["id"], entries = recording.entry_of(served, log, one, rows[0])
        opening = _opening(served.name, served.version, one.threshold, model.positive_class)
        return Reply(b"%b[%b]}" % (opening, orjson.dumps(record)), 1, entries, decision and {decision: 1})
    attribution.check_row_limit(model, len(rows), limits, asked=bool(explains))
    answers = Answers.of(model, schema.read_records(rows), threshold)
    more: dict[str, Sequence[object]] = {}
    if explains:
        more["explanation"] = attribution.explain(model, answers.values)
    if log:
        more["id"], entries = recording.entries_of(served, log, answers, lambda name: [row.get(name) for row in rows])
    opening = _opening(served.name, served.version, answers.threshold, model.positive_class)
    return Reply(b"%b%b}" % (opening, as_json(answers, more)), len(rows), entries, answers.decision_counts())


@lru_cache(maxsize=1024)
def _opening(name: str, version: int, threshold: float | None, positive_class: str | None) -> bytes:
    """A reply, up to its predictions."""
    fields = {"model": {"name": name, "version": version}, "threshold": threshold}
    named = {} if positive_class is None else {"positive_class": positive_class}
    return orjson.dumps({**fields, **named})[:-1] + b',"predictions":'


def _parse_and_answer(
    served: ServedModel, limits: Limits, body: bytes, options: ReadOptions | None, log: LogColumns | None
) -> Reply:
    return _answer(served, limits, _parse(body, limits), options, log)
