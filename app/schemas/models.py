from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from app.errors import Notice
from app.evaluation.judgement import Assessment
from app.modelling.inputs.features import Feature
from app.modelling.recipe import Recipe
from app.modelling.tuning import Tuning
from app.schemas.common import DatasetId, DatasetReference, ModelId, Name, RequestBody

Threshold = Annotated[float, Field(ge=0, le=1, strict=True)]


class TrainingRequest(Recipe):
    """What to learn, from which rows, and how."""

    name: Name = Field(description="The model's name. Training under a name that exists adds a version.")
    dataset: DatasetReference
    promote: bool = Field(default=False, description="Point `live` at the new version.")

    def recipe(self) -> Recipe:
        return Recipe.model_construct(**{name: getattr(self, name) for name in Recipe.model_fields})


class ModelDescription(BaseModel):
    """The part of a version that never changes."""

    dataset: DatasetId | None = Field(description="The rows it was trained on; null if it was imported.")
    derived_from: ModelId | None = Field(description="The version whose fit it shares, if only the threshold is new.")
    target: str = Field(description="The column that it predicts.")
    classes: list[str] = Field(description="The target's classes, in order.")
    positive_class: str | None = Field(description="With two classes, the one that `probability` refers to.")
    threshold: float | None = Field(description="With two classes, the label is positive above this probability.")
    rows: int = Field(description="The rows it was fitted on.")
    classifier: dict[str, Any] = Field(description="The classifier's settings, with defaults and tuning filled in.")
    features: list[str] = Field(description="The columns that a row to predict must have.")
    inputs: list[Feature] = Field(description="Each feature's type, and its levels or range in the training rows.")
    recipe: dict[str, Any] = Field(description="The training request, which every resample repeats.")
    seed: int = Field(description="The seed of everything random in the fit.")
    tuning: Tuning | None = Field(description="Every setting tried and the one chosen, if it was tuned.")
    warnings: list[Notice] = Field(description="What to know before trusting it.")
    summary: dict[str, Any] = Field(description="What was fitted: coefficients, means or support vectors, by type.")
    training: Assessment | None = Field(
        description="How it does on its own training rows, which flatters it; null if it was imported."
    )


class ModelVersion(ModelDescription, ModelId):
    """A fitted model."""

    aliases: list[str] = Field(description="The aliases that point at this version.")
    live_version: int = Field(description="The version that the bare name serves.")
    created_at: datetime = Field(description="When it was made.")
    created_by: str = Field(description="The name of the key that asked for it.")


class AliasRequest(RequestBody):
    version: int = Field(ge=1, lt=2**31, strict=True, description="The version to point at.", examples=[1])


class ThresholdRequest(RequestBody):
    threshold: Threshold = Field(description="The new version's threshold.", examples=[0.1])
    promote: bool = Field(default=False, description="Point `live` at the new version.")


class SupportVector(BaseModel):
    """A training row that holds up an SVM's boundary."""

    row: int = Field(description="Its position in the training dataset, from 0.")
    class_: str = Field(alias="class", description="Its class.")
    alpha: float = Field(description="Its weight; above two classes, the largest in any machine.")
    values: dict[str, float | str | None] | None = Field(description="Its features; null if the model was imported.")
