from typing import Any

from pydantic import Field

from app.schemas.common import DatasetId, Name, RequestBody, Resource
from oddsmith.tabular.conditions import Condition
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Profile


class UploadRequest(ReadOptions):
    name: Name = Field(
        description="The dataset's name. It refers to the newest upload under it.",
        json_schema_extra={"example": "default"},
    )


class SubsetRequest(RequestBody):
    name: Name = Field(description="The new dataset's name.", examples=["high-balance"])
    where: list[Condition] = Field(min_length=1, max_length=100, description="A row must meet every condition.")


class Dataset(Profile, Resource):
    """An uploaded table, or one made from another. It never changes."""

    name: str = Field(description="The name it was uploaded under.")
    sha256: str = Field(description="The SHA-256 of the uploaded file, or of the table that the service made.")
    options: dict[str, Any] = Field(default={}, description="The reading settings that were given with the upload.")
    log_of: str | None = Field(default=None, description="The model from whose log its rows came, if they did.")
    parent: DatasetId | None = Field(default=None, description="The dataset of which it is a subset.")
    where: list[Condition] | None = Field(default=None, description="The conditions that chose a subset's rows.")
