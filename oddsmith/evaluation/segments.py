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
from oddsmith.scoring.decision import APPROVE, DECISIONS, REFER

_FEW_OF_A_CLASS = 10
NO_APPROVALS = dict.fromkeys(["approval_rate", "approval_interval", "referral_rate", "impact_ratio"])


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
    approval_rate: float | None = Field(
        default=None, description="The share that the policy approves or, with none, that is not labelled positive."
    )
    approval_interval: Interval | None = Field(default=None, description="Its 95% interval.")
    referral_rate: float | None = Field(default=None, description="The share that the policy refers, if there is one.")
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
        self._decided = np.zeros((len(segmentation.values), len(DECISIONS)))

    def record(self, found: Round, predictions: Predictions, decisions: Ints | None) -> None:
        """Adds a round. `decisions` are the policy's, if there is one."""
        codes = self._segmentation.codes[found.rows]
        if decisions is not None:
            np.add.at(self._decided, (codes, decisions), 1.0 if found.weights is None else found.weights)
        for code, members in enumerate(np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])):
            if len(members):
                weights = None if found.weights is None else found.weights[members]
                self._rounds[code].append(self._tally(found.y[members], predictions.take(members), weights))

    def conclude(self, judged: Mask, is_positive: Mask | None, bootstrapped: bool) -> list[tuple[Segment, Tally]]:
        """Measures each segment. The masks are over the cases, and `impact_ratio` is left to `with_impact_ratios`."""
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
                **_approvals_by_policy(pooled, self._decided[code])
                if self._decided.any()
                else approvals_by_label(pooled),
            )
            found.append((segment, pooled))
        return found


def figures_of(tally: Tally, metrics: Metrics, intervals: Intervals) -> dict[str, Any]:
    """Returns the fields of a `Segment` that follow from its tally, whoever is approved."""
    reasons = [notice.message for notice in undefined_metrics(tally, dict(metrics))]
    fields: dict[str, Any] = {"metrics": metrics, "intervals": intervals}
    if tally.positive is not None:
        ranking = tally.probabilities[tally.positive]
        fields |= {
            "observed": ranking.positive_share,
            "observed_interval": positive_share_interval(tally, ranking),
            "mean_probability": ranking.mean,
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


def approvals_by_label(tally: Tally) -> dict[str, Any]:
    """Returns the fields of a `Segment` that say who is approved, for a version with no policy."""
    if tally.positive is None:
        return NO_APPROVALS
    return _approvals(tally, float(tally.totals[:, 1 - tally.positive].sum() / tally.totals.sum()), None)


def _approvals_by_policy(tally: Tally, weights: Floats) -> dict[str, Any]:
    shares = (weights / weights.sum()).tolist()
    return _approvals(tally, shares[APPROVE], shares[REFER])


def _approvals(tally: Tally, approved: float, referred: float | None) -> dict[str, Any]:
    return {
        "approval_rate": approved,
        "approval_interval": wilson(approved, tally.effective_rows),
        "referral_rate": referred,
    }


def with_impact_ratios(segments: Sequence[Segment]) -> list[Segment]:
    highest: dict[str, float] = {}
    for each in segments:
        highest[each.column] = max(highest.get(each.column, 0.0), each.approval_rate or 0.0)
    return [
        each.model_copy(update={"impact_ratio": share(each.approval_rate or 0.0, highest[each.column])})
        for each in segments
    ]
