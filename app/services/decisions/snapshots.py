"""Turning a log into an ordinary dataset."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.schemas.datasets import Dataset
from app.schemas.decisions import SnapshotRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.decisions.selection import Selection
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import datasets, loading, models


class SnapshotPayload(BaseModel):
    name: str
    version_id: str
    selection: Selection


def start(context: Context, caller: Caller, request: SnapshotRequest) -> AnyJob:
    with context.store.read() as session:
        named = models.find(session, request.model)
        payload = SnapshotPayload(
            name=request.name, version_id=named.id, selection=Selection.of(session, named, request)
        )
    return submission.submit(context, caller, TASK, request, payload)


def _take(work: Work, payload: SnapshotPayload) -> Save:
    from app.services.decisions.snapshot_table import write_snapshot

    context, path = work.context, work.scratch / "table"
    profile = write_snapshot(work, payload.selection, loading.load(context, payload.version_id).model, path)
    written = datasets.WrittenTable(profile, context.store.files.seal(path))

    def save(session: Session) -> Dataset:
        row = datasets.add(
            context, session, payload.name, work.actor, written, "log.copied", model=payload.selection.name
        )
        row.profile = row.profile | {"log_of": payload.selection.name}
        return datasets.as_reply(row)

    return save


TASK = Task("log_snapshot", SnapshotPayload, _take)
