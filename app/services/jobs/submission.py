"""Submitting, watching and cancelling jobs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import anyio
from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.jobs import ledger
from app.jobs.ledger import UNFINISHED, Status
from app.jobs.pool import while_caller_waits
from app.schemas.common import Page, Paging
from app.schemas.jobs import Job
from app.schemas.problems import Problem
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.records import as_fingerprinted, find_by_id, made_before, make_once, page_of, resource_fields
from app.storage.tables import JobRow
from oddsmith.errors import UnavailableError
from oddsmith.parallel import Progress

Payload = TypeVar("Payload", bound=BaseModel)
Save = Callable[[Session], BaseModel]
AnyJob = Job[dict[str, Any]]

_POLL_SECONDS = (0.015, 0.25)


@dataclass(frozen=True)
class Work:
    """What a running job is given."""

    context: Context
    actor: str
    scratch: Path
    progress: Progress


@dataclass(frozen=True)
class Task(Generic[Payload]):
    """A kind of job.

    A payload names datasets and versions by id, so it means the same whenever it is run. `run` does the slow part,
    in a child process. The function that it returns stores the result, in the transaction that ends the job.
    """

    kind: str
    payload_type: type[Payload]
    run: Callable[[Work, Payload], Save]


def submit(context: Context, caller: Caller, task: Task[Payload], request: BaseModel, payload: Payload) -> AnyJob:
    def make() -> JobRow:
        waiting = session.scalar(select(func.count()).where(JobRow.status == Status.QUEUED)) or 0
        if waiting >= context.settings.max_queued_jobs:
            raise UnavailableError(
                "queue_full", f"{waiting} jobs are already waiting, which is the limit. Try again when some have run."
            )
        due_at = ledger.after(context.settings.lease_seconds)
        job = JobRow(kind=task.kind, payload=payload.model_dump(mode="json"), created_by=caller.name, due_at=due_at)
        job.models = _models_named(request)
        session.add(job)
        session.flush()
        return job

    with context.store.write() as session:
        job = make_once(session, caller, JobRow, _asked(request), make)
    context.queue.send(job.id)
    return _report(context, job)


def submitted_before(context: Context, caller: Caller, request: BaseModel) -> AnyJob | None:
    """A retry gets its job without being checked again: that very job may have made the request invalid."""
    with context.store.read() as session:
        job = made_before(session, caller, JobRow, _asked(request))
    return _report(context, job) if job else None


def get(context: Context, job_id: str) -> AnyJob:
    with context.store.read() as session:
        return _report(context, find_by_id(session, JobRow, "job", job_id))


async def wait_for(context: Context, job: AnyJob, seconds: float) -> AnyJob:
    """The job once it has ended, or as it stands when the time is up or the service is stopping."""
    started = time.monotonic()
    while job.status in UNFINISHED and (waited := time.monotonic() - started) < seconds and not context.stopping:
        shortest, longest = _POLL_SECONDS
        with while_caller_waits():
            await anyio.sleep(min(max(shortest, waited / 20), longest, seconds - waited))
        job = await anyio.to_thread.run_sync(get, context, job.id)
    return job


def list_jobs(context: Context, paging: Paging, statuses: list[Status] | None = None) -> Page[AnyJob]:
    where = [JobRow.status.in_(statuses)] if statuses else []
    with context.store.read() as session:
        return page_of(session, JobRow, paging, _shape, *where)


def cancel(context: Context, caller: Caller, job_id: str) -> AnyJob:
    with context.store.write() as session:
        job = find_by_id(session, JobRow, "job", job_id)
        if job.status in UNFINISHED:
            ledger.cancel(job)
            audit.record(session, caller.name, "job.cancelled", job.id, kind=job.kind)
    return _shape(job)


def payload_of(context: Context, task: Task[Payload], job_id: str) -> Payload:
    with context.store.read() as session:
        job = find_by_id(session, JobRow, f"{task.kind} job", job_id, JobRow.kind == task.kind)
    return task.payload_type.model_validate(job.payload)


def unfinished_needing(session: Session, record_id: str) -> str | None:
    """The id of a queued or running job whose payload names this record."""
    unfinished = session.execute(select(JobRow.id, JobRow.payload).where(JobRow.status.in_(UNFINISHED)))
    return next((job_id for job_id, payload in unfinished if record_id in str(payload)), None)


def _models_named(request: BaseModel) -> list[str]:
    """A request says `models` or `model` for those that it uses, and otherwise `name` for the one that it trains."""
    fields = dict(request)
    return [name for name in fields.get("models") or [fields.get("model") or fields.get("name")] if name]


def _asked(request: BaseModel) -> object:
    return [type(request).__name__, as_fingerprinted(request)]


def _report(context: Context, job: JobRow) -> AnyJob:
    if job.status == Status.SUCCEEDED:
        # The job may have moved `live` or `latest`, and whoever learns that it is done expects to see that.
        for reference in job.models:
            context.version_ids.forget(reference.partition("@")[0])
    return _shape(job)


def _shape(job: JobRow) -> AnyJob:
    return AnyJob(
        **resource_fields(job),
        kind=job.kind,
        models=job.models,
        status=Status(job.status),
        progress=job.progress,
        stage=job.stage,
        started_at=job.started_at,
        finished_at=job.finished_at,
        result=job.result,
        error=Problem.of_stored(**job.error) if job.error else None,
    )
