"""A job's life in the jobs table.

    queued ⇄ running → succeeded | failed
    queued | running → cancelled

Claiming a job raises its attempt number, and every later write checks that number. So a worker that was
given up for dead cannot finish a job that another has taken over, and each job ends exactly once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.storage.tables import Document, JobRow, now
from oddsmith.errors import OddsmithError, UnavailableError

MOST_DEATHS = 2


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


@dataclass(frozen=True)
class Claim:
    job_id: str
    attempt: int

    def job(self, session: Session) -> JobRow | None:
        """The job, for as long as this claim on it holds."""
        return session.scalar(select(JobRow).filter_by(id=self.job_id, attempt=self.attempt, status=Status.RUNNING))


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def claim(session: Session, job_id: str, lease_seconds: float) -> Claim | None:
    job = session.scalar(select(JobRow).filter_by(id=job_id, status=Status.QUEUED))
    if job is None:
        return None
    job.status, job.started_at, job.due_at = Status.RUNNING, now(), after(lease_seconds)
    job.attempt += 1
    return Claim(job.id, job.attempt)


def newest_untried(session: Session) -> str | None:
    """The newest, so that a backlog of long jobs keeps nobody waiting. A worker with a free slot has first pick."""
    untried = select(JobRow.id).filter_by(status=Status.QUEUED, attempt=0).where(JobRow.created_at < after(-0.25))
    return session.scalar(untried.order_by(JobRow.position.desc()).limit(1))


def succeed(job: JobRow, result: Document) -> None:
    job.result, job.progress = result, 1.0
    _end(job, Status.SUCCEEDED)


def fail(job: JobRow, error: OddsmithError) -> None:
    faults = [fault.model_dump() for fault in error.faults]
    job.error = {"kind": type(error).__name__, "code": error.code, "detail": error.detail, "faults": faults}
    _end(job, Status.FAILED)


def cancel(job: JobRow) -> None:
    _end(job, Status.CANCELLED)


def hand_back(job: JobRow) -> None:
    job.status, job.started_at, job.due_at = Status.QUEUED, None, now()
    job.progress, job.stage = 0.0, None


def record_death(job: JobRow, cause: OddsmithError | None = None) -> None:
    job.deaths += 1
    if job.deaths < MOST_DEATHS:
        hand_back(job)
        return
    detail = (
        f"The process running this job died {job.deaths} times, perhaps for want of memory. "
        "Submit it again, with fewer rows or columns if it fails in the same way."
    )
    fail(job, cause or UnavailableError("worker_died", detail))


def overdue(session: Session) -> list[JobRow]:
    """List the running jobs whose leases have ended, and the queued ones whose ids the queue may have lost."""
    late = select(JobRow).where(JobRow.status.in_(UNFINISHED), JobRow.due_at <= now())
    return list(session.scalars(late.order_by(JobRow.position)))


def recover(session: Session, resend_seconds: float, is_silent: Callable[[JobRow], bool] = lambda _: True) -> list[str]:
    """Take overdue jobs back from silent workers. Return the ids to send to the queue again."""
    stranded = []
    for job in overdue(session):
        if job.status == Status.RUNNING and is_silent(job):
            record_death(job)
        if job.status == Status.QUEUED:
            job.due_at = after(resend_seconds)
            stranded.append(job.id)
    return stranded


def _end(job: JobRow, status: Status) -> None:
    job.status, job.stage, job.finished_at = status, None, now()
    if job.started_at:
        job.seconds = (job.finished_at - job.started_at).total_seconds()
