"""Curves for one class against the rest. Every point is exact; long curves only leave some points out."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from app.arrays import Floats, Ints
from app.errors import InvalidError, listing, quote
from app.evaluation.intervals import Interval, wilson
from app.metrics.figures import share
from app.metrics.ranking import Ranking
from app.metrics.tally import Tally

MOST_POINTS = 500
_CALIBRATION_BINS = 10


class CurveName(StrEnum):
    ROC = "roc"
    PRECISION_RECALL = "precision_recall"
    LIFT = "lift"
    CALIBRATION = "calibration"
    THRESHOLDS = "thresholds"


class Cut(BaseModel):
    threshold: float | None = Field(
        description="Rows with a probability above this are called positive. Null where rows at 0 are called too."
    )


class RocPoint(Cut):
    false_positive_rate: float = Field(description="1 − specificity.")
    true_positive_rate: float = Field(description="Sensitivity.")
    score: float | None = Field(
        default=None, exclude_if=lambda score: score is None, description="An SVM calls the rows scoring above this."
    )


class PrecisionRecallPoint(Cut):
    recall: float = Field(description="Sensitivity.")
    precision: float = Field(description="The share of the rows called that are positive.")


class LiftPoint(BaseModel):
    share: float = Field(description="The share of rows called, likeliest first.")
    gain: float = Field(description="The share of all positives that are among them.")
    lift: float = Field(description="Their rate of positives, over that of all rows.")
    rate: float = Field(description="Their rate of positives.")


class CalibrationPoint(BaseModel):
    mean_probability: float = Field(description="The mean prediction in a bin of similar predictions.")
    observed_rate: float = Field(description="The share of that bin that is positive.")
    interval: Interval = Field(description="Wilson's 95% interval for the observed rate.")
    count: int = Field(description="The predictions in the bin.")


class ThresholdPoint(BaseModel):
    threshold: float = Field(description="Rows with a probability above this are called positive.")
    error: float = Field(description="The share of rows called wrongly.")
    sensitivity: float = Field(description="The share of positives called.")
    specificity: float = Field(description="The share of negatives not called.")
    precision: float | None = Field(description="The share of the rows called that are positive, if any are called.")
    true_positives: int = Field(description="Positives called.")
    false_negatives: int = Field(description="Positives not called.")
    false_positives: int = Field(description="Negatives called.")
    true_negatives: int = Field(description="Negatives not called.")


Point = RocPoint | PrecisionRecallPoint | LiftPoint | CalibrationPoint | ThresholdPoint


class RocLine(NamedTuple):
    label: str
    auc: float
    points: list[RocPoint]


def class_in_question(tally: Tally, name: str | None) -> int:
    """The class that a curve is about: the one named, else the positive one."""
    offered = {tally.classes[j]: j for j in tally.probabilities}
    j = tally.positive if name is None else offered.get(name)
    if j is None:
        raise InvalidError(
            "class_needed", f"A curve sets one class against the rest. Set `class` to one of: {listing(offered)}."
        )
    if not tally.probabilities[j].has_both:
        raise InvalidError(
            "one_class",
            f"This needs rows both in and out of the class {quote(tally.classes[j])}, and the rows judged are all "
            "on one side. Evaluate on a dataset that has both.",
        )
    return j


def cuts(probabilities: Ranking) -> Floats:
    """One threshold in [0, 1] for each table that a threshold can give, falling.

    Each lies midway between two predictions, so rounding in the last digit of a probability changes no label.
    """
    levels = np.unique(np.concatenate([probabilities.positives, probabilities.negatives]))
    lower, upper = np.concatenate([[0.0], levels]), np.concatenate([levels, [1.0]])
    middle = (lower + upper) / 2
    return np.where(middle < upper, middle, lower)[int(levels[0] == 0) :][::-1]


def roc(tally: Tally, j: int) -> list[RocPoint]:
    ranking = tally.ranking(j)
    bounds, true_positives, false_positives = _thinned_path(ranking)
    thresholds = _thresholds_calling(tally.probabilities[j], true_positives + false_positives)
    return [
        RocPoint(
            threshold=threshold,
            false_positive_rate=false / len(ranking.negatives),
            true_positive_rate=true / len(ranking.positives),
            score=bound if tally.scores else None,
        )
        for threshold, bound, true, false in zip(thresholds, bounds, true_positives, false_positives, strict=True)
    ]


def roc_line(label: str, tally: Tally, j: int) -> RocLine:
    return RocLine(label, tally.ranking(j).areas()[0], roc(tally, j))


def precision_recall(tally: Tally, j: int) -> list[PrecisionRecallPoint]:
    ranking = tally.ranking(j)
    _, true_positives, false_positives = _thinned_path(ranking)
    called = true_positives + false_positives
    thresholds = _thresholds_calling(tally.probabilities[j], called)
    return [
        PrecisionRecallPoint(threshold=threshold, recall=true / len(ranking.positives), precision=true / count)
        for threshold, true, count in zip(thresholds, true_positives, called, strict=True)
        if count
    ]


def lift(tally: Tally, j: int) -> list[LiftPoint]:
    """At each whole percent of the rows. A cut through tied rows takes its share of their positives."""
    ranking = tally.ranking(j)
    _, true_positives, false_positives = _path(ranking)
    shares = np.arange(1, 101) / 100
    gains = np.interp(shares * len(ranking), true_positives + false_positives, true_positives) / true_positives[-1]
    base_rate = len(ranking.positives) / len(ranking)
    return [
        LiftPoint(share=called, gain=gain, lift=gain / called, rate=gain / called * base_rate)
        for called, gain in zip(shares, gains, strict=True)
    ]


def calibration(tally: Tally, j: int) -> list[CalibrationPoint]:
    """Bins are equal in rows and expected positives together: deciles would put all of a rare class in the last."""
    ranking = tally.probabilities[j]
    values = ranking.values()
    weight = np.cumsum(values + values.mean())
    inner_edges = values[weight.searchsorted(weight[-1] * np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS)]
    edges = np.concatenate([[-np.inf], np.unique(np.append(inner_edges, values[-1]))])
    positives = np.diff(ranking.positives.searchsorted(edges, "right"))
    bins = np.split(values, values.searchsorted(edges[1:-1], "right"))
    return [
        CalibrationPoint(
            mean_probability=members.mean(),
            observed_rate=found / len(members),
            interval=wilson(found / len(members), len(members) / tally.times_judged),
            count=len(members),
        )
        for members, found in zip(bins, positives, strict=True)
    ]


def by_threshold(tally: Tally, j: int) -> list[ThresholdPoint]:
    """At each hundredth, and more closely where the predictions crowd."""
    ranking = tally.probabilities[j]
    every_cut = cuts(ranking)
    thresholds = np.union1d(np.arange(101) / 100, every_cut[_spread(ranking, *ranking.above(every_cut), most=100)])
    positives, negatives = len(ranking.positives), len(ranking.negatives)
    return [
        ThresholdPoint(
            threshold=threshold,
            error=(positives - true + false) / len(ranking),
            sensitivity=true / positives,
            specificity=(negatives - false) / negatives,
            precision=share(true, true + false),
            true_positives=true,
            false_negatives=positives - true,
            false_positives=false,
            true_negatives=negatives - false,
        )
        for threshold, true, false in zip(thresholds, *(c.tolist() for c in ranking.above(thresholds)), strict=True)
    ]


CURVES: dict[CurveName, Callable[[Tally, int], Sequence[Point]]] = {
    CurveName.ROC: roc,
    CurveName.PRECISION_RECALL: precision_recall,
    CurveName.LIFT: lift,
    CurveName.CALIBRATION: calibration,
    CurveName.THRESHOLDS: by_threshold,
}


def _path(ranking: Ranking) -> tuple[Floats, Ints, Ints]:
    """Falling bounds, from calling no row to calling all, and the true and false positives above each."""
    levels = np.unique(np.concatenate([ranking.positives, ranking.negatives]))
    bounds = np.append(levels[::-1], np.nextafter(levels[0], -np.inf))
    return bounds, *ranking.above(bounds)


def _thinned_path(ranking: Ranking) -> tuple[Floats, Ints, Ints]:
    bounds, true_positives, false_positives = _path(ranking)
    kept = _spread(ranking, true_positives, false_positives, MOST_POINTS)
    return bounds[kept], true_positives[kept], false_positives[kept]


def _spread(ranking: Ranking, true_positives: Ints, false_positives: Ints, most: int) -> Ints:
    """Positions evenly spaced along the ROC curve, and on both sides of any long step, with both ends."""
    if len(true_positives) <= most:
        return np.arange(len(true_positives))
    travelled = true_positives / len(ranking.positives) + false_positives / len(ranking.negatives)
    after = travelled.searchsorted(np.linspace(travelled[0], travelled[-1], most // 2))
    return np.union1d(after, np.maximum(after - 1, 0))


def _thresholds_calling(probabilities: Ranking, called: Ints) -> list[float | None]:
    """The thresholds that call these numbers of rows, or as near below as ties allow."""
    thresholds = cuts(probabilities)
    reach = np.add(*probabilities.above(thresholds))
    found = thresholds[reach.searchsorted(called, "right") - 1].tolist()
    return [threshold if count <= reach[-1] else None for threshold, count in zip(found, called, strict=True)]
