from typing import Annotated

from fastapi import Body, Path, Query

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.schemas.replays import Replay, ReplayRequest
from app.services.analysis import replays
from app.services.jobs.submission import AnyJob
from app.services.registry import example

router = new_router("Replays", "/v1/replays")
ReplayId = Annotated[str, Path(description="The replay's id.")]
_EXAMPLE = {
    "model": f"{example.MODEL}@latest",
    "against": example.MODEL,
    "dataset": example.DATASET,
    "amount": "balance",
    "by": ["student"],
}


@router.post("", **starts_job(Replay))
async def replay_decisions(
    start: StartJob, body: Annotated[ReplayRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Decides past applications by two versions, and counts who is swapped in and out. Nothing is logged.

    A version with no policy declines what it labels positive.
    """
    return await start(replays.start, body)


@router.get("")
def list_replays(
    context: TheContext,
    paging: ThePaging,
    model: Annotated[str | None, Query(description="Only those that tried this name, or `name@version`.")] = None,
) -> Page[Replay]:
    """Stored replays, newest first."""
    return replays.REPORTS.page(context, paging, model)


@router.get("/{replay_id}")
def get_replay(context: TheContext, replay_id: ReplayId) -> Replay:
    """One replay's swaps, and each side's approvals and expected loss."""
    return replays.REPORTS.get(context, replay_id)


@router.delete("/{replay_id}", status_code=204)
def delete_replay(context: TheContext, caller: TheCaller, replay_id: ReplayId) -> None:
    """Deletes a replay."""
    replays.REPORTS.delete(context, caller, replay_id)
