"""Switching a model's decision log on and off, and erasing an id from it."""

import time

from sqlalchemy import select

from app.schemas.decisions import DecisionLog, LogRequest
from app.schemas.models import ModelVersion
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.caches import FRESH_SECONDS
from app.services.context import Context
from app.services.decisions import retention
from app.services.decisions.entries import log_and_id, no_such_id
from app.services.registry import models
from app.storage import decision_erasures, decision_index, decision_outcomes, decisions
from app.storage.decision_tables import CountRow, LogRow
from oddsmith.errors import InvalidError, quote

_BLOCKS_PER_STEP = 5


def start(context: Context, caller: Caller, reference: str, request: LogRequest) -> DecisionLog:
    """Start recording, or change the settings. It returns once every API process knows."""
    with context.store.read() as session:
        version = models.as_reply(session, models.find_any(session, reference))
        _check_columns(request, version)
        if not request.confirm and (log := decisions.find_log(session, version.name)):
            retention.check_nothing_goes(session, log, request.retention_days)
    keep = list(dict.fromkeys(request.keep))
    with context.store.write() as session:
        name = models.find_any(session, reference).name
        log = decisions.find_log(session, name) or decisions.add_log(session, name, request.id_column)
        is_news = (log.recording, log.id_column, log.keep) != (True, request.id_column, keep)
        log.recording, log.id_column, log.keep = True, request.id_column, keep
        log.retention_days = request.retention_days
        audit.record(session, caller.name, "log.started", name, **request.model_dump())
    if is_news:
        _let_caches_lapse(context)
    return get(context, reference)


def stop(context: Context, caller: Caller, reference: str) -> None:
    """Stop recording. What is recorded stays, and still expires."""
    with context.store.write() as session:
        name = models.find_any(session, reference).name
        log = decisions.find_log(session, name)
        if log is None or not log.recording:
            return
        log.recording = False
        audit.record(session, caller.name, "log.stopped", name)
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
            keep=log.keep,
            retention_days=log.retention_days,
            rows=log.written - log.removed,
            outcomes=decision_outcomes.count(session, log),
            made_up_ids=session.get_one(CountRow, log.position).made_up_ids,
        )


def erase(context: Context, caller: Caller, reference: str, decision_id: str) -> None:
    """Remove an id's decisions and its outcome. The log and the audit trail keep only a digest of the id."""
    with context.store.read() as session:
        name, log, decision_id = log_and_id(session, reference, decision_id)
        starts = decision_index.likely_starts(session, log, [decision_id])
    *earlier, last = list(decisions.chunks(starts, _BLOCKS_PER_STEP)) or [[]]
    rows = 0
    for some in earlier:
        with context.store.step() as session:
            rows += decisions.erase(session, decisions.reread(session, log), decision_id, some)
    with context.store.write() as session:
        log = decisions.reread(session, log)
        rows += decisions.erase(session, log, decision_id, last)
        outcomes = decision_outcomes.remove(session, log, [decision_id])
        if not rows and not outcomes:
            raise no_such_id(name, decision_id)
        decision_erasures.remember(session, log, decision_id)
        digest = decision_erasures.digest_of(decision_id)
        audit.record(session, caller.name, "log.erased", name, id_sha256=digest, rows=rows, outcomes=outcomes)
    context.store.empty_journal()


def rows_written(context: Context) -> dict[str, int]:
    """Count, by model, the decisions ever recorded."""
    with context.store.read() as session:
        return {log.name: log.written for log in session.scalars(select(LogRow)) if log.name}


def _check_columns(request: LogRequest, version: ModelVersion) -> None:
    if request.id_column in (version.target, *version.input_names):
        raise InvalidError(
            "invalid_id_column",
            f"{quote(request.id_column)} is the target or an input of {version.reference}. "
            "Name a column that identifies each case, such as an application number.",
        )
    for name, role in ((request.id_column, "id column"), (version.target, "target, which is reported as an outcome")):
        if name in request.keep:
            raise InvalidError("invalid_keep", f"{quote(name)} is the {role}, so leave it out of `keep`.")


def _let_caches_lapse(context: Context) -> None:
    context.log_columns.forget()
    time.sleep(FRESH_SECONDS)
