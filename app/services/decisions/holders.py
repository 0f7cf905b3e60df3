"""Finding where else the store holds an id, which erasing it from one log does not reach."""

import anyio
from sqlalchemy import select

from app.schemas.decisions import DatasetHolding, Holders
from app.services.access import audit, callers
from app.services.access.confinement import visible
from app.services.context import Context
from app.services.decisions.entries import log_and_id
from app.services.decisions.ids import as_id, written_ids
from app.services.registry import datasets
from app.storage import decision_outcomes, decisions
from app.storage.decision_erasures import digest_of
from app.storage.decision_tables import LogRow
from app.storage.tables import DatasetRow

_BLOCK_ROWS = 200_000


async def find(context: Context, reference: str, decision_id: str) -> Holders:
    """Search the other logs, and in each dataset the identifiers and any column that is named as a log's id is."""
    decision_id, logs, candidates = await anyio.to_thread.run_sync(_in_database, context, reference, decision_id)
    holding = await context.helpers.run(_in_files, context, decision_id, candidates) if candidates else []
    return Holders(datasets=holding, logs=logs)


def _in_database(
    context: Context, reference: str, decision_id: str
) -> tuple[str, list[str], list[tuple[DatasetHolding, int]]]:
    """Give the id as it is stored, the other logs that hold it, and the columns that may, with their lengths."""
    with context.store.read() as session:
        name, _, decision_id = log_and_id(session, reference, decision_id)
        audit.note_read(name, "holders", id_sha256=digest_of(decision_id))
        sees = callers.current().sees
        logs = {log.name: log for log in session.scalars(select(LogRow)) if log.name and sees(log.name)}
        others = [
            other
            for other, log in sorted(logs.items())
            if other != name
            and (
                decisions.logged_among(session, log, [decision_id]) or decision_outcomes.get(session, log, decision_id)
            )
        ]
        id_columns = {log.id_column.casefold() for log in logs.values()}
        newest_first = select(DatasetRow).where(visible(DatasetRow)).order_by(DatasetRow.position.desc())
        candidates = [
            (DatasetHolding(**dict(datasets.identify(dataset)), column=column.name), dataset.rows)
            for dataset in map(datasets.as_reply, session.scalars(newest_first))
            for column in dataset.columns
            if column.type == "identifier" or column.name.casefold() in id_columns
        ]
    return decision_id, others, candidates


def _in_files(context: Context, decision_id: str, candidates: list[tuple[DatasetHolding, int]]) -> list[DatasetHolding]:
    def holds(place: DatasetHolding, offset: int) -> bool:
        table = datasets.open_table(context, place.id, [place.column], offset, _BLOCK_ROWS)
        return decision_id in map(as_id, written_ids(table, place.column))

    return [place for place, rows in candidates if any(holds(place, offset) for offset in range(0, rows, _BLOCK_ROWS))]
