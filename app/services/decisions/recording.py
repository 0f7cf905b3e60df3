"""What a prediction needs in order to be logged. `Recorder.record` then makes it durable."""

from collections.abc import Sequence
from typing import Any

import anyio
import numpy as np

from app.services.context import Context
from app.services.decisions.recorder import Decisions
from app.services.registry.served import ServedModel
from app.storage import decisions as stored
from app.storage.decision_blocks import cut
from oddsmith.arrays import Floats
from oddsmith.metrics.predictions import Predictions


async def id_column(context: Context, name: str) -> str | None:
    """The column that holds each row's id, or None unless this model's decisions are being recorded."""
    column = context.id_columns.get(name)
    if column is None:
        column = await anyio.to_thread.run_sync(context.id_columns.refresh, name, lambda: _id_column(context, name))
    return column or None


def decisions_of(
    served: ServedModel, ids: Sequence[str], columns: Sequence[Sequence[Any]], values: Floats, predictions: Predictions
) -> Decisions:
    """`columns` holds each input's cells as they were sent, and `values` (n, inputs) how the model read them."""
    model = served.model
    numbers = np.concatenate((predictions.labels[:, None], predictions.probabilities, values), axis=1, dtype=np.float64)
    blocks = cut(ids, numbers, list(zip(*columns, strict=True)))
    return Decisions(served.name, served.version, model.inputs, model.classes, model.positive, len(ids), blocks)


def _id_column(context: Context, name: str) -> str:
    with context.store.read() as session:
        log = stored.find_log(session, name)
    return log.id_column if log and log.recording else ""
