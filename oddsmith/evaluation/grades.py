"""Backtesting rating grades: did a grade have more positives than its probability allows?"""

import math
from collections.abc import Sequence
from itertools import pairwise

from pydantic import BaseModel, Field

from oddsmith.evaluation.intervals import Interval, positive_share_interval
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.tally import Tally
from oddsmith.scoring.grades import Grade


class GradeTest(BaseModel):
    """One grade's outcomes. A small p-value says that its probability is too low."""

    name: str = Field(description="The grade.")
    rows: int = Field(description="N: the rows given it. Where rows are judged many times, the mean over those times.")
    positives: int = Field(description="D: the positive rows among them.")
    mean_probability: float | None = Field(default=None, description="PD: their mean probability.")
    observed: float | None = Field(default=None, description="Their positive share.")
    observed_interval: Interval | None = Field(default=None, description="Wilson's 95% interval for that.")
    binomial_p: float | None = Field(default=None, description="P(Binomial(N, PD) ≥ D).")
    jeffreys_p: float | None = Field(default=None, description="P(Beta(D + ½, N − D + ½) ≤ PD).")
    reason: str | None = Field(default=None, description="Why the p-values are null.")


def backtest(tally: Tally, grades: Sequence[Grade]) -> list[GradeTest]:
    """For two classes."""
    (ranking,) = tally.probabilities.values()
    bounds = pairwise([-math.inf, *(grade.max_probability for grade in grades)])
    return [_test(grade.name, tally, ranking.between(*within)) for grade, within in zip(grades, bounds, strict=True)]


def _test(name: str, tally: Tally, members: Ranking) -> GradeTest:
    from scipy.special import bdtrc, betainc

    rows, positives = (round(len(part) / tally.times_judged) for part in (members, members.positives))
    found = GradeTest(name=name, rows=rows, positives=positives)
    if not rows:
        found.reason = "No row has this grade."
        return found
    found.mean_probability = probability = min(members.mean, 1.0)
    found.observed, found.observed_interval = members.positive_share, positive_share_interval(tally, members)
    if tally.is_weighted:
        found.reason = "The rows have sampling weights, so their positives are not binomial. Read the interval instead."
    else:
        found.binomial_p = float(bdtrc(positives - 1, rows, probability))
        found.jeffreys_p = float(betainc(positives + 0.5, rows - positives + 0.5, probability))
    return found
