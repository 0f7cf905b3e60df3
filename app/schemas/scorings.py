from pydantic import BaseModel, Field

from app.schemas.common import DatasetId, DatasetReference, ModelId, ModelReference, RequestBody, Resource
from oddsmith.errors import Notice
from oddsmith.scoring.explain.attribution import Scale
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Probability


class ScoringRequest(RequestBody):
    """Which rows to score, and what to put in the download."""

    model: ModelReference
    dataset: DatasetReference
    keep: list[str] = Field(default=[], description="Columns to copy beside the answers, such as an account number.")
    top: int | None = Field(
        default=None, ge=1, lt=2**31, strict=True, description="Keep only this many likeliest positives, in order."
    )
    threshold: Probability | None = Field(default=None, description="Label by this threshold, not the model's.")
    explain: bool = Field(default=False, strict=True, description="Add each row's reasons and contributions.")

    def columns_read(self, model: Model) -> list[str]:
        return list(dict.fromkeys([*model.schema.names, *self.keep]))


class ScoringPayload(BaseModel):
    """What a scoring job is given."""

    version_id: str
    dataset: DatasetId
    rows: int
    request: ScoringRequest


class ScoringFindings(BaseModel):
    model: ModelId = Field(description="The version that scored the rows.")
    dataset: DatasetId = Field(description="The rows that were scored.")
    positive_class: str | None = Field(default=None, description="With two classes, the one `probability` refers to.")
    threshold: float | None = Field(description="With two classes, the label is positive above this probability.")
    top: int | None = Field(description="How many of the likeliest positives were asked for.")
    rows: int = Field(description="The rows in the download.")
    faulty_rows: int = Field(description="The dataset's rows that could not be scored.")
    columns: list[str] = Field(description="The download's columns. `row` counts the dataset's rows from 0.")
    explanation_scale: Scale | None = Field(description="The scale of `baseline` and the contributions, if asked for.")
    warnings: list[Notice] = Field(description="What to know before using it.")


class Scoring(ScoringFindings, Resource):
    """A dataset's rows with a model's answers, ready to download."""
