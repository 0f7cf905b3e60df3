"""Restating an estimate for another threshold and other grades. The probabilities stay, so nothing is refitted."""

from collections.abc import Sequence
from typing import TypeVar

from oddsmith.evaluation.estimates import Estimate
from oddsmith.evaluation.grades import backtest
from oddsmith.evaluation.intervals import Intervals, share_intervals
from oddsmith.evaluation.judgement import LABEL_WARNINGS, label_warnings
from oddsmith.evaluation.segments import Segment, approvals_by_label, figures_of, with_impact_ratios
from oddsmith.metrics.figures import Metrics, measure
from oddsmith.metrics.tally import Tally
from oddsmith.scoring.grades import Grade

AnyEstimate = TypeVar("AnyEstimate", bound=Estimate)


def regraded(estimate: AnyEstimate, tally: Tally, grades: Sequence[Grade]) -> AnyEstimate:
    return estimate.model_copy(update={"grades": backtest(tally, grades) if grades else None})


def relabelled(estimate: AnyEstimate, tallies: Sequence[Tally], threshold: float) -> AnyEstimate:
    """The estimate restated at another threshold. `tallies` are that of all the rows, then one for each segment.

    A bootstrap's samples are not kept, so its error estimates are dropped, and its shares get Wilson's intervals.
    """
    whole, *parts = (tally.at(threshold) for tally in tallies)
    metrics, intervals = _remeasured(estimate, whole)
    segments = [
        segment.model_copy(
            update=figures_of(tally, *_remeasured(segment, tally))
            # A threshold moves no policy's decision.
            | (approvals_by_label(tally) if estimate.decisions is None else {})
        )
        for segment, tally in zip(estimate.segments, parts, strict=True)
    ]
    kept = [notice for notice in estimate.warnings if notice.code not in LABEL_WARNINGS]
    changes = {
        "threshold": threshold,
        "confusion": whole.confusion(),
        "weighted_confusion": whole.weighted_confusion(),
        "metrics": metrics,
        "intervals": intervals,
        "bootstrap": None,
        "segments": with_impact_ratios(segments),
        "warnings": [*kept, *label_warnings(whole, dict(metrics))],
    }
    return estimate.model_copy(update=changes)


def _remeasured(before: Estimate | Segment, tally: Tally) -> tuple[Metrics, Intervals]:
    return Metrics.model_validate(measure(tally)), before.intervals | share_intervals(tally)
