"""Answering a CSV or Arrow body in kind."""

from typing import Literal

from app.schemas.predictions import TablePredictionSettings
from app.services.context import Context
from app.services.decisions import recording
from app.services.decisions.recorder import LogColumns
from app.services.registry.served import ServedModel
from app.services.serving.dispatch import in_child
from app.services.serving.replies import Reply, recorded
from oddsmith.limits import Limits

TableFormat = Literal["csv", "arrow"]


async def answer(
    context: Context, served: ServedModel, kind: TableFormat, body: bytes, settings: TablePredictionSettings
) -> Reply:
    log = await recording.log_of(context, served.name)
    reply = await in_child(context, served, _answer, kind, body, settings, log, size=len(body))
    return await recorded(context, reply)


def _answer(
    served: ServedModel,
    limits: Limits,
    kind: TableFormat,
    body: bytes,
    settings: TablePredictionSettings,
    log: LogColumns | None,
) -> Reply:
    from app.services.serving import table_codecs  # It brings polars into memory.

    return {"csv": table_codecs.answer_csv, "arrow": table_codecs.answer_arrow}[kind](
        served, limits, body, settings, log
    )
