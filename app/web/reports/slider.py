"""The stops of the threshold slider. Each is written out here, so the browser does no arithmetic or rounding."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.schemas.evaluations import Evaluation
from app.services.analysis import evaluations
from app.services.context import Context
from app.web.formats import number, percent
from oddsmith.evaluation.curve_points import ThresholdPoint
from oddsmith.evaluation.curves import CurveName
from oddsmith.metrics.figures import share

Stop = dict[str, str]

_CELLS = ("true_positives", "false_negatives", "false_positives", "true_negatives")


class Slider(NamedTuple):
    stops: list[Stop]
    start: int


async def threshold_slider(context: Context, evaluation: Evaluation, model_threshold: float) -> Slider:
    """It stops at every hundredth, and starts on the evaluation's own confusion table."""
    curve = await evaluations.curve(context, evaluation.id, CurveName.THRESHOLDS)
    points = [it for it in curve.points if isinstance(it, ThresholdPoint) and it.threshold == round(it.threshold, 2)]
    stops = {point.threshold: stop_of(point) for point in points}
    classes = sorted(evaluation.classes, key=lambda name: name != evaluation.positive_class)

    def cells(confusion: Mapping[str, Mapping[str, float]]) -> list[float]:
        return [confusion[actual][called] for actual in classes for called in classes]

    own = model_threshold if evaluation.threshold is None else evaluation.threshold
    stops[own] = _stop(own, cells(evaluation.confusion), cells(evaluation.weighted_confusion or evaluation.confusion))
    if evaluation.threshold is None:
        stops[own]["threshold"] = "each refit’s score of 0"
    thresholds = sorted(stops)
    return Slider([stops[threshold] for threshold in thresholds], thresholds.index(own))


def stop_of(point: ThresholdPoint) -> Stop:
    counts, weights = ([getattr(it, cell) for cell in _CELLS] for it in (point, point.weighted or point))
    return _stop(point.threshold, counts, weights)


def _stop(threshold: float, counts: Sequence[float], weights: Sequence[float]) -> Stop:
    found, missed, false_alarms, cleared = weights
    rates = {
        "sensitivity": share(found, found + missed),
        "specificity": share(cleared, cleared + false_alarms),
        "precision": share(found, found + false_alarms),
        "error": share(missed + false_alarms, sum(weights)),
        "approved": share(missed + cleared, sum(weights)),
        "approved_positive": share(missed, missed + cleared),
    }
    return {
        "exact": repr(threshold),
        "threshold": number(threshold),
        **{cell: number(count) for cell, count in zip(_CELLS, counts, strict=True)},
        **{name: percent(rate) for name, rate in rates.items()},
    }
