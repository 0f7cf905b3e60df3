"""Ways of choosing the rows that a model is judged on."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StrictInt, model_validator

Seed = Annotated[StrictInt, Field(ge=0, lt=2**32)]
_DEFAULT_FOLDS = 10


class _Method(BaseModel, extra="forbid", allow_inf_nan=False):
    @property
    def column(self) -> str | None:
        """The column of the dataset that it needs beside the model's own."""
        return None


class Random(_Method):
    seed: Seed = Field(default=0, description="The same seed draws the same rows.")


class OnTraining(_Method):
    """The rows that the model was fitted on. Flatters a flexible model."""

    type: Literal["training"] = Field(description="Judge the training rows.")


class OnDataset(_Method):
    """Another dataset, with the model's features and target."""

    type: Literal["test"] = Field(description="Judge another dataset.")
    dataset: str = Field(description="A dataset's id, or its name for the newest upload under that name.")


class Holdout(Random):
    """A stratified share of the rows, after refitting on the rest."""

    type: Literal["holdout"] = Field(description="Judge a held-out share.")
    fraction: float = Field(default=0.25, strict=True, gt=0, lt=1, description="The share of each class held out.")


class CrossValidation(Random):
    """Every row, by a refit that has not seen its fold."""

    type: Literal["cross_validation"] = Field(description="Judge every row out of fold.")
    folds: StrictInt | None = Field(default=None, ge=2, description="The number of stratified folds. By default 10.")
    repeats: StrictInt = Field(default=1, ge=1, description="Times to do it, each with newly drawn folds.")
    fold_column: str | None = Field(default=None, description="A column whose values are the folds.")
    group_column: str | None = Field(
        default=None, description="Rows that share a value of this column, such as a customer's, stay in one fold."
    )

    @model_validator(mode="after")
    def _folds_come_from_one_place(self) -> Self:
        if self.fold_column is not None and (self.folds or self.repeats > 1 or self.group_column is not None):
            raise ValueError("`fold_column` fixes the folds, so leave out `folds`, `repeats` and `group_column`.")
        return self

    @property
    def fold_count(self) -> int:
        return self.folds or _DEFAULT_FOLDS

    @property
    def column(self) -> str | None:
        return self.group_column if self.fold_column is None else self.fold_column


class LeaveOneOut(_Method):
    """Every row, by a refit on all the others."""

    type: Literal["leave_one_out"] = Field(description="Judge every row, left out in turn.")


class Bootstrap(Random):
    """The rows that each sample, drawn with replacement within the classes, leaves out."""

    type: Literal["bootstrap"] = Field(description="Judge the out-of-bag rows.")
    samples: StrictInt = Field(default=100, ge=2, description="The number of samples, and so of refits.")


class OutOfTime(_Method, serialize_by_alias=True):
    """Later rows, after refitting on the earlier ones. A row with no date is left out."""

    type: Literal["out_of_time"] = Field(description="Judge the rows from a date on.")
    date_column: str = Field(description="A column of dates, such as the day that each account was opened.")
    from_: date = Field(alias="from", description="The first day to judge.", examples=["2018-01-01"])

    @property
    def column(self) -> str:
        return self.date_column


Resampling = Holdout | CrossValidation | LeaveOneOut | Bootstrap | OutOfTime
HeldOut = Annotated[Holdout | OutOfTime, Field(discriminator="type")]
AnyMethod = Annotated[OnTraining | OnDataset | Resampling, Field(discriminator="type")]
