"""What a prediction needs in order to be logged. `Recorder.record` then makes it durable."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import anyio
import numpy as np
from cachetools import LRUCache

from app.services.context import Context
from app.services.decisions.ids import as_id, read_ids
from app.services.decisions.recorder import Entries, LogColumns
from app.services.registry.served import ServedModel
from app.storage import decisions
from app.storage.decision_blocks import KEPT, MADE_UP_ID, Block, Layout, cut
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.one_row import OneAnswer

_UNLOGGED = LogColumns("", ())
# By the version's id.
_layouts: LRUCache[str, Layout] = LRUCache(256)


async def log_of(context: Context, name: str) -> LogColumns | None:
    """Give the columns that a model's log reads, or None unless its decisions are being recorded."""
    columns = context.log_columns.get(name)
    if columns is None:
        columns = await anyio.to_thread.run_sync(context.log_columns.refresh, name, lambda: _look_up(context, name))
    return columns if columns.id_column else None


def entries_of(
    served: ServedModel, log: LogColumns, answers: Answers, sent: Callable[[str], Sequence[Any] | None]
) -> tuple[list[str], Entries]:
    """Give each row's id, and what to record. `sent` gives a column's cells as they came, or None if it did not."""
    layout, predictions, rows = _layout(served), answers.predictions, len(answers)
    ids, made_up = read_ids(sent(log.id_column) or [None] * rows, log.id_column)
    details = [{"threshold": answers.threshold, **own} for own in answers.details]
    for row in made_up:
        details[row][MADE_UP_ID] = True
    for name in log.keep:
        for own, cell in zip(details, () if name in layout.inputs else sent(name) or (), strict=False):
            if cell is not None:
                own.setdefault(KEPT, {})[name] = cell
    numbers = np.hstack((predictions.labels[:, None], predictions.probabilities, answers.inputs), dtype=np.float64)
    cells = list(zip(*(sent(name) or [None] * rows for name in layout.inputs), strict=True))
    return ids, Entries(served.name, served.version, layout, cut(ids, numbers, cells, details), rows, len(made_up))


def entry_of(served: ServedModel, log: LogColumns, answer: OneAnswer, row: Mapping[str, Any]) -> tuple[str, Entries]:
    """Like `entries_of`, for one row and without arrays."""
    layout, cell, made_up = _layout(served), row.get(log.id_column), 0
    details = {"threshold": answer.threshold, **answer.details}
    if not (decision_id := as_id(cell)):
        (decision_id,), _ = read_ids([cell], log.id_column)
        details[MADE_UP_ID], made_up = True, 1
    for name in log.keep:
        if (cell := row.get(name)) is not None and name not in layout.inputs:
            details.setdefault(KEPT, {})[name] = cell
    numbers = (answer.label, *answer.shares, *answer.inputs)
    block = Block.of_one(decision_id, numbers, [*map(row.get, layout.inputs)], details)
    return decision_id, Entries(served.name, served.version, layout, [block], 1, made_up)


def _layout(served: ServedModel) -> Layout:
    try:
        return _layouts[served.id]
    except KeyError:
        model = served.model
        layout = _layouts[served.id] = Layout(
            inputs={each.name: each.levels for each in model.inputs},
            dates=tuple(each.name for each in model.inputs if each.type == "date"),
            classes=model.classes,
            positive=model.positive,
        )
        return layout


def _look_up(context: Context, name: str) -> LogColumns:
    with context.store.read() as session:
        log = decisions.find_log(session, name)
    return LogColumns(log.id_column, tuple(log.keep)) if log and log.recording else _UNLOGGED
