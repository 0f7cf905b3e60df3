"""Switching a model's decision log on and off, and looking up or erasing an id."""

import hashlib
import time
from collections.abc import Iterator
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.schemas.common import ModelId, Page, Paging
from app.schemas.decisions import Decision, DecisionLog, LogRequest
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.caches import FRESH_SECONDS
from app.services.context import Context
from app.services.decisions.ids import as_id
from app.services.registry import models
from app.storage import decision_outcomes, decisions
from app.storage.decision_blocks import unpack
from app.storage.decision_tables import LogRow
from oddsmith.errors import InvalidError, NotFoundError, quote


def start(context: Context, caller: Caller, reference: str, request: LogRequest) -> DecisionLog:
    """Starts recording, or changes the settings. It returns once every API process knows."""
    with context.store.write() as session:
        version = models.as_reply(session, models.find_any(session, reference))
        if request.id_column in (version.target, *version.input_names):
            raise InvalidError(
                "invalid_id_column",
                f"{quote(request.id_column)} is the target or a feature of {version.reference}. "
                "Name a column that identifies each case, such as an application number.",
            )
        log = decisions.find_log(session, version.name) or LogRow(name=version.name)
        is_news = not log.recording or log.id_column != request.id_column
        log.recording, log.id_column, log.retention_days = True, request.id_column, request.retention_days
        session.add(log)
        audit.record(session, caller.name, "log.started", log.name, **request.model_dump())
    if is_news:
        _let_caches_lapse(context)
    return get(context, reference)


def stop(context: Context, caller: Caller, reference: str) -> None:
    """Stops recording. What is recorded stays, and still expires."""
    with context.store.write() as session:
        log = decisions.find_log(session, models.find_any(session, reference).name)
        if log is None or not log.recording:
            return
        log.recording = False
        audit.record(session, caller.name, "log.stopped", log.name)
    _let_caches_lapse(context)


def get(context: Context, reference: str) -> DecisionLog:
    with context.store.read() as session:
        name = models.find_any(session, reference).name
        if (log := decisions.find_log(session, name)) is None:
            return DecisionLog(model=name)
        return DecisionLog(
            model=name,
            recording=log.recording,
            id_column=log.id_column,
            retention_days=log.retention_days,
            rows=log.written - log.removed,
            outcomes=decision_outcomes.count(session, log),
        )


def look_up(context: Context, reference: str, decision_id: str, paging: Paging) -> Page[Decision]:
    """An id's decisions, newest first."""
    skipped = paging.cursor or 0
    with context.store.read() as session:
        log, decision_id = _log_and_id(session, reference, decision_id)
        found = list(islice(_decisions(session, log, decision_id), skipped, skipped + paging.limit + 1))
    if not found and not skipped:
        raise _no_such_id(log.name, decision_id)
    return Page(items=found[: paging.limit], next=str(skipped + paging.limit) if len(found) > paging.limit else None)


def erase(context: Context, caller: Caller, reference: str, decision_id: str) -> None:
    """Removes an id's decisions and its outcome. The audit trail keeps only a digest of the id."""
    with context.store.write() as session:
        log, decision_id = _log_and_id(session, reference, decision_id)
        rows = decisions.erase(session, log, decision_id)
        outcomes = decision_outcomes.remove(session, log, [decision_id])
        if not rows and not outcomes:
            raise _no_such_id(log.name, decision_id)
        digest = hashlib.sha256(decision_id.encode()).hexdigest()
        audit.record(session, caller.name, "log.erased", log.name, id_sha256=digest, rows=rows, outcomes=outcomes)
    decisions.empty_journal(context.store.engine)


def rows_written(context: Context) -> dict[str, int]:
    """By model, the decisions ever recorded."""
    with context.store.read() as session:
        return {log.name: log.written for log in session.scalars(select(LogRow))}


def _let_caches_lapse(context: Context) -> None:
    context.id_columns.forget()
    time.sleep(FRESH_SECONDS)


def _log_and_id(session: Session, reference: str, decision_id: str) -> tuple[LogRow, str]:
    name = models.find_any(session, reference).name
    log, clean_id = decisions.find_log(session, name), as_id(decision_id)
    if log is None or not clean_id:
        raise _no_such_id(name, decision_id)
    return log, clean_id


def _no_such_id(name: str, decision_id: str) -> NotFoundError:
    return NotFoundError("not_found", f"No decision of {name} is logged under the id {quote(decision_id)}.")


def _decisions(session: Session, log: LogRow, decision_id: str) -> Iterator[Decision]:
    outcome = decision_outcomes.get(session, log, decision_id)
    for block in decisions.blocks_holding(session, log, decision_id):
        layout, ids, cells = decisions.layout(session, log, block.version), unpack(block.ids), unpack(block.cells)
        labels, probabilities, _ = layout.split(block.numbers)
        probability = layout.probability(labels, probabilities)
        for row in reversed([row for row, each in enumerate(ids) if each == decision_id]):
            yield Decision(
                predicted_at=block.predicted_at,
                model=ModelId(name=log.name, version=block.version),
                row=dict(zip(layout.features, cells[row], strict=True)),
                probability=probability[row],
                probabilities=dict(zip(layout.classes, probabilities[row].tolist(), strict=True)),
                label=layout.classes[labels[row]],
                outcome=outcome,
            )
