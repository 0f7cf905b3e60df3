"""An evaluation's errors at any threshold."""

import numpy as np

from app.services.analysis import evaluations
from app.services.context import Context
from oddsmith.evaluation.curve_points import ThresholdPoint
from oddsmith.evaluation.curves import class_in_question
from oddsmith.evaluation.cutoffs import at_thresholds


def point_at(context: Context, evaluation_id: str, threshold: float) -> ThresholdPoint:
    """For child processes."""
    _, tally = evaluations.load(context, evaluation_id)
    (point,) = at_thresholds(tally, class_in_question(tally, None), np.array([threshold]))
    return point
