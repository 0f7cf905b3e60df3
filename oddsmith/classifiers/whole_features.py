"""What the classifiers that take features whole share: additive models, scorecards and boosted trees."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import ClassVar

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted, RowScore, Scores
from oddsmith.classifiers.numerics.arithmetic import sigmoid
from oddsmith.errors import InvalidError, Notice

MAX_LOG_ODDS = 1e6  # of any one stored part, so that no sum of them overflows
MAX_SHIFT = 50.0
CHANCE_DEVIANCE = 2.0  # the least by which a fit must be expected to beat the base rate, on as many new rows
BASE_RATE = Notice(
    code="base_rate_only",
    message="No feature tells the classes apart by more than chance would, so the model gives every row the "
    "training rows' base rate. Add rows, or features that bear on the target.",
)


class WholeFeatureClassifier(Classifier, frozen=True):
    takes_features = True
    takes_weights = True
    two_classes_only: ClassVar[bool] = True

    @property
    def standardizes(self) -> bool:
        return False

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        if self.two_classes_only and len(class_counts) > 2:
            raise InvalidError(
                "needs_two_classes",
                f"{self.type} takes two classes, and the target has {len(class_counts)}. Merge them into two, or use "
                "boosted_trees or logistic.",
            )


@dataclass(frozen=True, eq=False)
class LogOddsFitted(Fitted, ABC):
    """A form for two classes that adds up the positive one's log-odds."""

    positive: int

    def is_sound(self) -> bool:
        return self.positive in (0, 1)

    @abstractmethod
    def positive_log_odds(self, x: Floats) -> Floats: ...

    @abstractmethod
    def positive_log_odds_one(self, row: Sequence[float]) -> float: ...

    def log_odds(self, x: Floats) -> Floats:
        return self.positive_log_odds(x) * (1 if self.positive else -1)

    def score(self, x: Floats) -> Scores:
        if len(x) == 1:
            return Scores(np.array([self.score_one(x.tolist()[0]).probabilities]))
        return two_class_scores(self.positive_log_odds(x), self.positive)

    def score_one(self, row: Sequence[float]) -> RowScore:
        return two_class_score(self.positive_log_odds_one(row), self.positive)


def two_class_scores(log_odds: Floats, positive: int) -> Scores:
    """Return the scores for the positive class's log-odds (n,)."""
    shares = sigmoid(log_odds)
    return Scores(np.array([1 - shares, shares] if positive else [shares, 1 - shares]).T)


def two_class_score(log_odds: float, positive: int, points: int | None = None) -> RowScore:
    """Return one row's score for the positive class's log-odds."""
    share = 1 / (1 + exp(min(-log_odds, 700)))
    return RowScore([1 - share, share] if positive else [share, 1 - share], points)


def shift_to_base_rate(design: Design, log_odds: Floats) -> float:
    """Return what to add to the positive `log_odds` (n,), for their rows' mean probability to be their positive share.

    Rows with NaN do not count.
    """
    rows = ~np.isnan(log_odds)
    log_odds, weights = log_odds[rows], design.row_weights[rows]
    positives, low, high = weights @ (design.y[rows] == design.positive), -MAX_SHIFT, MAX_SHIFT
    while (high - low) > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if weights @ sigmoid(middle + log_odds) < positives else (low, middle)
    return (low + high) / 2


def evidence_weights(design: Design) -> Floats:
    """The rows' weights (n,), scaled so that the weighted likelihood claims as much evidence as the sample holds.

    They are divided by the design effect Σ w²r² / Σ w·r², where r² is a row's squared residual from the base rate.
    """
    weights, shares = design.row_weights, design.class_weights / design.class_weights.sum()
    squares = weights * np.square(np.eye(len(shares)) - shares).sum(axis=1)[design.y]
    scaled: Floats = weights * (squares.sum() / (squares * weights).sum())
    return scaled
