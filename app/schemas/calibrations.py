from typing import Literal

from pydantic import Field

from app.schemas.common import DatasetReference, ModelReference, RequestBody


class ToBaseRate(RequestBody):
    """Shifts the log-odds from the positive share that the version assumes to that of the book."""

    type: Literal["base_rate"] = Field(description="Calibrate to a known rate.")
    rate: float = Field(strict=True, gt=0, lt=1, description="The positive class's share.", examples=[0.03])


class ToOutcomes(RequestBody):
    """Fits the calibration to a dataset that has the model's features and target."""

    type: Literal["intercept", "logistic"] = Field(
        description="`intercept` makes the mean probability the positive share; `logistic` fits a slope as well."
    )
    dataset: DatasetReference


class CalibrationRequest(RequestBody):
    """Which two-class model to calibrate, and to what."""

    model: ModelReference
    method: ToBaseRate | ToOutcomes = Field(discriminator="type", description="How to find the intercept and slope.")
    promote: bool = Field(default=False, description="Point `live` at the new version.")
