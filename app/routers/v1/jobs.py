from typing import Annotated

import anyio
from fastapi import Path, Query

from app.jobs.ledger import Status
from app.routers.infrastructure.common import TheCaller, TheContext, ThePaging, Wait
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob

router = new_router("Jobs", "/v1/jobs")
JobId = Annotated[str, Path(description="The job's id.")]


@router.get("")
def list_jobs(
    context: TheContext,
    paging: ThePaging,
    status: Annotated[list[Status] | None, Query(description="Only jobs in these states.")] = None,
) -> Page[AnyJob]:
    """Jobs, newest first."""
    return submission.list_jobs(context, paging, status)


@router.get("/{id}")
async def get_job(context: TheContext, id: JobId, wait: Wait = 0) -> AnyJob:
    """A job's progress and, once it has ended, its result or error."""
    return await submission.wait_for(context, await anyio.to_thread.run_sync(submission.get, context, id), wait)


@router.post("/{id}/cancel")
def cancel_job(context: TheContext, caller: TheCaller, id: JobId) -> AnyJob:
    """Stops a job, which then leaves nothing behind. A job that has already ended stays as it is."""
    return submission.cancel(context, caller, id)
