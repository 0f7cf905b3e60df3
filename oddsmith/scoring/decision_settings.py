"""What turns a fit's probability into a decision. A new version can change any of it without a refit."""

from typing import Self

from pydantic import BaseModel, Field

from oddsmith.scoring.calibration import ModelCalibration, Recalibration
from oddsmith.scoring.grades import Grades
from oddsmith.scoring.policy import ParsedPolicy


class DecisionSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """They apply in this order. `threshold` is on the calibrated scale, and null where the fit's own stands."""

    recalibration: Recalibration | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    grades: Grades = ()
    policy: ParsedPolicy | None = None

    def calibrated(self, calibration: ModelCalibration) -> Self:
        """Adds a calibration, and moves the threshold so that no label changes."""
        earlier = self.recalibration.calibrations if self.recalibration else ()
        threshold = self.threshold
        if threshold is not None:
            threshold = Recalibration(calibrations=(calibration,)).moved_threshold(threshold)
        recalibration = Recalibration(calibrations=(*earlier, calibration))
        return self.model_copy(update={"recalibration": recalibration, "threshold": threshold})
