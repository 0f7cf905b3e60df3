"""Ranking models that were judged on the same rows, and telling a real gap from noise."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from oddsmith.evaluation.differences import Paired
from oddsmith.evaluation.estimates import Collector, Estimate
from oddsmith.evaluation.intervals import Interval
from oddsmith.evaluation.resampling import Resampler
from oddsmith.evaluation.segmentation import Segmentation
from oddsmith.metrics.figures import in_words, loss, measure
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress, no_progress

RankingMetric = Literal[
    "auc", "gini", "ks", "average_precision", "error", "accuracy", "balanced_accuracy",
    "sensitivity", "specificity", "precision", "f1", "brier", "log_loss",
]  # fmt: skip
_NO_WINNER = (
    "No winner can be named: only the approved have outcomes, and a model that does better on them may do worse on "
    "all applicants."
)


class Difference(BaseModel):
    """This model's figure less that of the best model, paired row by row."""

    estimate: float = Field(description="The difference.")
    interval: Interval | None = Field(description="Its 95% interval. Null if too few rows were judged.")


class MetricDifference(Difference):
    """This model's figure less that of the best model, in the metric that they are ranked by."""

    metric: RankingMetric = Field(description="The metric.")


class Standing(Estimate):
    """One model's place in a comparison."""

    difference: MetricDifference | None = Field(
        default=None, description="Null for the best model, and where the metric is undefined."
    )
    auc_difference: Difference | None = Field(description="Null for the best model, and above two classes.")
    error_difference: Difference | None = Field(description="Null for the best model.")
    beyond_noise: bool | None = Field(
        description="Whether the interval of `difference` leaves out 0. Null for the best model, and where only "
        "the approved have outcomes."
    )
    verdict: str = Field(description="Whether the gap to the best model is more than noise, in plain words.")


def compare(
    resampler: Resampler,
    names: Sequence[str],
    metric: RankingMetric,
    progress: Progress = no_progress,
    segmentations: Sequence[Segmentation] = (),
    *,
    approved_only: bool = False,
) -> list[tuple[int, Standing, Tally]]:
    """Returns each candidate's position, standing and tally, best first. The approved alone can name no winner."""
    collectors = [Collector(resampler, candidate, segmentations) for candidate in range(len(names))]
    metrics: set[RankingMetric] = {metric, "error"} if resampler.positive is None else {metric, "error", "auc"}
    paired = {name: Paired(name, resampler.positive, resampler.is_bootstrap) for name in metrics}
    for found in resampler.rounds(progress):
        predictions = [collector.record(found) for collector in collectors]
        measured = [measure(collector.tallies[-1]) for collector in collectors]
        for name, pairs in paired.items():
            pairs.add(found, predictions, [figures[name] for figures in measured])
    estimates, tallies, _ = zip(*(collector.conclude() for collector in collectors), strict=True)
    best, *others = sorted(range(len(names)), key=lambda each: loss(metric, getattr(estimates[each].metrics, metric)))
    noun = in_words(metric)

    def gap(name: RankingMetric, candidate: int) -> Difference | None:
        own, leading = (getattr(estimates[each].metrics, name) for each in (candidate, best))
        if candidate == best or own is None:
            return None
        return Difference(estimate=own - leading, interval=paired[name].interval(own - leading, candidate, best))

    def standing(candidate: int) -> Standing:
        decisive = gap(metric, candidate)
        if approved_only:
            beyond_noise, verdict = None, _NO_WINNER
        elif decisive:
            beyond_noise, verdict = _verdict(noun, decisive, names[best])
        elif getattr(estimates[candidate].metrics, metric) is None:
            beyond_noise, verdict = None, f"Its {noun} is undefined on these rows."
        else:
            beyond_noise, verdict = None, f"The best by {metric}."
        return Standing(
            **dict(estimates[candidate]),
            difference=decisive and MetricDifference(**dict(decisive), metric=metric),
            auc_difference=gap("auc", candidate) if resampler.positive is not None else None,
            error_difference=gap("error", candidate),
            beyond_noise=beyond_noise,
            verdict=verdict,
        )

    return [(candidate, standing(candidate), tallies[candidate]) for candidate in (best, *others)]


def _verdict(noun: str, difference: Difference, best: str) -> tuple[bool | None, str]:
    size, side = abs(difference.estimate), "above" if difference.estimate > 0 else "below"
    gap = f"Its {noun} is {size:.2g} {side} that of {best}" if size else f"Its {noun} equals that of {best}"
    if difference.interval is None:
        return None, f"{gap}, but too few rows were judged to tell whether that is noise."
    low, high = difference.interval
    if low <= 0 <= high:
        return False, f"{gap}, which is within noise: these rows cannot tell the two apart by {noun}."
    return True, f"{gap}, which is more than noise."
