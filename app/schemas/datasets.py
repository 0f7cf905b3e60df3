from pydantic import Field

from app.schemas.common import Name, Resource
from app.tabular.options import ReadOptions
from app.tabular.profile import Profile


class UploadRequest(ReadOptions):
    name: Name = Field(
        description="The dataset's name. It refers to the newest upload under it.",
        json_schema_extra={"example": "default"},
    )


class Dataset(Profile, Resource):
    """An uploaded table. It never changes."""

    name: str = Field(description="The name it was uploaded under.")
    sha256: str = Field(description="The SHA-256 of the uploaded file.")
