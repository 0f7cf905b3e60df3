"""Reading a log's entries: those of one id, or the most recent."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import anyio
from sqlalchemy.orm import Session

from app.schemas.common import ModelId, Page, Paging
from app.schemas.decisions import LogEntry
from app.services.access import audit
from app.services.context import Context
from app.services.decisions.ids import as_id
from app.services.registry import loading, models
from app.storage import decision_outcomes, decisions
from app.storage.decision_blocks import KEPT, details_of, unpack
from app.storage.decision_erasures import digest_of
from app.storage.decision_tables import BlockRow, LogRow
from oddsmith.arrays import Floats
from oddsmith.errors import InvalidError, NotFoundError, quote
from oddsmith.scoring.explain.attribution import Explanation, explain


class _Decoded(NamedTuple):
    """An entry, its number in the log, and its inputs as the version read them."""

    entry: LogEntry
    number: int
    inputs: Floats


def look_up(context: Context, reference: str, decision_id: str, paging: Paging) -> Page[LogEntry]:
    """List an id's decisions, newest first."""
    return _look_up(context, reference, decision_id, paging)[0]


async def explained(context: Context, reference: str, decision_id: str, paging: Paging) -> Page[LogEntry]:
    """Like `look_up`, and work out why from the stored row, wherever no policy gave reasons at the time."""
    page, inputs = await anyio.to_thread.run_sync(_look_up, context, reference, decision_id, paging)
    return await context.helpers.run(_with_explanations, context, page, inputs)


def recent(context: Context, reference: str, paging: Paging) -> Page[LogEntry]:
    """List a log's decisions, newest first. The cursor is a decision's number, so new ones do not shift the pages."""
    with context.store.read() as session:
        name = models.find_any(session, reference).name
        if (log := decisions.find_log(session, name)) is None:
            return Page(items=[], next=None)
        audit.note_read(name, "log")
        through = log.written if paging.cursor is None else min(paging.cursor, log.written)
        blocks = decisions.newest_blocks(session, log, through, paging.limit + 1)
        decoded = (each for block in blocks for each in _decode(session, log, name, block, through=through))
        found = list(islice(decoded, paging.limit + 1))
    following = str(found.pop().number) if len(found) > paging.limit else None
    return Page(items=[each.entry for each in found], next=following)


def log_and_id(session: Session, reference: str, decision_id: str) -> tuple[str, LogRow, str]:
    """Find a model's name and its log, and give the id as it would be stored."""
    name = models.find_any(session, reference).name
    log, clean_id = decisions.find_log(session, name), as_id(decision_id)
    if log is None or not clean_id:
        raise no_such_id(name, decision_id)
    return name, log, clean_id


def no_such_id(name: str, decision_id: str) -> NotFoundError:
    return NotFoundError("not_found", f"No decision of {name} is logged under the id {quote(decision_id)}.")


def _look_up(context: Context, reference: str, decision_id: str, paging: Paging) -> tuple[Page[LogEntry], list[Floats]]:
    skipped = paging.cursor or 0
    with context.store.read() as session:
        name, log, decision_id = log_and_id(session, reference, decision_id)
        audit.note_read(name, "log", id_sha256=digest_of(decision_id))
        blocks = decisions.blocks_holding(session, log, decision_id)
        decoded = (each for block in blocks for each in _decode(session, log, name, block, only=decision_id))
        found = list(islice(decoded, skipped, skipped + paging.limit + 1))
    if not found and not skipped:
        raise no_such_id(name, decision_id)
    following, found = str(skipped + paging.limit) if len(found) > paging.limit else None, found[: paging.limit]
    return Page(items=[each.entry for each in found], next=following), [each.inputs for each in found]


def _with_explanations(context: Context, page: Page[LogEntry], inputs: list[Floats]) -> Page[LogEntry]:
    """Leave out the entries of a deleted version, and any whose numbers are too large to explain."""
    for entry, values in islice(zip(page.items, inputs, strict=True), context.settings.max_explained_rows):
        if entry.decision is None:
            with suppress(NotFoundError, InvalidError):
                with context.store.read() as session:
                    version_id = models.find(session, entry.model.reference).id
                model = loading.load(context, version_id).model
                entry.explanation = Explanation(**explain(model, model.lineage.apply(values[None]))[0])
    return page


def _decode(
    session: Session, log: LogRow, name: str, block: BlockRow, only: str | None = None, through: int | None = None
) -> Iterator[_Decoded]:
    """Decode a block's decisions, newest first: those of `only` one id, or `through` a number."""
    layout = decisions.layout(session, log, block.version)
    ids, cells, details = unpack(block.ids), unpack(block.cells), details_of(block.details, block.rows)
    labels, probabilities, inputs = layout.split(block.numbers)
    probability = layout.probability(labels, probabilities)
    for row in reversed(range(block.rows if through is None else min(block.rows, through - block.start + 1))):
        if only in (None, ids[row]):
            answer = dict(details[row])
            entry = LogEntry(
                id=ids[row],
                predicted_at=block.predicted_at,
                model=ModelId(name=name, version=block.version),
                caller=block.caller,
                row=dict(zip(layout.inputs, cells[row], strict=True)) | answer.pop(KEPT, {}),
                probability=probability[row],
                probabilities=dict(zip(layout.classes, probabilities[row].tolist(), strict=True)),
                label=layout.classes[labels[row]],
                outcome=decision_outcomes.get(session, log, ids[row]),
                **answer,
            )
            yield _Decoded(entry, block.start + row, inputs[row])
