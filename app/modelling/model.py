"""A fitted model: an encoder, a fitted classifier, and the rule that turns probabilities into labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from operator import gt, lt
from typing import Any, Self

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.classifiers.base import Classifier, Fitted
from app.errors import MAX_FAULTS, Fault, InvalidError, Notice
from app.metrics.predictions import Predictions
from app.modelling.inputs.features import Feature
from app.modelling.population import Population
from app.modelling.recipe import Recipe
from app.modelling.transforms.encoding import Encoder
from app.modelling.tuning import Tuning


@dataclass(frozen=True, eq=False)
class Model:
    """`values`, below, is always (n, features): each number, or each level's index; NaN only if the model imputes."""

    recipe: Recipe
    """As requested, so that a refit resolves its own defaults and does its own tuning."""
    classifier: Classifier
    """The settings that were used."""
    encoder: Encoder
    fitted: Fitted
    classes: tuple[str, ...]
    positive: int | None
    rows: int
    warnings: tuple[Notice, ...] = ()
    tuning: Tuning | None = None
    support_rows: Ints | None = None
    """The dataset row of each support vector."""
    described: Population | None = None
    """Absent from the throwaway models of a resample."""

    @property
    def population(self) -> Population:
        assert self.described is not None, "only a trained model describes its training rows"
        return self.described

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoder.features

    @property
    def imputes(self) -> bool:
        return self.encoder.fill is not None

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @cached_property
    def threshold(self) -> float | None:
        """None above two classes."""
        if self.positive is None:
            return None
        return float(self.fitted.default_threshold) if self.recipe.threshold is None else self.recipe.threshold

    @cached_property
    def cost_per_row(self) -> int:
        """Roughly, the multiply-adds that scoring one row takes."""
        return int(self.fitted.cost_per_row) + len(self.encoder.terms)

    def summary(self) -> dict[str, Any]:
        """What describes the fit, in the data's own units."""
        return self.fitted.summary(self.classes, self.encoder.names, self.encoder.units())

    def with_threshold(self, threshold: float) -> Self:
        check_threshold_applies(len(self.classes))
        return replace(self, recipe=self.recipe.model_copy(update={"threshold": threshold}))

    def predict(self, values: Floats, threshold: float | None = None) -> Predictions:
        predictions = self.predict_unchecked(values, threshold)
        _, probabilities, scores = predictions
        total = sum(probabilities.tolist()[0]) if len(values) == 1 else probabilities.sum()
        if not isfinite(total) or (scores is not None and not np.isfinite(scores).all()):
            raise self.overflow_error(values, predictions.overflowed())
        return predictions

    @np.errstate(all="ignore")
    def predict_unchecked(self, values: Floats, threshold: float | None = None) -> Predictions:
        """For callers that deal with `Predictions.overflowed` row by row."""
        if threshold is None:
            threshold = self.threshold
        else:
            check_threshold_applies(len(self.classes))
        size = self.encoder.block_rows
        if 0 < len(values) <= size:
            return self._predict_block(values, threshold)
        first = self._predict_block(self.typical_values[None], threshold)
        labels, probabilities = np.empty(len(values), dtype=np.int64), np.empty((len(values), len(self.classes)))
        scores = None if first.scores is None else np.empty(len(values))
        for start in range(0, len(values), size):
            block = slice(start, start + size)
            labels[block], probabilities[block], block_scores = self._predict_block(values[block], threshold)
            if scores is not None:
                scores[block] = block_scores
        return Predictions(labels, probabilities, scores)

    def _predict_block(self, values: Floats, threshold: float | None) -> Predictions:
        probabilities, scores, winners = self.fitted.score(self.encoder.encode(values))
        if winners is None:
            winners = Predictions.by_threshold(probabilities, self.positive, threshold).labels
        return Predictions(winners, probabilities, scores)

    def outside_range(self, values: Floats) -> Mask:
        """(n, features): the numbers that lie beyond anything seen in training."""
        low, high = self._limits
        return (values < low) | (values > high)

    def columns_outside_range(self, values: Floats) -> dict[int, list[str]]:
        """By row, for the rows that have any."""
        found: dict[int, list[str]] = {}
        if len(values) == 1:  # NumPy would take longer over this than over the prediction.
            row, (low, high) = values.tolist()[0], self._limits
            if not (any(map(lt, row, low)) or any(map(gt, row, high))):
                return found
        for index, feature in np.argwhere(self.outside_range(values)).tolist():
            found.setdefault(index, []).append(self.features[feature].name)
        return found

    def overflow_fault(self, values: Floats, row: int) -> Fault:
        """Blames the row's number that is furthest from its training range."""
        low, high = np.array(self._limits)
        with np.errstate(all="ignore"):
            excess = np.maximum(low - values[row], values[row] - high) / (high - low)
        index = int(np.where(np.isnan(excess), -np.inf, excess).argmax())
        return Fault(
            row=row,
            column=self.features[index].name,
            message=f"{values[row, index]:g} is too large for this model's arithmetic; "
            f"it was trained on {low[index]:g} to {high[index]:g}.",
        )

    def overflow_error(self, values: Floats, overflowed: Mask) -> InvalidError:
        faults = [self.overflow_fault(values, row) for row in np.flatnonzero(overflowed)[:MAX_FAULTS].tolist()]
        first = faults[0]
        return InvalidError(
            "value_too_large", f"Row {first.row}, column {first.column!r}: {first.message} Check its units.", faults
        )

    @cached_property
    def typical_values(self) -> Floats:
        """(features,): each median, or commonest level."""
        return np.array([feature.typical_code for feature in self.features])

    @cached_property
    def _limits(self) -> tuple[list[float], list[float]]:
        low = [-np.inf if feature.min is None else feature.min for feature in self.features]
        high = [np.inf if feature.max is None else feature.max for feature in self.features]
        return low, high


def check_threshold_applies(classes: int) -> None:
    if classes > 2:
        raise InvalidError(
            "threshold_needs_two_classes",
            f"A `threshold` divides two classes, and there are {classes}. Leave it out: the likeliest class wins.",
        )
