"""Choosing where to cut: by the costs of the two errors, or by a rate that must be reached."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from oddsmith.errors import InvalidError, Notice
from oddsmith.evaluation.curves import class_in_question
from oddsmith.evaluation.cutoffs import approving, at_thresholds, cuts
from oddsmith.evaluation.judgement import undefined_metrics
from oddsmith.metrics.figures import Metrics, measure
from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.tally import Confusion, Tally, WeightedConfusion
from oddsmith.scoring.plan import check_threshold_applies

_LARGEST_COST = 1e100
_COSTS = {"false_negative_cost", "false_positive_cost"}


class Goal(BaseModel, extra="forbid", allow_inf_nan=False):
    """Both costs, one of the two minimums, or an approval rate."""

    false_negative_cost: float | None = Field(
        default=None, ge=0, le=_LARGEST_COST, description="The cost of missing a positive.", examples=[10]
    )
    false_positive_cost: float | None = Field(
        default=None, ge=0, le=_LARGEST_COST, description="The cost of a false alarm.", examples=[1]
    )
    min_sensitivity: float | None = Field(
        default=None, ge=0, le=1, description="Find at least this share of positives, with the fewest false alarms."
    )
    min_specificity: float | None = Field(
        default=None, ge=0, le=1, description="Clear at least this share of negatives, finding the most positives."
    )
    approval_rate: float | None = Field(
        default=None, gt=0, le=1, description="Leave uncalled the fewest rows that make up this share, safest first."
    )

    @model_validator(mode="after")
    def _is_one_goal(self) -> Self:
        given = self.model_dump(exclude_none=True)
        if set(given) != _COSTS and (len(given) != 1 or set(given) <= _COSTS):
            raise ValueError(
                "Give both false_negative_cost and false_positive_cost, or one of min_sensitivity, min_specificity "
                "and approval_rate."
            )
        if self.false_negative_cost == self.false_positive_cost == 0:
            raise ValueError("At least one of the two costs must be above 0.")
        return self


class Choice(BaseModel):
    """The best threshold for a goal, on the predictions that an evaluation judged."""

    threshold: float = Field(description="Call a row positive when its probability is above this.")
    confusion: Confusion = Field(description="`confusion[actual][predicted]` at that threshold.")
    weighted_confusion: WeightedConfusion | None = Field(
        description="The same in sampling weights scaled to mean 1, if the rows have any. Rates and costs then use it."
    )
    metrics: Metrics = Field(description="The metrics at that threshold.")
    approval_rate: float = Field(description="The share of rows not called positive.")
    approved_positive_rate: float | None = Field(description="The share of those that are positive, if there are any.")
    cost: float | None = Field(description="The total cost of `confusion`, if costs were given.")
    cost_per_row: float | None = Field(description="That cost, for each prediction.")
    warnings: list[Notice] = Field(description="What to know before using it.")


def choose_threshold(tally: Tally, goal: Goal) -> Choice:
    check_threshold_applies(len(tally.classes))
    positive = class_in_question(tally, None)
    ranking = tally.probabilities[positive]
    threshold, cost = _best(ranking, goal)
    chosen = tally.at(threshold)
    figures = measure(chosen)
    (point,) = at_thresholds(tally, positive, np.array([threshold]))
    return Choice(
        threshold=threshold,
        confusion=chosen.confusion(),
        weighted_confusion=chosen.weighted_confusion(),
        metrics=Metrics.model_validate(figures),
        approval_rate=point.approval_rate,
        approved_positive_rate=point.approved_positive_rate,
        cost=None if cost is None else cost / tally.mean_weight,
        cost_per_row=None if cost is None else cost / ranking.total,
        warnings=list(undefined_metrics(chosen, figures)),
    )


def _best(ranking: Ranking, goal: Goal) -> tuple[float, float | None]:
    """The threshold, and its cost if costs were given. Among equally good thresholds, the highest."""
    if goal.approval_rate is not None:
        return float(approving(ranking, goal.approval_rate)), None
    thresholds = cuts(ranking)
    true_positives, false_positives = ranking.above(thresholds)
    positives, negatives = ranking.positives.total, ranking.negatives.total
    if goal.false_negative_cost is not None and goal.false_positive_cost is not None:
        costs = goal.false_negative_cost * (positives - true_positives) + goal.false_positive_cost * false_positives
        return float(thresholds[costs.argmin()]), float(costs.min())
    if goal.min_sensitivity is None:
        allowed = (negatives - false_positives) / negatives >= (goal.min_specificity or 0)
    else:
        reached = true_positives / positives >= goal.min_sensitivity
        if not reached.any():
            raise InvalidError(
                "unreachable_sensitivity",
                f"No threshold finds more than {ranking.rows_above(0)[0]} of the {len(ranking.positives)} positives: "
                "the model gives the rest a probability of 0. Ask for less, or use a smoother model "
                "(for KNN, a larger k).",
            )
        allowed = false_positives == false_positives[reached].min()
    return float(thresholds[np.where(allowed, true_positives, -1).argmax()]), None
