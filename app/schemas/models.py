from datetime import datetime
from typing import Annotated, Any, Self

from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.grades import Grade, Grades
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.tuning import Tuning
from pydantic import BaseModel, Field, model_validator

from app.schemas.common import DatasetId, DatasetReference, ModelId, Name, RequestBody
from oddsmith.errors import Notice
from oddsmith.evaluation.judgement import Assessment
from oddsmith.evaluation.methods import AnyMethod
from oddsmith.metrics.figures import Metrics

Threshold = Annotated[float, Field(ge=0, le=1, strict=True)]


class TrainingRequest(Recipe):
    """What to learn, from which rows, and how."""

    name: Name = Field(description="The model's name. Training under a name that exists adds a version.")
    dataset: DatasetReference
    promote: bool = Field(default=False, description="Point `live` at the new version.")
    validate_: AnyMethod | None = Field(
        default=None,
        alias="validate",
        description="Evaluate it by this method in the same job. The version is stored only with its evaluation.",
    )

    def recipe(self) -> Recipe:
        return Recipe.model_construct(**{name: getattr(self, name) for name in Recipe.model_fields})


class _Outline(BaseModel):
    dataset: DatasetId | None = Field(description="The rows it was trained on; null if it was imported.")
    derived_from: ModelId | None = Field(
        description="The version whose fit it shares, if only its threshold, grades or calibration are new."
    )
    target: str = Field(description="The column that it predicts.")
    classes: list[str] = Field(description="The target's classes, in order.")
    positive_class: str | None = Field(description="With two classes, the one that `probability` refers to.")
    threshold: float | None = Field(description="With two classes, the label is positive above this probability.")
    threshold_points: float | None = Field(default=None, description="A scorecard's label is positive below this.")
    calibration: ModelCalibration | None = Field(default=None, description="Its latest calibration, if it has any.")
    rows: int = Field(description="The rows it was fitted on.")
    classifier: dict[str, Any] = Field(description="The classifier's settings, with defaults and tuning filled in.")
    evaluation: str | None = Field(default=None, description="The id of the evaluation that `validate` asked for.")


class _Registered(ModelId):
    aliases: list[str] = Field(description="The aliases that point at this version.")
    live_version: int = Field(description="The version that the bare name serves.")
    created_at: datetime = Field(description="When it was made.")
    created_by: str = Field(description="The name of the key that asked for it.")


class ModelDescription(_Outline):
    """The part of a version that never changes."""

    grades: list[Grade] = Field(default=[], description="Its bands of the probability, rising.")
    features: list[str] = Field(description="The columns that a row to predict must have.")
    inputs: list[Feature] = Field(description="Each feature's type, and its levels or range in the training rows.")
    reading: ModelReading = Field(description="How its training cells were read, and so how it reads any.")
    recipe: dict[str, Any] = Field(description="The training request, which every resample repeats.")
    seed: int = Field(description="The seed of everything random in the fit.")
    tuning: Tuning | None = Field(description="Every setting tried and the one chosen, if it was tuned.")
    warnings: list[Notice] = Field(description="What to know before trusting it, or about the alias just moved.")
    summary: dict[str, Any] = Field(description="What was fitted: coefficients, a card or support vectors, by type.")
    training: Assessment | None = Field(
        description="How it does on its own training rows, which flatters it; null if it was imported."
    )


class ModelVersion(ModelDescription, _Registered):
    """A fitted model."""


class ModelBrief(_Outline, _Registered):
    """A version without the parts that grow with its columns."""

    training_metrics: Metrics | None = Field(description="On its own training rows; null if it was imported.")
    warning_count: int = Field(description="How many warnings the whole version has.")


class AliasRequest(RequestBody):
    version: int = Field(ge=1, lt=2**31, strict=True, description="The version to point at.", examples=[1])


class ThresholdRequest(RequestBody):
    """What to change of a two-class version, with no refit. What is left out stays as it is."""

    threshold: Threshold | None = Field(default=None, description="The new version's threshold.", examples=[0.1])
    grades: Grades | None = Field(default=None, description="Its grades; an empty list for none.", examples=[None])
    promote: bool = Field(default=False, description="Point `live` at the new version.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.threshold is None and self.grades is None:
            raise ValueError("give a `threshold`, `grades` or both")
        return self


class SupportVector(BaseModel):
    """A training row that holds up an SVM's boundary."""

    row: int = Field(description="Its position in the training dataset, from 0.")
    class_: str = Field(alias="class", description="Its class.")
    alpha: float = Field(description="Its weight; above two classes, the largest in any machine.")
    values: dict[str, float | str | None] | None = Field(description="Its features; null if the model was imported.")
