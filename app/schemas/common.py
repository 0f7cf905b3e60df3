"""Shapes that several resources share."""

from datetime import datetime
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field, StringConstraints

from oddsmith.validation import NAME_PATTERN

Item = TypeVar("Item")

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
DatasetReference = Annotated[
    str, Field(description="A dataset's id, or its name for the newest upload under that name.", examples=["default"])
]
ModelReference = Annotated[
    str,
    Field(
        description="`name` (its `live` version), `name@3`, `name@latest` or `name@alias`.", examples=["default-risk"]
    ),
]


class RequestBody(BaseModel, extra="forbid", allow_inf_nan=False):
    """A typo in a request must not be ignored."""


class Resource(BaseModel):
    id: str = Field(description="Its permanent id.")
    created_at: datetime = Field(description="When it was made.")
    created_by: str = Field(description="The name of the key that asked for it.")


class ModelId(BaseModel):
    """One version of a model."""

    name: str = Field(description="The model's name.")
    version: int = Field(description="The version's number.")

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"


class DatasetId(BaseModel):
    """One upload."""

    id: str = Field(description="The dataset's id.")
    name: str = Field(description="The name it was uploaded under.")
    sha256: str = Field(description="The SHA-256 of the uploaded file.")


class Paging(BaseModel, frozen=True):
    limit: int = 100
    cursor: int | None = None


class Page(BaseModel, Generic[Item]):
    """Part of a list."""

    items: list[Item] = Field(description="This page's items.")
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")
