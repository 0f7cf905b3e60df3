from datetime import datetime
from typing import Generic, TypeVar

from pydantic import Field

from app.jobs.ledger import Status
from app.schemas.common import Resource
from app.schemas.problems import Problem

Made = TypeVar("Made")


class Job(Resource, Generic[Made]):
    """Long work, done by a worker."""

    kind: str = Field(description="What the job does.", examples=["training"])
    models: list[str] = Field(
        default=[], description="The models that it is for, as its request named them.", examples=[["default-risk"]]
    )
    status: Status = Field(description="`queued` or `running`, then `succeeded`, `failed` or `cancelled`.")
    progress: float = Field(description="The share done, from 0 to 1.")
    stage: str | None = Field(default=None, description="What it is doing, in words, while it runs.")
    started_at: datetime | None = Field(description="When a worker took it.")
    finished_at: datetime | None = Field(description="When it ended.")
    result: Made | None = Field(description="What it made, once it has succeeded.")
    error: Problem | None = Field(description="Why it failed, if it did.")
