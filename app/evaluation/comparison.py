"""Ranking models that were judged on the same rows, and telling a real gap from noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from app.arrays import Floats, Ints
from app.errors import InvalidError, Notice, quote
from app.evaluation.estimates import Estimate, Scorecard
from app.evaluation.intervals import Interval, normal, percentiles
from app.evaluation.methods import Bootstrap
from app.evaluation.resampling import Entrant, Trial
from app.metrics.figures import loss
from app.metrics.predictions import Predictions
from app.metrics.ranking import Ranking
from app.metrics.tally import Tally
from app.parallel import Progress, no_progress

RankingMetric = Literal[
    "auc", "gini", "ks", "average_precision", "error", "accuracy", "balanced_accuracy",
    "sensitivity", "specificity", "precision", "f1", "brier", "log_loss",
]  # fmt: skip


class Difference(BaseModel):
    """This model's figure less that of the best model, paired row by row."""

    estimate: float = Field(description="The difference.")
    interval: Interval | None = Field(description="Its 95% interval. Null if too few rows were judged.")


class Standing(Estimate):
    """One model's place in a comparison."""

    auc_difference: Difference | None = Field(description="Null for the best model, and above two classes.")
    error_difference: Difference | None = Field(description="Null for the best model.")
    beyond_noise: bool | None = Field(description="Whether the interval that `verdict` speaks of leaves out 0.")
    verdict: str = Field(description="Whether the gap to the best model is more than noise, in plain words.")


@dataclass
class _Paired:
    """One figure of M models in each round: its (M,) values, and their (M, M) covariance over the rows."""

    values: list[Floats] = field(default_factory=list)
    covariances: list[Floats] = field(default_factory=list)

    def add(self, *samples: Floats) -> None:
        """Each (M, rows) sample is independent of the others, and has the figure as its mean."""
        if min(sample.shape[1] for sample in samples) > 1:
            self.values.append(samples[0].mean(axis=1))
            self.covariances.append(np.sum([np.cov(sample) / sample.shape[1] for sample in samples], axis=0))

    def difference(self, estimate: float, model: int, best: int, *, bootstrapped: bool) -> Difference:
        if len(self.values) < (2 if bootstrapped else 1):
            return Difference(estimate=estimate, interval=None)
        if bootstrapped:
            return Difference(estimate=estimate, interval=percentiles([v[model] - v[best] for v in self.values]))
        covariance = np.mean(self.covariances, axis=0)
        variance = covariance[model, model] + covariance[best, best] - 2 * covariance[model, best]
        return Difference(estimate=estimate, interval=normal(estimate, variance, -1.0, 1.0))


def on_common_rows(entrants: Sequence[Entrant]) -> tuple[list[Entrant], list[Notice]]:
    """The entrants, cut down to the rows that every one of them can use."""
    rows = [cases.rows for _, cases in entrants]
    common = reduce(np.intersect1d, rows)
    if not len(common):
        raise InvalidError(
            "no_common_rows",
            "No row is complete for every model. Compare models with fewer incomplete features, or have them `impute`.",
        )
    warnings = []
    if lost := len(reduce(np.union1d, rows)) - len(common):
        message = f"{lost:,} rows that only some of the models can use were left out, so that all face the same rows."
        warnings.append(Notice(code="rows_dropped", message=message))
    first = entrants[0].model
    if any(model.positive != first.positive for model, _ in entrants):
        message = f"The models differ in their positive class. All are judged on {quote(first.positive_class)}."
        warnings.append(Notice(code="positive_class_differs", message=message))
    return [Entrant(model, cases.take(cases.rows.searchsorted(common))) for model, cases in entrants], warnings


def compare(
    trial: Trial, names: Sequence[str], metric: RankingMetric, progress: Progress = no_progress
) -> list[tuple[int, Standing, Tally]]:
    """Each entrant's position in the trial, its standing and its tally, best first."""
    scorecards = [Scorecard(trial, entrant) for entrant in range(len(names))]
    model, cases = trial.entrants[0]
    aucs, errors = _Paired(), _Paired()
    for found in trial.rounds(progress):
        y = cases.y[found.rows]
        predictions = [scorecard.record(found) for scorecard in scorecards]
        errors.add(np.array([own.labels != y for own in predictions], dtype=np.float64))
        if model.positive is not None and 0 < np.count_nonzero(y) < len(y):
            aucs.add(*map(np.array, zip(*(_placements(own, y, model.positive) for own in predictions), strict=True)))
    estimates, tallies = zip(*(scorecard.conclude() for scorecard in scorecards), strict=True)
    best, *others = sorted(
        range(len(names)), key=lambda entrant: loss(metric, getattr(estimates[entrant].metrics, metric))
    )

    def gap(paired: _Paired, name: str, entrant: int) -> Difference | None:
        own, leading = (getattr(estimates[each].metrics, name) for each in (entrant, best))
        if entrant == best or own is None or (name == "auc" and model.positive is None):
            return None
        return paired.difference(own - leading, entrant, best, bootstrapped=isinstance(trial.method, Bootstrap))

    def standing(entrant: int) -> Standing:
        auc, error = gap(aucs, "auc", entrant), gap(errors, "error", entrant)
        noun, decisive = ("AUC", auc) if auc and metric not in ("error", "accuracy") else ("error", error)
        beyond_noise, verdict = _verdict(noun, decisive, names[best]) if decisive else (None, f"The best by {metric}.")
        return Standing(
            **dict(estimates[entrant]),
            auc_difference=auc,
            error_difference=error,
            beyond_noise=beyond_noise,
            verdict=verdict,
        )

    return [(entrant, standing(entrant), tallies[entrant]) for entrant in (best, *others)]


def _placements(predictions: Predictions, y: Ints, positive: int) -> tuple[Floats, Floats]:
    values = predictions.probabilities[:, positive] if predictions.scores is None else predictions.scores
    return Ranking.of(values, y == positive).placements(values[y == positive], values[y != positive])


def _verdict(noun: str, difference: Difference, best: str) -> tuple[bool | None, str]:
    size, side = abs(difference.estimate), "above" if difference.estimate > 0 else "below"
    gap = f"Its {noun} is {size:.2g} {side} that of {best}" if size else f"Its {noun} equals that of {best}"
    if difference.interval is None:
        return None, f"{gap}, but too few rows were judged to tell whether that is noise."
    low, high = difference.interval
    if low <= 0 <= high:
        return False, f"{gap}, which is within noise: these rows cannot tell the two apart by {noun}."
    return True, f"{gap}, which is more than noise."
