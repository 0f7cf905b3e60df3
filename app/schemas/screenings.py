from pydantic import Field

from app.schemas.common import DatasetId, DatasetReference, RequestBody, Resource
from oddsmith.training.building.screened import Screened, ScreeningSpec


class ScreeningRequest(ScreeningSpec, RequestBody):
    """A dataset and its two-class target, against which every other column is weighed alone."""

    dataset: DatasetReference


class ScreeningFindings(Screened):
    dataset: DatasetId = Field(description="The rows that were screened.")


class Screening(ScreeningFindings, Resource):
    """What each column of a dataset tells of the outcome alone, and what is suspect about it."""
