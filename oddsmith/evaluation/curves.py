"""Curves for one class against the rest. Every point is exact; long curves only leave some points out.

Rates and shares are weighted where the rows have weights. Counts are always of predictions.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InvalidError, listing, quote
from oddsmith.evaluation.curve_points import (
    BandPoint,
    CalibrationPoint,
    LiftPoint,
    Point,
    PrecisionRecallPoint,
    RocPoint,
    ThresholdPoint,
)
from oddsmith.evaluation.cutoffs import approving, at_thresholds, cuts
from oddsmith.evaluation.intervals import positive_share_interval
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.sample import Sample
from oddsmith.metrics.tally import Tally

MOST_POINTS = 500
_CALIBRATION_BINS = 10
_BANDS = 10
_APPROVAL_STEPS = 200


class CurveName(StrEnum):
    ROC = "roc"
    PRECISION_RECALL = "precision_recall"
    LIFT = "lift"
    CALIBRATION = "calibration"
    THRESHOLDS = "thresholds"
    APPROVAL = "approval"
    BANDS = "bands"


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


def roc(tally: Tally, j: int) -> list[RocPoint]:
    ranking = tally.ranking(j)
    return [
        RocPoint(
            threshold=threshold,
            false_positive_rate=false / ranking.negatives.total,
            true_positive_rate=true / ranking.positives.total,
            score=bound if tally.scores else None,
        )
        for threshold, bound, true, false in _thinned_path(tally, j)
    ]


def roc_line(label: str, tally: Tally, j: int) -> RocLine:
    return RocLine(label, tally.ranking(j).areas().auc, roc(tally, j))


def precision_recall(tally: Tally, j: int) -> list[PrecisionRecallPoint]:
    positives = tally.ranking(j).positives.total
    return [
        PrecisionRecallPoint(threshold=threshold, recall=true / positives, precision=true / (true + false))
        for threshold, _, true, false in _thinned_path(tally, j)
        if true + false
    ]


def lift(tally: Tally, j: int) -> list[LiftPoint]:
    """At each whole percent of the rows. A cut through tied rows takes its share of their positives."""
    ranking = tally.ranking(j)
    true_positives, false_positives = ranking.above(_bounds(ranking))
    shares = np.arange(1, 101) / 100
    gains = np.interp(shares * ranking.total, true_positives + false_positives, true_positives) / true_positives[-1]
    return [
        LiftPoint(share=called, gain=gain, lift=gain / called, rate=gain / called * ranking.positive_share)
        for called, gain in zip(shares, gains, strict=True)
    ]


def calibration(tally: Tally, j: int) -> list[CalibrationPoint]:
    """Bins are equal in rows and expected positives together: deciles would put all of a rare class in the last."""
    ranking = tally.probabilities[j]
    everyone = Sample.pool([ranking.positives, ranking.negatives])
    values = everyone.values
    size = np.cumsum((values + ranking.mean) * (1 if everyone.weights is None else everyone.weights))
    inner_edges = values[size.searchsorted(size[-1] * np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS)]
    edges = [-np.inf, *np.unique(np.append(inner_edges, values[-1]))]
    return [
        CalibrationPoint(
            mean_probability=members.mean,
            observed_rate=members.positive_share,
            interval=positive_share_interval(tally, members),
            count=len(members),
        )
        for members in starmap(ranking.between, pairwise(edges))
    ]


def bands(tally: Tally, j: int) -> list[BandPoint]:
    """Cuts the rows into ten bands of equal size, riskiest first. Tied rows stay together, so there may be fewer."""
    ranking = tally.probabilities[j]
    levels = ranking.levels()
    bounds = np.append(-np.inf, levels)
    below = len(ranking) - np.add(*ranking.rows_above(bounds))
    # Each cut goes to the nearer end of the tie that it falls in.
    nearest = ((below[:-1] + below[1:]) / 2).searchsorted(np.linspace(0, len(ranking), _BANDS + 1))

    def band(first: int, end: int) -> BandPoint:
        members = ranking.between(bounds[first], bounds[end])
        return BandPoint(
            rows=round(len(members) / tally.times_judged),
            positives=round(len(members.positives) / tally.times_judged),
            min_probability=levels[first],
            max_probability=levels[end - 1],
            mean_probability=members.mean,
            observed=members.positive_share,
            observed_interval=positive_share_interval(tally, members),
            gain=float(ranking.above(bounds[first])[0]) / ranking.positives.total,
        )

    return list(starmap(band, pairwise(np.unique(nearest).tolist())))[::-1]


def by_threshold(tally: Tally, j: int) -> list[ThresholdPoint]:
    """At each hundredth, and more closely where the predictions crowd."""
    ranking = tally.probabilities[j]
    return at_thresholds(tally, j, np.union1d(np.arange(101) / 100, _spread(ranking, cuts(ranking), most=100)))


def approval(tally: Tally, j: int) -> list[ThresholdPoint]:
    """At each half percent of the rows approved, as nearly as ties allow."""
    rates = np.arange(1, _APPROVAL_STEPS + 1) / _APPROVAL_STEPS
    return at_thresholds(tally, j, np.unique(approving(tally.probabilities[j], rates)))


CURVES: dict[CurveName, Callable[[Tally, int], Sequence[Point]]] = {
    CurveName.ROC: roc,
    CurveName.PRECISION_RECALL: precision_recall,
    CurveName.LIFT: lift,
    CurveName.CALIBRATION: calibration,
    CurveName.THRESHOLDS: by_threshold,
    CurveName.APPROVAL: approval,
    CurveName.BANDS: bands,
}


def _bounds(ranking: Ranking) -> Floats:
    """Falling, from one that calls no row to one that calls all."""
    levels = ranking.levels()
    return np.append(levels[::-1], np.nextafter(levels[0], -np.inf))


def _thinned_path(tally: Tally, j: int) -> Iterator[tuple[float | None, float, float, float]]:
    """Along the ROC curve: the threshold, the bound on what ranks the rows, and the true and false positives."""
    ranking = tally.ranking(j)
    bounds = _spread(ranking, _bounds(ranking), MOST_POINTS)
    thresholds = _thresholds_calling(tally.probabilities[j], np.add(*ranking.rows_above(bounds)))
    return zip(thresholds, bounds, *ranking.above(bounds), strict=True)


def _spread(ranking: Ranking, bounds: Floats, most: int) -> Floats:
    """Falling bounds evenly spaced along the ROC curve, and on both sides of any long step, with both ends."""
    if len(bounds) <= most:
        return bounds
    true_positives, false_positives = ranking.above(bounds)
    travelled = true_positives / ranking.positives.total + false_positives / ranking.negatives.total
    after = travelled.searchsorted(np.linspace(travelled[0], travelled[-1], most // 2))
    return bounds[np.union1d(after, np.maximum(after - 1, 0))]


def _thresholds_calling(probabilities: Ranking, called: Ints) -> list[float | None]:
    """The thresholds that call these numbers of rows, or as near below as ties allow."""
    thresholds = cuts(probabilities)
    reach = np.add(*probabilities.rows_above(thresholds))
    found = thresholds[reach.searchsorted(called, "right") - 1].tolist()
    return [threshold if count <= reach[-1] else None for threshold, count in zip(found, called, strict=True)]
