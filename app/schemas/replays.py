from pydantic import BaseModel, Field

from app.schemas.common import DatasetId, DatasetReference, ModelId, ModelReference, RequestBody, Resource
from app.schemas.evaluations import SegmentingColumns
from oddsmith.errors import Notice
from oddsmith.evaluation.replay import Side, Swap


class ReplayRequest(RequestBody):
    """Two versions, and the past applications for both to decide."""

    model: ModelReference = Field(description="The version to try, such as `cards@2`.")
    against: ModelReference = Field(description="The version that it would replace. A bare name means the live one.")
    dataset: DatasetReference | None = Field(
        default=None,
        description="Rows with both versions' inputs, and perhaps outcomes. By default, each id's latest row in the "
        "log of `against` or, if that name has no log, of `model`.",
    )
    amount: str | None = Field(default=None, description="A numeric column: what would be lost if the row went bad.")
    by: SegmentingColumns = Field(default=[])


class _OfVersion(BaseModel):
    model: ModelId = Field(description="The version that decided.")


class ReplaySide(Side, _OfVersion):
    """What one version decides. Both sides' expectations use `model`'s probabilities, so that they can be compared."""


class ReplayFindings(BaseModel):
    model: ModelId = Field(description="The version tried.")
    against: ModelId = Field(description="The version that it was set against.")
    dataset: DatasetId | None = Field(description="The rows that were decided; null for a log.")
    log: str | None = Field(description="The name whose log was decided again; null for a dataset.")
    amount: str | None = Field(description="The column that `expected_loss` is in.")
    positive_class: str = Field(description="That of `model`, which the probabilities and outcomes refer to.")
    rows: int = Field(description="The rows that both versions decided.")
    swaps: list[Swap] = Field(description="Each pair of decisions that occurs.")
    sides: list[ReplaySide] = Field(description="`model`, then `against`.")
    warnings: list[Notice] = Field(description="What to know before trusting it.")


class Replay(ReplayFindings, Resource):
    """How two versions' decisions differ on the same past applications."""
