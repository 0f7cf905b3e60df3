"""Answering a CSV or Arrow body in kind."""

from typing import Literal

from app.schemas.predictions import TablePredictionSettings
from app.services.context import Context
from app.services.decisions import recording
from app.services.registry.served import ServedModel
from app.services.serving.dispatch import in_child
from app.services.serving.replies import Reply
from oddsmith.limits import Limits

TableFormat = Literal["csv", "arrow"]


async def answer(
    context: Context, served: ServedModel, kind: TableFormat, body: bytes, settings: TablePredictionSettings
) -> Reply:
    id_column = await recording.id_column(context, served.name)
    reply = await in_child(context, served, _answer, kind, body, settings, id_column, size=len(body))
    if reply.decisions:
        await context.recorder.record(reply.decisions)
    return reply


def _answer(
    served: ServedModel,
    limits: Limits,
    kind: TableFormat,
    body: bytes,
    settings: TablePredictionSettings,
    id_column: str | None,
) -> Reply:
    from app.services.serving import table_codecs  # It brings polars into memory.

    return {"csv": table_codecs.answer_csv, "arrow": table_codecs.answer_arrow}[kind](
        served, limits, body, settings, id_column
    )
