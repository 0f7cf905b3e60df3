"""95% intervals. With weights, n is Kish's effective number of rows.

Judging a row again is no new evidence, so no interval narrows with repeats or samples.
"""

import math
from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.metrics.figures import Figures, measure, outcomes
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.tally import Loss, Tally

Interval = tuple[float, float]
Intervals = dict[str, Interval | None]
Z = 1.959963984540054
_TAILS = (0.025, 0.975)


def wilson(share: float, n: float) -> Interval:
    weight = Z * Z / n
    centre = (share + weight / 2) / (1 + weight)
    half_width = Z * math.sqrt(share * (1 - share) / n + weight / (4 * n)) / (1 + weight)
    return min(max(centre - half_width, 0.0), share), max(min(centre + half_width, 1.0), share)


def normal(estimate: float, variance: float, low: float, high: float) -> Interval:
    half_width = Z * math.sqrt(max(variance, 0.0))
    return max(estimate - half_width, low), min(estimate + half_width, high)


def percentiles(values: Sequence[float] | Floats) -> Interval:
    low, high = np.quantile(values, _TAILS).tolist()
    return low, high


def analytic_intervals(pooled: Tally, figures: Figures, repeats: Sequence[Tally]) -> Intervals:
    """For rounds that each judge the same rows once."""
    found: Intervals = {**dict.fromkeys(figures), **share_intervals(pooled)}
    found["log_loss"] = _mean_interval(pooled.log_loss, pooled, math.inf)
    if pooled.positive is None:
        return found
    found["brier"] = _mean_interval(pooled.brier, pooled, 1.0)
    if (precision := figures["average_precision"]) is not None:
        positives = pooled.probabilities[pooled.positive].positives
        found["average_precision"] = wilson(precision, pooled.effective_size(positives.total, positives.squares))
    variances = [v for repeat in repeats if (v := repeat.ranking(pooled.positive).auc_variance()) is not None]
    if variances and (auc := figures["auc"]) is not None:
        low, high = found["auc"] = normal(auc, sum(variances) / len(variances), 0.0, 1.0)
        found["gini"] = 2 * low - 1, 2 * high - 1
    return found


def percentile_intervals(pooled: Tally, samples: Sequence[Tally]) -> Intervals:
    """Over a bootstrap's samples. A share's is never narrower than Wilson's, even if every sample agrees."""
    measured = [measure(sample) for sample in samples]
    floors = share_intervals(pooled)
    found: Intervals = dict.fromkeys(measured[0])
    for name in found:
        values = [value for figures in measured if (value := figures[name]) is not None]
        if len(values) > 1:
            low, high = percentiles(values)
            floor = floors.get(name) or (low, high)
            found[name] = min(low, floor[0]), max(high, floor[1])
    return found


def share_intervals(tally: Tally) -> Intervals:
    """For the metrics that depend on the labels alone."""
    sizes, hits = tally.totals.sum(axis=1).tolist(), tally.totals.diagonal().tolist()
    total, rows = sum(sizes), tally.effective_rows
    found: Intervals = {
        "error": wilson((total - sum(hits)) / total, rows),
        "accuracy": wilson(sum(hits) / total, rows),
        "baseline_error": wilson((total - max(sizes)) / total, rows),
    }
    if all(sizes):
        recalls = [hit / size for hit, size in zip(hits, sizes, strict=True)]
        class_rows = list(map(tally.effective_size, sizes, tally.squares.sum(axis=1).tolist()))
        found["balanced_accuracy"] = _mean_of_shares(recalls, class_rows)
    if tally.positive is None:
        return found
    totals, squares = outcomes(tally.totals, tally.positive), outcomes(tally.squares, tally.positive)
    true_positives, false_negatives, false_positives, true_negatives = zip(totals, squares, strict=True)

    def share_of_first(*cells: tuple[float, float]) -> Interval | None:
        whole, whole_squares = map(sum, zip(*cells, strict=True))
        return wilson(cells[0][0] / whole, tally.effective_size(whole, whole_squares)) if whole else None

    # F1 is a rising function of a plain share, the Jaccard index.
    jaccard = share_of_first(true_positives, false_negatives, false_positives)
    return found | {
        "sensitivity": share_of_first(true_positives, false_negatives),
        "specificity": share_of_first(true_negatives, false_positives),
        "precision": share_of_first(true_positives, false_positives),
        "f1": jaccard and (2 * jaccard[0] / (1 + jaccard[0]), 2 * jaccard[1] / (1 + jaccard[1])),
    }


def positive_share_interval(tally: Tally, part: Ranking) -> Interval:
    """For some or all of a tally's predictions."""
    return wilson(part.positive_share, tally.effective_size(part.total, part.squares))


def _mean_of_shares(shares: Sequence[float], sizes: Sequence[float]) -> Interval:
    """Independent shares' Wilson half-widths, squared and added."""
    reaches = [np.subtract(wilson(share, n), share) for share, n in zip(shares, sizes, strict=True)]
    down, up = np.linalg.norm(reaches, axis=0).tolist()
    return (sum(shares) - down) / len(shares), (sum(shares) + up) / len(shares)


def _mean_interval(loss: Loss, tally: Tally, high: float) -> Interval | None:
    rows = tally.effective_rows
    predictions = rows * tally.times_judged
    if tally.rows < 2 or predictions <= 1:
        return None
    variance = (loss.mean_square - loss.mean**2) * predictions / (predictions - 1)
    return normal(loss.mean, variance / rows, 0.0, high)
