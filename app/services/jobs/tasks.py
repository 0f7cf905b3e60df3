"""The kinds of job, and how a worker's child process performs one."""

import resource
import time
from contextlib import suppress
from typing import Any

from app.jobs import ledger
from app.jobs.ledger import Claim
from app.services.analysis import comparisons, drift_checks, evaluations, replays, screenings
from app.services.context import Context
from app.services.decisions import monitoring, snapshots, upkeep
from app.services.jobs.submission import Task, Work
from app.services.registry import calibrations, training
from app.services.serving import scorings
from app.settings import Settings
from app.storage.failures import DATABASE_TROUBLE
from oddsmith.parallel import Progress

TASKS: list[Task[Any]] = [
    screenings.TASK,
    training.TASK,
    calibrations.TASK,
    evaluations.TASK,
    comparisons.TASK,
    replays.TASK,
    scorings.TASK,
    drift_checks.TASK,
    snapshots.TASK,
    monitoring.TASK,
]
# What every worker does between jobs.
CHORES = upkeep.CHORES
_PROGRESS_SECONDS = 0.25


def perform(settings: Settings, claim: Claim) -> None:
    context = Context(settings)
    with context.store.read() as session:
        job = claim.job(session)
    if job is None:
        return
    if settings.job_memory_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (settings.job_memory_bytes, settings.job_memory_bytes))
    (task,) = (task for task in TASKS if task.kind == job.kind)
    with context.store.files.scratch() as scratch:
        work = Work(context, job.created_by, scratch, _progress_reporter(context, claim))
        save = task.run(work, task.payload_type.model_validate(job.payload))
        with context.store.write() as session:
            if job := claim.job(session):
                ledger.succeed(job, save(session).model_dump(mode="json"))


def _progress_reporter(context: Context, claim: Claim) -> Progress:
    """Records each new stage at once, and the share done a few times a second."""
    reported_at, current_stage = time.monotonic(), None

    def report(share: float, stage: str | None = None) -> None:
        nonlocal reported_at, current_stage
        if stage in (None, current_stage) and time.monotonic() - reported_at < _PROGRESS_SECONDS:
            return
        reported_at, current_stage = time.monotonic(), stage or current_stage
        with suppress(*DATABASE_TROUBLE), context.store.write() as session:
            if job := claim.job(session):
                job.progress, job.stage = max(job.progress, min(share, 1.0)), current_stage

    return report
