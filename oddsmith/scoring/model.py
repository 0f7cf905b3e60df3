"""A trained model: its plan, with the recipe that it came from and the record of its training."""

from dataclasses import dataclass, replace
from typing import Self

from oddsmith.arrays import Ints
from oddsmith.errors import InvalidError, Notice
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.choices import LeaderboardEntry, Selected
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.outcomes import PositiveClass, require_bad_positive
from oddsmith.scoring.plan import Plan, check_threshold_applies, require_two_classes
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.tuning import Tuning

THRESHOLD_TOO_HIGH = "threshold_too_high"


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Plan):
    recipe: Recipe
    """What was asked for, which every refit repeats."""
    rows: int
    warnings: tuple[Notice, ...] = ()
    tuning: Tuning | None = None
    selection: tuple[Selected, ...] | None = None
    leaderboard: tuple[LeaderboardEntry, ...] | None = None
    support_rows: Ints | None = None
    """The dataset row of each support vector."""

    def require_bad_positive(self, what: str) -> None:
        """Refuses `what`, such as "A policy", unless there are two classes and the positive one is the bad one."""
        if self.positive is None:
            raise InvalidError("needs_two_classes", f"{what} is for two classes, and there are {len(self.classes)}.")
        is_assumed = any(notice.code == "positive_class_assumed" for notice in self.warnings)
        require_bad_positive(what, self.target, self.classes, PositiveClass(self.positive, is_assumed))

    def with_threshold(self, threshold: float) -> Self:
        check_threshold_applies(len(self.classes))
        return self.deciding_by(threshold=threshold).without_warnings(THRESHOLD_TOO_HIGH)

    def with_grades(self, grades: tuple[Grade, ...]) -> Self:
        require_two_classes(len(self.classes), "grades")
        if grades:
            self.require_bad_positive("A scale of grades")
        return self.deciding_by(grades=grades)

    def with_calibration(self, calibration: ModelCalibration) -> Self:
        calibrated = replace(self, decision_settings=self.decision_settings.calibrated(calibration))
        return calibrated.without_warnings(THRESHOLD_TOO_HIGH)

    def without_warnings(self, *codes: str) -> Self:
        return replace(self, warnings=tuple(notice for notice in self.warnings if notice.code not in codes))
