"""The prediction route's shapes. They document it; for speed, its rows are checked by the model's schema."""

from typing import Any

from pydantic import BaseModel, Field, StrictBool

from app.schemas.common import ModelId, RequestBody
from app.schemas.models import Threshold
from oddsmith.scoring.decision import Decision
from oddsmith.scoring.explain.attribution import Explanation
from oddsmith.tabular.options import ReadOptions


class PredictionSettings(RequestBody):
    threshold: Threshold | None = Field(default=None, description="Use this in place of the model's threshold.")
    explain: StrictBool = Field(default=False, description="Add each row's reasons.")


class PredictionRequest(PredictionSettings):
    rows: list[dict[str, Any]] = Field(
        description="One object per case, by column name. Columns that the model does not use are ignored."
    )


class TablePredictionSettings(ReadOptions, allow_inf_nan=False):
    """The query of a request whose body is CSV or Arrow."""

    threshold: float | None = Field(default=None, ge=0, le=1, description="Use this in place of the model's threshold.")


class Prediction(Decision):
    """The answer for one row."""

    label: str = Field(description="With two classes, positive exactly when `probability > threshold`.")
    probability: float | None = Field(default=None, description="With two classes, the positive one's probability.")
    probabilities: dict[str, float] = Field(description="Every class's probability.")
    score: float | None = Field(default=None, description="A two-class SVM's f(x), rising with the positive class.")
    outside_range: list[str] | None = Field(
        default=None, description="The features whose numbers lie beyond any seen in training, if there are some."
    )
    imputed: list[str] | None = Field(default=None, description="The features that were blank, if there are some.")
    unseen: list[str] | None = Field(default=None, description="The features with a new level, if there are some.")
    id: str | None = Field(default=None, description="If the model's decisions are logged, the id to find it by.")
    explanation: Explanation | None = Field(default=None, description="The row's reasons, if they were asked for.")


class PredictionReply(BaseModel):
    model: ModelId = Field(description="The version that answered.")
    threshold: float | None = Field(description="The threshold that was used; null above two classes.")
    positive_class: str | None = Field(default=None, description="With two classes, the one `probability` refers to.")
    predictions: list[Prediction] = Field(description="One for each row, in order.")
