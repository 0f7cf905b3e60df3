from pydantic import Field

from app.schemas.common import DatasetId, DatasetReference, ModelId, ModelReference, RequestBody, Resource
from oddsmith.monitoring.drift import Drift


class DriftRequest(RequestBody):
    """A model, and recent rows to hold against its training rows. They need no target."""

    model: ModelReference
    dataset: DatasetReference


class DriftFindings(Drift):
    model: ModelId = Field(description="The version whose training rows are the reference.")
    dataset: DatasetId = Field(description="The rows that were checked.")


class DriftCheck(DriftFindings, Resource):
    """How far a dataset has moved from a model's training rows."""
