"""How a model did on each segment of the rows judged."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.errors import quote
from oddsmith.evaluation.intervals import Interval, Intervals, positive_share_interval, wilson
from oddsmith.evaluation.judgement import assess, undefined_metrics
from oddsmith.evaluation.resampling import Round
from oddsmith.evaluation.segmentation import Segmentation, SegmentKind
from oddsmith.metrics.figures import Metrics, share
from oddsmith.metrics.outliers import Finding
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally

_FEW_OF_A_CLASS = 10


class Segment(BaseModel):
    """The rows that share a value. Above two classes, the figures about the positive class are null."""

    column: str = Field(description="The column, with its period if it has one.", examples=["opened:quarter"])
    value: str = Field(description="A level, a range, a period, or `(missing)`.", examples=["2018-Q1"])
    kind: SegmentKind = Field(description="How the column was divided.")
    protected: bool = Field(description="Whether the column is a protected one.")
    rows: int = Field(description="The distinct rows judged.")
    positives: int | None = Field(description="The positive rows among them.")
    observed: float | None = Field(default=None, description="Their positive share.")
    observed_interval: Interval | None = Field(default=None, description="Its 95% interval.")
    mean_probability: float | None = Field(default=None, description="Their mean probability.")
    approval_rate: float | None = Field(default=None, description="The share not labelled positive.")
    approval_interval: Interval | None = Field(default=None, description="Its 95% interval.")
    impact_ratio: float | None = Field(
        default=None, description="`approval_rate` over the column's highest. A figure, never a legal verdict."
    )
    metrics: Metrics = Field(description="The metrics on these rows alone.")
    intervals: Intervals = Field(description="A 95% interval for each metric, or null where it has none.")
    reason: str | None = Field(default=None, description="Why a figure or an interval is null, or only rough.")
    finding: Finding | None = Field(
        default=None,
        description="Set where it is out of line with the column's other segments, beyond chance and by enough to "
        "matter: `miscalibrated` in its positive share, or `weak` in how its rows are ranked.",
    )

    @property
    def name(self) -> str:
        """The segment as a sentence names it."""
        return f"{self.column} {quote(self.value)}"


class SegmentCollector:
    """The tallies of one column's segments, kept round by round."""

    def __init__(self, segmentation: Segmentation, tally: Callable[[Ints, Predictions, Floats | None], Tally]) -> None:
        self._segmentation, self._tally = segmentation, tally
        self._rounds: dict[int, list[Tally]] = defaultdict(list)

    def record(self, found: Round, predictions: Predictions) -> None:
        codes = self._segmentation.codes[found.rows]
        for code, members in enumerate(np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])):
            if len(members):
                weights = None if found.weights is None else found.weights[members]
                self._rounds[code].append(self._tally(found.y[members], predictions.take(members), weights))

    def conclude(self, judged: Mask, is_positive: Mask | None, bootstrapped: bool) -> list[tuple[Segment, Tally]]:
        """The masks are over the cases. `impact_ratio` is left to `with_impact_ratios`."""
        column, found = self._segmentation, []
        rows = np.bincount(column.codes[judged])
        positives = None if is_positive is None else np.bincount(column.codes[judged & is_positive], None, len(rows))
        for code, rounds in sorted(self._rounds.items()):
            pooled = Tally.pool(rounds, int(rows[code]))
            assessed = assess(pooled, rounds, None, bootstrapped=bootstrapped)
            segment = Segment(
                column=column.name,
                value=column.values[code],
                kind=column.kind,
                protected=column.protected,
                rows=pooled.rows,
                positives=None if positives is None else int(positives[code]),
                **figures_of(pooled, assessed.metrics, assessed.intervals),
            )
            found.append((segment, pooled))
        return found


def figures_of(tally: Tally, metrics: Metrics, intervals: Intervals) -> dict[str, Any]:
    """The fields of a `Segment` that its tally decides."""
    reasons = [notice.message for notice in undefined_metrics(tally, dict(metrics))]
    fields: dict[str, Any] = {"metrics": metrics, "intervals": intervals}
    if tally.positive is not None:
        ranking = tally.probabilities[tally.positive]
        called, approved = (float(tally.totals[:, j].sum()) for j in (tally.positive, 1 - tally.positive))
        approval_rate = approved / (approved + called)
        fields |= {
            "observed": ranking.positive_share,
            "observed_interval": positive_share_interval(tally, ranking),
            "mean_probability": ranking.mean,
            "approval_rate": approval_rate,
            "approval_interval": wilson(approval_rate, tally.effective_rows),
        }
        sizes = tally.counts.sum(axis=1) / tally.times_judged
        scarce = f"{sizes.min():.0f} of these rows {'is' if sizes.min() < 1.5 else 'are'}"
        scarce += f" {quote(tally.classes[sizes.argmin()])}"
        interval = intervals["auc"]
        if metrics.auc is not None and (interval is None or interval[0] == interval[1]):
            fields["intervals"] = intervals | {"auc": None, "gini": None}
            reasons.append(f"AUC and Gini have no interval: {scarce}, too few to show how far they could vary.")
        elif metrics.auc is not None and sizes.min() < _FEW_OF_A_CLASS:
            reasons.append(f"Only {scarce}, so the interval for AUC is rough.")
    return fields | {"reason": " ".join(reasons) or None}


def with_impact_ratios(segments: Sequence[Segment]) -> list[Segment]:
    highest: dict[str, float] = {}
    for each in segments:
        highest[each.column] = max(highest.get(each.column, 0.0), each.approval_rate or 0.0)
    return [
        each.model_copy(update={"impact_ratio": share(each.approval_rate or 0.0, highest[each.column])})
        for each in segments
    ]
