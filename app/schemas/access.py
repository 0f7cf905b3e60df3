from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    PREDICT = "predict"
    ANALYST = "analyst"
    ADMIN = "admin"


class Key(BaseModel):
    name: str
    role: Role
    only: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class AuditEntry(BaseModel):
    """One thing that somebody did, read or was refused."""

    at: datetime = Field(description="When it took effect.")
    actor: str = Field(description="The key's name; `anonymous` before any key exists; `operator` on the command line.")
    action: str = Field(description="What was done, or `read` or `refused`.", examples=["model.promoted"])
    subject: str = Field(description="The name of the dataset, model or key, or the id of a job or report.")
    details: dict[str, Any] = Field(description="Which version, alias, upload or role; which route and address.")
