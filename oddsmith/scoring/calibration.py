"""Moving a two-class model's probabilities without refitting it: σ(a + b·logit p) for the old p."""

from functools import cached_property
from math import exp, log
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats
from oddsmith.metrics.calibration import logit, sigmoid

# A row exactly at the old threshold must not come out above the new one by rounding.
_PAST_ROUNDING = 1 + 1e-13


class ModelCalibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The version answers σ(intercept + slope·logit p), where p is the answer of the version it was made from."""

    intercept: float = Field(description="What is added to the log-odds.")
    slope: float = Field(gt=0, description="What the log-odds are multiplied by.")
    method: Literal["base_rate", "intercept", "logistic"] = Field(description="How the two were found.")
    rate: float = Field(gt=0, lt=1, description="The positive share that it was calibrated to.")
    dataset: str | None = Field(default=None, description="The name of the dataset whose outcomes were used.")
    dataset_sha256: str | None = Field(default=None, description="The SHA-256 of its file.")


class Recalibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Every calibration of a fit, oldest first."""

    calibrations: tuple[ModelCalibration, ...] = Field(min_length=1, max_length=10_000)

    @cached_property
    def line(self) -> tuple[float, float]:
        """The intercept and slope of all the calibrations together."""
        intercept, slope = 0.0, 1.0
        for calibration in self.calibrations:
            intercept, slope = calibration.intercept + calibration.slope * intercept, calibration.slope * slope
        return intercept, slope

    def apply(self, probabilities: Floats, positive: int) -> Floats:
        """(n, 2) to (n, 2)."""
        intercept, slope = self.line
        log_odds = intercept + slope * logit(probabilities[:, positive])
        return sigmoid(log_odds[:, None] * np.array([-1.0, 1.0] if positive else [1.0, -1.0]))

    def apply_one(self, shares: list[float], positive: int) -> list[float]:
        """`apply` for one row, in plain floats."""
        (intercept, slope), share = self.line, shares[positive]
        if 1e-12 < share < 1 and abs(log_odds := intercept + slope * log(share / (1 - share))) < 500:
            moved = [1 / (1 + exp(log_odds)), 1 / (1 + exp(-log_odds))]
            return moved if positive else moved[::-1]
        extreme: list[float] = self.apply(np.array([shares]), positive)[0].tolist()
        return extreme

    def moved_log_odds(self, log_odds: Floats, positive: int) -> Floats:
        """(n,) of the second class against the first."""
        intercept, slope = self.line
        return (intercept if positive else -intercept) + slope * log_odds

    def moved_threshold(self, threshold: float) -> float:
        return min(float(self.apply(np.array([[1 - threshold, threshold]]), 1)[0, 1]) * _PAST_ROUNDING, 1.0)
