"""The stops of the threshold slider. Each is written out here, so the browser does no arithmetic or rounding."""

from typing import NamedTuple

from app.evaluation.curves import CurveName, ThresholdPoint
from app.metrics.figures import share
from app.schemas.evaluations import Evaluation
from app.services.analysis import evaluations
from app.services.context import Context
from app.web.formats import number, percent

Stop = dict[str, str]


class Slider(NamedTuple):
    stops: list[Stop]
    start: int


async def threshold_slider(context: Context, evaluation: Evaluation, model_threshold: float) -> Slider:
    """It stops at every hundredth, and starts on the evaluation's own confusion table."""
    curve = await evaluations.curve(context, evaluation.id, CurveName.THRESHOLDS)
    stops = {
        it.threshold: _stop(it.threshold, it.true_positives, it.false_negatives, it.false_positives, it.true_negatives)
        for it in curve.points
        if isinstance(it, ThresholdPoint) and it.threshold == round(it.threshold, 2)
    }
    classes = sorted(evaluation.classes, key=lambda name: name != evaluation.positive_class)
    own = model_threshold if evaluation.threshold is None else evaluation.threshold
    stops[own] = _stop(own, *(evaluation.confusion[actual][called] for actual in classes for called in classes))
    if evaluation.threshold is None:
        stops[own]["threshold"] = "each refit’s score of 0"
    thresholds = sorted(stops)
    return Slider([stops[threshold] for threshold in thresholds], thresholds.index(own))


def _stop(threshold: float, found: int, missed: int, false_alarms: int, cleared: int) -> Stop:
    total = found + missed + false_alarms + cleared
    return {
        "exact": repr(threshold),
        "threshold": number(threshold),
        "true_positives": number(found),
        "false_negatives": number(missed),
        "false_positives": number(false_alarms),
        "true_negatives": number(cleared),
        "sensitivity": percent(share(found, found + missed)),
        "specificity": percent(share(cleared, cleared + false_alarms)),
        "precision": percent(share(found, found + false_alarms)),
        "error": percent(share(missed + false_alarms, total)),
        "called": percent(share(found + false_alarms, total)),
    }
