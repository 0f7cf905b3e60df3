"""Whether a two-class model's probabilities come true."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats
from oddsmith.errors import Notice, quote
from oddsmith.metrics.calibration import fit_line, logit, moved_in
from oddsmith.metrics.tally import Tally

# Each of the two gaps is tested at this level, so that about one sound model in a hundred is thought beyond chance.
_CHANCE = 0.005
_MATERIAL_ODDS_RATIO = 1.1
_MATERIAL_SLOPE = 1.25
# With log-odds closer together than this, no slope moves a probability enough to matter.
_LEAST_SPREAD = 0.1
_CALIBRATE = "If these rows are like those that the model will score, calibrate it before its probabilities are used."


class CalibrationTest(BaseModel):
    """Predicted probabilities against outcomes."""

    observed: float = Field(description="The share of rows that are positive.")
    expected: float = Field(description="Their mean probability.")
    intercept: float | None = Field(description="Of the logistic regression of outcomes on logit p; ideally 0.")
    slope: float | None = Field(
        description="Ideally 1; below that, the probabilities are too extreme. Both are null where a class is absent, "
        "or the probabilities are all equal or separate the classes."
    )
    z: float | None = Field(description="Spiegelhalter's statistic. Null if every probability is a half.")
    p_value: float | None = Field(description="Its two-sided p-value.")


class _Residuals(NamedTuple):
    """(n,) each prediction's w·(y − p), and the variance of that."""

    residuals: Floats
    variances: Floats
    times_judged: float

    def z(self, along: Floats | None = None) -> float | None:
        """The score statistic for a gap that follows `along`, or that is the same for every row."""
        gap = self.residuals.sum() if along is None else self.residuals @ along
        variance = self.variances.sum() if along is None else self.variances @ np.square(along)
        return float(gap / math.sqrt(variance * self.times_judged)) if variance > 0 else None

    def is_beyond_chance(self, along: Floats | None = None) -> bool:
        return _two_sided(self.z(along) or 0.0) < _CHANCE


def check_calibration(
    tally: Tally, advice: str = _CALIBRATE, design_effect: float = 1.0
) -> tuple[CalibrationTest, list[Notice]]:
    """Tests a two-class tally, and warns when the level or the slope is off beyond chance and by enough to matter."""
    ((positive, ranking),) = tally.probabilities.items()
    sides = (ranking.positives, ranking.negatives)
    p = moved_in(np.concatenate([side.values for side in sides]))
    y = np.arange(len(p)) < len(ranking.positives)
    log_odds, residuals, variances, weights = logit(p), y - p, p * (1 - p), None
    tested = cautious = _Residuals(residuals, variances, tally.times_judged)
    if tally.is_weighted:
        weights = np.concatenate([side.weights for side in sides])
        # Rows may have been sampled by their outcome, so the model does not give their variance: it only bounds it.
        tested = cautious = _Residuals(weights * residuals, np.square(weights * residuals), tally.times_judged)
        if (least := weights * weights.min() * variances).sum() > tested.variances.sum():
            cautious = tested._replace(variances=least)
    cautious = cautious._replace(variances=cautious.variances * design_effect)

    intercept, slope = fit_line(log_odds, y, weights) or (None, None)
    z = tested.z(1 - 2 * p)
    found = CalibrationTest(
        observed=ranking.positive_share,
        expected=ranking.mean,
        intercept=intercept,
        slope=slope,
        z=z,
        p_value=None if z is None else _two_sided(z),
    )
    faults = []
    observed, expected = logit(np.array([found.observed, found.expected]))
    if abs(observed - expected) > math.log(_MATERIAL_ODDS_RATIO) and cautious.is_beyond_chance():
        faults.append(
            f"too {'high' if expected > observed else 'low'}: they average {100 * found.expected:.3g}%, and "
            f"{100 * found.observed:.3g}% of the rows are {quote(tally.classes[positive])}"
        )
    if slope is not None and not 1 / _MATERIAL_SLOPE <= slope <= _MATERIAL_SLOPE and log_odds.std() > _LEAST_SPREAD:
        centre = np.average(log_odds, weights=variances if weights is None else weights * variances)
        if cautious.is_beyond_chance(log_odds - centre):
            faults.append(
                f"too {'extreme' if slope < 1 else 'close together'}: the calibration slope is {slope:.2f}, "
                "where 1 is right"
            )
    message = f"The probabilities are {'. They are also '.join(faults)}. That is more than chance. {advice}"
    return found, [Notice(code="miscalibrated", message=message)] if faults else []


def _two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
