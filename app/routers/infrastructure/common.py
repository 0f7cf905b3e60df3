"""Parameters and replies that several routers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel

from app.schemas.common import Paging
from app.schemas.jobs import Job
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob
from app.services.registry import example

Body = TypeVar("Body", bound=BaseModel)


async def _context(request: Request) -> Context:
    context: Context = request.scope["context"]
    return context


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _paging(
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most items to return.")] = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="`next` from the page before.")] = None,
) -> Paging:
    return Paging(limit=limit, cursor=None if cursor is None else int(cursor))


def example_of(value: Any) -> dict[str, Any]:
    """For `openapi_examples`, which is what fills in the OpenAPI page's fields."""
    return {"example": {"summary": "Card defaults", "value": value}}


TheContext = Annotated[Context, Depends(_context)]
TheCaller = Annotated[Caller, Depends(_caller)]
ThePaging = Annotated[Paging, Depends(_paging)]
ModelRef = Annotated[
    str,
    Path(
        description="`name` (its `live` version), `name@3`, `name@latest` or `name@alias`.",
        openapi_examples=example_of(example.MODEL),
    ),
]
DatasetRef = Annotated[
    str, Path(description="A dataset's id, or its name for the newest.", openapi_examples=example_of(example.DATASET))
]
Wait = Annotated[
    float,
    Query(
        ge=0,
        le=300,
        description="Hold the reply until the job ends, for at most this many seconds.",
        openapi_examples=example_of(60),
    ),
]


@dataclass
class JobStarter:
    """Starts a job and holds the reply for `wait`: 200 if the job ended in that time, else 202."""

    context: TheContext
    caller: TheCaller
    response: Response
    wait: Wait = 0

    async def __call__(self, start: Callable[[Context, Caller, Body], AnyJob], body: Body) -> AnyJob:
        job = await anyio.to_thread.run_sync(submission.submitted_before, self.context, self.caller, body)
        job = job or await anyio.to_thread.run_sync(start, self.context, self.caller, body)
        job = await submission.wait_for(self.context, job, self.wait)
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        self.response.status_code = 200 if job.finished_at else 202
        return job


StartJob = Annotated[JobStarter, Depends()]


def starts_job(made: type[Any]) -> dict[str, Any]:
    """The decorator's arguments for a route that starts a job whose result is `made`."""
    job = Job[made]  # type: ignore[valid-type]
    return {
        "status_code": 202,
        "response_model": job,
        "response_description": "The job is under way; `Location` is where to follow it.",
        "responses": {200: {"model": job, "description": "The job ended within `wait`."}},
    }
