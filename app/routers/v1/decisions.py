from typing import Annotated

import anyio
from fastapi import Body, Path, Query

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import Policy, new_router
from app.schemas.access import Role
from app.schemas.common import Page
from app.schemas.datasets import Dataset
from app.schemas.decisions import (
    DecisionLog,
    Holders,
    LogEntry,
    LogRequest,
    OutcomesRequest,
    OutcomesStored,
    SnapshotRequest,
)
from app.services.decisions import entries, holders, log, outcomes, snapshots
from app.services.jobs.submission import AnyJob
from app.services.registry import example

router = new_router("Decision log", "/v1")
ModelName = Annotated[str, Path(description="The model's name.", openapi_examples=example_of(example.MODEL))]
DecisionId = Annotated[str, Path(description="The `id` of a logged prediction.", openapi_examples=example_of("A17"))]
_SETTINGS = {"id_column": "application", "retention_days": 730}
_OUTCOMES = {"outcomes": [{"id": "A17", "outcome": "No"}]}
_SNAPSHOT = {"model": example.MODEL, "name": "decided"}


@router.put("/models/{name}/log")
@Policy(Role.ADMIN)
def start_log(
    context: TheContext,
    caller: TheCaller,
    name: ModelName,
    body: Annotated[LogRequest, Body(openapi_examples=example_of(_SETTINGS))],
) -> DecisionLog:
    """From now on, records each row that any version of the model answers: its id, its inputs and the answer.

    A row that cannot be recorded is not answered. A `retention_days` that would delete entries at once is a 409,
    unless it is confirmed.
    """
    return log.start(context, caller, name, body)


@router.get("/models/{name}/log")
def get_log(context: TheContext, name: ModelName) -> DecisionLog:
    """Whether the model's answers are being recorded, and how many decisions and outcomes are held."""
    return log.get(context, name)


@router.delete("/models/{name}/log", status_code=204)
def stop_log(context: TheContext, caller: TheCaller, name: ModelName) -> None:
    """Stops recording. What is recorded stays until it expires, is erased, or the model is deleted."""
    log.stop(context, caller, name)


@router.get("/models/{name}/log-entries")
def list_recent_decisions(context: TheContext, paging: ThePaging, name: ModelName) -> Page[LogEntry]:
    """What was answered, newest first."""
    return entries.recent(context, name, paging)


@router.get("/models/{name}/log/{id:path}")
async def list_decisions(
    context: TheContext,
    paging: ThePaging,
    name: ModelName,
    id: DecisionId,
    explain: Annotated[
        bool, Query(description="Work out why, where the version has no policy to give reasons.")
    ] = False,
) -> Page[LogEntry]:
    """What was answered for an id, newest first."""
    if explain:
        return await entries.explained(context, name, id, paging)
    return await anyio.to_thread.run_sync(entries.look_up, context, name, id, paging)


@router.delete("/models/{name}/log/{id:path}", status_code=204)
def erase_decisions(context: TheContext, caller: TheCaller, name: ModelName, id: DecisionId) -> None:
    """Erases an id's decisions and its outcome, and turns away later outcomes for it until it has a new decision.

    Datasets, other logs and backups keep what they hold.
    """
    log.erase(context, caller, name, id)


@router.get("/models/{name}/log-holders/{id:path}")
async def find_holders(context: TheContext, name: ModelName, id: DecisionId) -> Holders:
    """The datasets and the other logs that hold an id, which erasing it from this log does not reach."""
    return await holders.find(context, name, id)


@router.post("/models/{name}/outcomes")
async def report_outcomes(
    context: TheContext,
    caller: TheCaller,
    name: ModelName,
    body: Annotated[OutcomesRequest, Body(openapi_examples=example_of(_OUTCOMES))],
) -> OutcomesStored:
    """Stores what came of decisions, in place of any earlier outcome of those ids. If one is faulty, none is stored."""
    return await outcomes.report(context, caller, name, body)


@router.post("/log-snapshots", **starts_job(Dataset))
async def snapshot_log(
    start: StartJob, body: Annotated[SnapshotRequest, Body(openapi_examples=example_of(_SNAPSHOT))]
) -> AnyJob:
    """Makes a dataset of each id's latest decision and its outcome, to evaluate, compare, calibrate or train on."""
    return await start(snapshots.start, body)
