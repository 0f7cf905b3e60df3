"""What a version's policy makes of the rows judged, given the probabilities that they were judged by."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import Notice, listing
from oddsmith.metrics.figures import share
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.decision import DECISIONS
from oddsmith.scoring.model import Model
from oddsmith.training.cases import Cases

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

DecisionName = Literal["approve", "refer", "decline"]


class DecisionFigures(BaseModel):
    """The rows that get one decision."""

    decision: DecisionName = Field(description="The decision.")
    rows: int = Field(description="How many get it. Where rows are judged many times, the mean over those times.")
    share: float = Field(description="Their share of the rows judged.")
    mean_probability: float | None = Field(description="Their mean probability.")
    observed: float | None = Field(description="Their positive share.")


class PolicyCollector:
    """Decides each round's rows by one model's policy, and adds up what came of each decision."""

    def __init__(self, model: Model, cases: Cases, table: "Table | None") -> None:
        self._model, self._cases = model, cases
        self._absent = [name for name in model.schema.names if table is None or name not in table.columns]
        self._read = None if table is None or self._absent else model.schema.read_table(table)
        self._sums = np.zeros((4, len(DECISIONS)))

    def record(self, positions: Ints, predictions: Predictions, weights: Floats | None) -> Ints | None:
        """Returns these cases' decisions, unless the table lacks a column that the policy reads."""
        if self._read is None:
            return None
        model, rows = self._model, self._cases.rows[positions]
        answers = Answers(model, self._read.inputs[rows], self._read.values[rows], predictions, model.threshold)
        ones = np.ones(len(rows))
        w = ones if weights is None else weights
        amounts = (
            ones,
            w,
            w * predictions.probabilities[:, model.positive],
            w * (self._cases.y[positions] == model.positive),
        )
        self._sums += [np.bincount(answers.decisions, each, len(DECISIONS)) for each in amounts]
        return answers.decisions

    def conclude(self, times_judged: float) -> tuple[list[DecisionFigures], list[Notice]]:
        if self._read is None:
            message = (
                f"These rows lack {listing(self._absent)}, which the policy reads, so nothing is said of who is "
                "approved. Evaluate on a dataset that has every input."
            )
            return [], [Notice(code="policy_not_applied", message=message)]
        figures = [
            DecisionFigures(
                decision=decision,
                rows=round(rows / times_judged),
                share=weight / self._sums[1].sum(),
                mean_probability=share(expected, weight),
                observed=share(positives, weight),
            )
            for decision, (rows, weight, expected, positives) in zip(DECISIONS, self._sums.T.tolist(), strict=True)
        ]
        return figures, []
