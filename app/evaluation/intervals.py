"""95% intervals. Judging a row again is no new evidence, so none of them narrows with repeats or samples."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from app.arrays import Floats
from app.metrics.figures import Figures, log_losses, measure, outcomes, squared_errors
from app.metrics.tally import Tally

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
    found: Intervals = {**dict.fromkeys(figures), **_share_intervals(pooled)}
    found["log_loss"] = _mean_interval(log_losses(pooled), pooled.rows, math.inf)
    if pooled.positive is None:
        return found
    found["brier"] = _mean_interval(squared_errors(pooled.probabilities[pooled.positive]), pooled.rows, 1.0)
    if (precision := figures["average_precision"]) is not None:
        found["average_precision"] = wilson(precision, pooled.counts[pooled.positive].sum() / pooled.times_judged)
    variances = [v for repeat in repeats if (v := repeat.ranking(pooled.positive).auc_variance()) is not None]
    if variances and (auc := figures["auc"]) is not None:
        low, high = found["auc"] = normal(auc, sum(variances) / len(variances), 0.0, 1.0)
        found["gini"] = 2 * low - 1, 2 * high - 1
    return found


def percentile_intervals(pooled: Tally, samples: Sequence[Tally]) -> Intervals:
    """Over a bootstrap's samples. A share's is never narrower than Wilson's, even if every sample agrees."""
    measured = [measure(sample) for sample in samples]
    floors = _share_intervals(pooled)
    found: Intervals = dict.fromkeys(measured[0])
    for name in found:
        values = [value for figures in measured if (value := figures[name]) is not None]
        if len(values) > 1:
            low, high = percentiles(values)
            floor = floors.get(name) or (low, high)
            found[name] = min(low, floor[0]), max(high, floor[1])
    return found


def _share_intervals(tally: Tally) -> Mapping[str, Interval | None]:
    def of(part: int, whole: int) -> Interval | None:
        return wilson(part / whole, whole / tally.times_judged) if whole else None

    sizes, hits = tally.counts.sum(axis=1).tolist(), tally.counts.diagonal().tolist()
    total = sum(sizes)
    found = {
        "error": of(total - sum(hits), total),
        "accuracy": of(sum(hits), total),
        "baseline_error": of(total - max(sizes), total),
    }
    if all(sizes):
        recalls = [hit / size for hit, size in zip(hits, sizes, strict=True)]
        found["balanced_accuracy"] = _mean_of_shares(recalls, [size / tally.times_judged for size in sizes])
    if tally.positive is None:
        return found
    true_positives, false_negatives, false_positives, true_negatives = outcomes(tally, tally.positive)
    # F1 is a rising function of a plain share, the Jaccard index.
    jaccard = of(true_positives, true_positives + false_negatives + false_positives)
    return found | {
        "sensitivity": of(true_positives, true_positives + false_negatives),
        "specificity": of(true_negatives, true_negatives + false_positives),
        "precision": of(true_positives, true_positives + false_positives),
        "f1": jaccard and (2 * jaccard[0] / (1 + jaccard[0]), 2 * jaccard[1] / (1 + jaccard[1])),
    }


def _mean_of_shares(shares: Sequence[float], sizes: Sequence[float]) -> Interval:
    """Independent shares' Wilson half-widths, squared and added."""
    reaches = [np.subtract(wilson(share, n), share) for share, n in zip(shares, sizes, strict=True)]
    down, up = np.linalg.norm(reaches, axis=0).tolist()
    return (sum(shares) - down) / len(shares), (sum(shares) + up) / len(shares)


def _mean_interval(losses: Floats, rows: int, high: float) -> Interval | None:
    return normal(float(losses.mean()), float(losses.var(ddof=1)) / rows, 0.0, high) if rows > 1 else None
