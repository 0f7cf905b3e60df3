"""What every way of asking for predictions shares: its reply, and the decisions to log before that is sent."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from app.services.decisions.ids import read_ids
from app.services.decisions.recorder import Decisions
from app.services.decisions.recording import decisions_of
from app.services.registry.served import ServedModel
from oddsmith.scoring.answers import Answers


class Reply(NamedTuple):
    """The caller may have `content` only once any `decisions` are recorded. Binary tensors follow `json_length`."""

    content: bytes
    rows: int
    decisions: Decisions | None = None
    json_length: int | None = None


def for_the_log(
    served: ServedModel, answers: Answers, id_column: str, sent: Callable[[str], Sequence[Any] | None]
) -> tuple[list[str], Decisions]:
    """Each row's id, and what to record. `sent` gives a column's cells as they were sent, or None if it was not."""
    values = answers.inputs
    ids = read_ids(sent(id_column) or [None] * len(values), id_column)
    columns = [sent(name) or [] for name in served.model.schema.names]
    return ids, decisions_of(served, ids, columns, values, answers.predictions)
