"""An evaluation's errors at any threshold."""

import numpy as np

from app.evaluation.curve_points import ThresholdPoint
from app.evaluation.curves import class_in_question
from app.evaluation.cutoffs import at_thresholds
from app.services.analysis import evaluations
from app.services.context import Context


def point_at(context: Context, evaluation_id: str, threshold: float) -> ThresholdPoint:
    """For child processes."""
    _, tally = evaluations.load(context, evaluation_id)
    (point,) = at_thresholds(tally, class_in_question(tally, None), np.array([threshold]))
    return point
