"""Reading a log's entries: those of one id, or the most recent."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy.orm import Session

from app.schemas.common import ModelId, Page, Paging
from app.schemas.decisions import LogEntry
from app.services.access import audit
from app.services.context import Context
from app.services.decisions.ids import as_id
from app.services.registry import models
from app.storage import decision_outcomes, decisions
from app.storage.decision_blocks import KEPT, details_of, unpack
from app.storage.decision_erasures import digest_of
from app.storage.decision_tables import BlockRow, LogRow
from oddsmith.errors import NotFoundError, quote


def look_up(context: Context, reference: str, decision_id: str, paging: Paging) -> Page[LogEntry]:
    """List an id's decisions, newest first."""
    skipped = paging.cursor or 0
    with context.store.read() as session:
        name, log, decision_id = log_and_id(session, reference, decision_id)
        audit.note_read(name, "log", id_sha256=digest_of(decision_id))
        blocks = decisions.blocks_holding(session, log, decision_id)
        entries = (entry for block in blocks for _, entry in _entries(session, log, name, block, only=decision_id))
        found = list(islice(entries, skipped, skipped + paging.limit + 1))
    if not found and not skipped:
        raise no_such_id(name, decision_id)
    return Page(items=found[: paging.limit], next=str(skipped + paging.limit) if len(found) > paging.limit else None)


def recent(context: Context, reference: str, paging: Paging) -> Page[LogEntry]:
    """List a log's decisions, newest first. The cursor is a decision's number, so new ones do not shift the pages."""
    with context.store.read() as session:
        name = models.find_any(session, reference).name
        if (log := decisions.find_log(session, name)) is None:
            return Page(items=[], next=None)
        audit.note_read(name, "log")
        through = log.written if paging.cursor is None else min(paging.cursor, log.written)
        blocks = decisions.newest_blocks(session, log, through, paging.limit + 1)
        entries = (entry for block in blocks for entry in _entries(session, log, name, block, through=through))
        found = list(islice(entries, paging.limit + 1))
    following = str(found[-1][0]) if len(found) > paging.limit else None
    return Page(items=[entry for _, entry in found[: paging.limit]], next=following)


def log_and_id(session: Session, reference: str, decision_id: str) -> tuple[str, LogRow, str]:
    """Find a model's name and its log, and give the id as it would be stored."""
    name = models.find_any(session, reference).name
    log, clean_id = decisions.find_log(session, name), as_id(decision_id)
    if log is None or not clean_id:
        raise no_such_id(name, decision_id)
    return name, log, clean_id


def no_such_id(name: str, decision_id: str) -> NotFoundError:
    return NotFoundError("not_found", f"No decision of {name} is logged under the id {quote(decision_id)}.")


def _entries(
    session: Session, log: LogRow, name: str, block: BlockRow, only: str | None = None, through: int | None = None
) -> Iterator[tuple[int, LogEntry]]:
    """Decode a block's decisions with their numbers, newest first: those of `only` one id, or `through` a number."""
    layout = decisions.layout(session, log, block.version)
    ids, cells, details = unpack(block.ids), unpack(block.cells), details_of(block.details, block.rows)
    labels, probabilities, _ = layout.split(block.numbers)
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
            yield block.start + row, entry
