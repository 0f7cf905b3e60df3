from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from app.schemas.calibrations import ToBaseRate, ToOutcomes
from app.schemas.common import DatasetId, DatasetReference, ModelId, Name, RequestBody
from oddsmith.errors import Notice
from oddsmith.evaluation.judgement import Assessment
from oddsmith.evaluation.methods import AnyMethod, HeldOut
from oddsmith.metrics.figures import Metrics
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.choices import LeaderboardEntry, Selected
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.grades import Grade, Grades
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.policy import Policy
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.tuning import Tuning
from oddsmith.training.derived import target_columns

Threshold = Annotated[float, Field(ge=0, le=1, strict=True)]


class Documentation(BaseModel):
    """What a version's author says of it. Its report prints this."""

    purpose: str | None = Field(default=None, max_length=5000, description="What it is for.", examples=[None])
    limitations: str | None = Field(
        default=None, max_length=5000, description="Where it does not hold.", examples=[None]
    )


class TrainingRequest(Documentation, Recipe):
    """What to learn, from which rows, and how."""

    name: Name = Field(description="The model's name. Training under a name that exists adds a version.")
    dataset: DatasetReference
    promote: bool = Field(default=False, description="Point `live` at the new version.")
    validate_: AnyMethod | None = Field(
        default=None,
        alias="validate",
        description="Evaluate it by this method in the same job. The version is stored only with its evaluation.",
    )
    calibrate: Annotated[ToBaseRate | ToOutcomes, Field(discriminator="type")] | None = Field(
        default=None,
        description="Calibrate the fit in the same job. `threshold`, `grades` and `policy` then read the calibrated "
        "probability.",
        examples=[None],
    )
    refit: StrictBool = Field(
        default=True,
        description="If false, with `validate` by `out_of_time` or `holdout`, the version is the model that was "
        "judged, and never learns from the rows held out.",
    )

    def recipe(self) -> Recipe:
        return Recipe.model_construct(**{name: getattr(self, name) for name in Recipe.model_fields})


class _Outline(BaseModel):
    dataset: DatasetId | None = Field(description="The rows it was trained on; null if it was imported.")
    derived_from: ModelId | None = Field(description="The version whose fit it shares, if it was made with no refit.")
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
    live_version: int | None = Field(description="The version that the bare name serves, once there is one.")
    created_at: datetime = Field(description="When it was made.")
    created_by: str = Field(description="The name of the key that asked for it.")


class ModelDescription(_Outline, Documentation):
    """The part of a version that never changes."""

    grades: list[Grade] = Field(default=[], description="Its bands of the probability, rising.")
    policy: Policy | None = Field(default=None, description="The rules by which it approves, refers or declines.")
    features: list[str] = Field(description="What its classifier uses: inputs, and derived columns.")
    inputs: list[Feature] = Field(description="The columns that a row must have, with their levels or ranges.")
    derived: dict[str, str] = Field(default={}, description="The expression of each derived column, given or found.")
    selection: list[Selected] | None = Field(default=None, description="What became of each candidate, if it chose.")
    leaderboard: list[LeaderboardEntry] | None = Field(default=None, description="What `auto` tried.")
    held_out: HeldOut | None = Field(default=None, description="With `refit` false, which rows it never learnt from.")
    reading: ModelReading = Field(description="How its training cells were read, and so how it reads any.")
    recipe: dict[str, Any] = Field(description="The training request, which every resample repeats.")
    seed: int = Field(description="The seed of everything random in the fit.")
    tuning: Tuning | None = Field(description="Every setting tried and the one chosen, if it was tuned.")
    warnings: list[Notice] = Field(description="What to know before trusting it, or about the alias just moved.")
    summary: dict[str, Any] = Field(description="What was fitted: coefficients, a card or support vectors, by type.")
    training: Assessment | None = Field(
        description="How it does on its own training rows, which flatters it; null if it was imported."
    )

    @property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    def columns_to_judge(self, present: Collection[str]) -> list[str]:
        """Names what a dataset with these columns needs for the fit to be judged on it."""
        recipe = Recipe.model_validate(self.recipe)
        expressions = {name: parse(name, text) for name, text in self.derived.items()}
        return [*target_columns(recipe, present), *inputs_behind(self.features, expressions)]


class ModelVersion(ModelDescription, _Registered):
    """A fitted model."""


class ModelBrief(_Outline, _Registered):
    """A version without the parts that grow with its columns."""

    training_metrics: Metrics | None = Field(description="On its own training rows; null if it was imported.")
    warning_count: int = Field(description="How many warnings the whole version has.")


class AliasRequest(RequestBody):
    version: int = Field(ge=1, lt=2**31, strict=True, description="The version to point at.", examples=[1])


class ThresholdRequest(Documentation, RequestBody):
    """What to change of a two-class version, with no refit. What is left out stays as it is."""

    threshold: Threshold | None = Field(default=None, description="The new version's threshold.", examples=[0.1])
    grades: Grades | None = Field(default=None, description="Its grades; an empty list for none.", examples=[None])
    policy: Policy | None = Field(default=None, description="Its policy; an empty one for none.", examples=[None])
    promote: bool = Field(default=False, description="Point `live` at the new version.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude={"promote"}, exclude_none=True):
            raise ValueError("give a `threshold`, `grades`, a `policy`, a `purpose` or `limitations`")
        return self


class SupportVector(BaseModel):
    """A training row that holds up an SVM's boundary."""

    row: int = Field(description="Its position in the training dataset, from 0.")
    class_: str = Field(alias="class", description="Its class.")
    alpha: float = Field(description="Its weight; above two classes, the largest in any machine.")
    values: dict[str, float | str | None] | None = Field(description="Its inputs; null if the model was imported.")
