"""Choosing where to cut: by the costs of the two errors, or by a rate that must be reached."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from app.errors import InvalidError, Notice
from app.evaluation.curves import class_in_question, cuts
from app.evaluation.judgement import undefined_metrics
from app.metrics.figures import Metrics, measure
from app.metrics.ranking import Ranking
from app.metrics.tally import Confusion, Tally
from app.modelling.model import check_threshold_applies

_LARGEST_COST = 1e100


class Goal(BaseModel, extra="forbid", allow_inf_nan=False):
    """Both costs, or one of the two minimums."""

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

    @model_validator(mode="after")
    def _is_one_goal(self) -> Self:
        given = self.model_dump(exclude_none=True)
        if set(given) not in ({"false_negative_cost", "false_positive_cost"}, {"min_sensitivity"}, {"min_specificity"}):
            raise ValueError(
                "Give both false_negative_cost and false_positive_cost, or min_sensitivity, or min_specificity."
            )
        if self.false_negative_cost == self.false_positive_cost == 0:
            raise ValueError("At least one of the two costs must be above 0.")
        return self


class Choice(BaseModel):
    """The best threshold for a goal, on the predictions that an evaluation judged."""

    threshold: float = Field(description="Call a row positive when its probability is above this.")
    confusion: Confusion = Field(description="`confusion[actual][predicted]` at that threshold.")
    metrics: Metrics = Field(description="The metrics at that threshold.")
    cost: float | None = Field(description="The total cost of `confusion`, if costs were given.")
    cost_per_row: float | None = Field(description="That cost, for each prediction.")
    warnings: list[Notice] = Field(description="What to know before using it.")


def choose_threshold(tally: Tally, goal: Goal) -> Choice:
    check_threshold_applies(len(tally.classes))
    ranking = tally.probabilities[class_in_question(tally, None)]
    threshold, cost = _best(ranking, goal)
    chosen = tally.at(threshold)
    figures = measure(chosen)
    return Choice(
        threshold=threshold,
        confusion=chosen.confusion(),
        metrics=Metrics.model_validate(figures),
        cost=cost,
        cost_per_row=None if cost is None else cost / len(ranking),
        warnings=list(undefined_metrics(chosen, figures)),
    )


def _best(ranking: Ranking, goal: Goal) -> tuple[float, float | None]:
    """Among equally good thresholds, the highest."""
    thresholds = cuts(ranking)
    true_positives, false_positives = ranking.above(thresholds)
    positives, negatives = len(ranking.positives), len(ranking.negatives)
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
                f"No threshold finds more than {true_positives[-1]} of the {positives} positives: the model gives "
                "the rest a probability of 0. Ask for less, or use a smoother model (for KNN, a larger k).",
            )
        allowed = false_positives == false_positives[reached].min()
    return float(thresholds[np.where(allowed, true_positives, -1).argmax()]), None
