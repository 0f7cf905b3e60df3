"""How the service is doing."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from app.jobs.ledger import UNFINISHED
from app.services.context import Context
from app.services.decisions import recording
from app.storage.store import IDENTITY_FILE
from app.storage.tables import IdentityRow, JobRow
from oddsmith.errors import UnavailableError
from oddsmith.limits import MIB

_LEAST_FREE_BYTES = MIB


@dataclass(frozen=True)
class JobTimes:
    kind: str
    status: str
    count: int
    seconds: float
    within: Sequence[int]


def check_ready(context: Context) -> None:
    """The queue is left out: predictions do not need it, and jobs wait safely in the database."""
    if context.stopping:
        raise UnavailableError("stopping", "The service is shutting down.")
    with context.store.read() as session:
        session.execute(select(IdentityRow.id))
    if context.store.files.read_marker(IDENTITY_FILE) is None:
        raise UnavailableError("store_unavailable", "The store's files cannot be reached.")


async def check_recording(context: Context, name: str | None = None) -> None:
    """Raise if decisions cannot be recorded just now. Given a model's name, only if its decisions are logged."""
    if name is not None and await recording.log_of(context, name) is None:
        return
    # A full disk takes some small commits, into space that the journal already has.
    if context.store.is_sqlite and context.store.free_bytes() < _LEAST_FREE_BYTES:
        raise UnavailableError("not_recorded", "The store's disk is full, so decisions cannot be recorded.")
    await context.recorder.check()


def unfinished_jobs(context: Context) -> dict[str, int]:
    query = select(JobRow.status, func.count()).where(JobRow.status.in_(UNFINISHED)).group_by(JobRow.status)
    with context.store.read() as session:
        return dict.fromkeys(UNFINISHED, 0) | {status: count for status, count in session.execute(query)}  # noqa: C416


def job_times(context: Context, bounds: Sequence[float]) -> list[JobTimes]:
    """`within` counts the jobs that took at most each of `bounds` seconds."""
    within = [func.count().filter(JobRow.seconds <= bound) for bound in bounds]
    query = select(JobRow.kind, JobRow.status, func.count(), func.sum(JobRow.seconds), *within)
    with context.store.read() as session:
        rows = session.execute(query.where(JobRow.seconds.is_not(None)).group_by(JobRow.kind, JobRow.status))
        return [JobTimes(kind, status, count, seconds or 0.0, rest) for kind, status, count, seconds, *rest in rows]
