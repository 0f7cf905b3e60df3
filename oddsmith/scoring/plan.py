"""What was fitted, and all that scoring needs:

inputs → derived columns → features' steps → classifier → calibration → threshold, grades, policy
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.fitted import Fitted
from oddsmith.errors import InvalidError
from oddsmith.metrics.predictions import Predictions, label_by_threshold
from oddsmith.scoring.calibration import ModelCalibration, Recalibration
from oddsmith.scoring.decider import Decider
from oddsmith.scoring.decision_settings import DecisionSettings
from oddsmith.scoring.expressions.tree import Expression
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.scoring.lineage import Lineage
from oddsmith.scoring.policy import Policy
from oddsmith.scoring.population import Population
from oddsmith.scoring.transforms.encoding import Encoder


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """Wherever a method takes `values`, they are (n, features), as `schema` reads and derives them."""

    classifier: Classifier
    """The settings that were used."""
    encoder: Encoder
    fitted: Fitted
    target: str
    classes: tuple[str, ...]
    positive: int | None
    fit_inputs: tuple[Feature, ...]
    """The columns behind the features."""
    seed: int
    derived: Mapping[str, Expression] = field(default_factory=dict)
    reading: ModelReading = field(default_factory=ModelReading)
    refuses_empty_rows: bool = False
    decision_settings: DecisionSettings = field(default_factory=DecisionSettings)
    described: Population | None = None
    """Absent from the throwaway models of a resample."""

    @property
    def population(self) -> Population:
        assert self.described is not None, "only a trained model describes its training rows"
        return self.described

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The columns that a request must send: the fit's, and then those that only the policy reads."""
        policy = self.decision_settings.policy
        return policy.inputs if policy else self.fit_inputs

    @property
    def features(self) -> tuple[Feature, ...]:
        """What the classifier uses."""
        return self.encoder.features

    @cached_property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.inputs, self.derived, self.features)

    @cached_property
    def schema(self) -> InputSchema:
        return InputSchema(self.lineage, self.reading, len(self.fit_inputs) * self.refuses_empty_rows)

    @cached_property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @cached_property
    def threshold(self) -> float | None:
        """None above two classes."""
        if self.positive is None or self.decision_settings.threshold is not None:
            return self.decision_settings.threshold
        of_fit = float(self.fitted.default_threshold)
        return self.recalibration.moved_threshold(of_fit) if self.recalibration else of_fit

    @cached_property
    def grades(self) -> tuple[Grade, ...]:
        return self.decision_settings.grades

    @cached_property
    def recalibration(self) -> Recalibration | None:
        return self.decision_settings.recalibration

    @property
    def calibration(self) -> ModelCalibration | None:
        """The latest."""
        return self.recalibration.calibrations[-1] if self.recalibration else None

    @property
    def uncalibrated(self) -> Self:
        """The fit's own probabilities, with nothing decided from them."""
        return replace(self, decision_settings=DecisionSettings()) if self.recalibration else self

    @property
    def policy(self) -> Policy | None:
        policy = self.decision_settings.policy
        return policy.written if policy else None

    @cached_property
    def decider(self) -> Decider | None:
        policy = self.decision_settings.policy
        if policy is None:
            return None
        # A code that was found in a derived feature is no quantity to a rule either.
        derived = dict(self.derived)
        for feature in self.features:
            if feature.name in derived:
                derived[feature.name] = derived[feature.name].model_copy(update={"special": feature.special})
        return Decider(policy, derived, self.feature_names, self.grades, has_points=self.has_points)

    @cached_property
    def has_points(self) -> bool:
        return self.predict_unchecked(self.typical_values[None]).points is not None

    @cached_property
    def typical_values(self) -> Floats:
        """(features,): each median, or commonest level."""
        return np.array([feature.typical_code for feature in self.features])

    @cached_property
    def cost_per_row(self) -> int:
        """Roughly, the multiply-adds that scoring one row takes."""
        return int(self.fitted.cost_per_row) + len(self.encoder.terms)

    @cached_property
    def scores_one_row(self) -> bool:
        """Whether a single row can skip the arrays of `Answers`."""
        encoder = self.encoder
        return not encoder.expands and bool(self.fitted.score_one(encoder.encode_one(self.typical_values.tolist())))

    def summary(self) -> dict[str, Any]:
        """What describes the fit, in the data's own units."""
        return self.fitted.summary(self.classes, self.encoder.names, self.encoder.units())

    def deciding_by(self, **settings: object) -> Self:
        """The same fit, with some of its `DecisionSettings` changed."""
        return replace(self, decision_settings=self.decision_settings.model_copy(update=settings))

    def grade_codes(self, probability: Floats) -> Ints:
        """(n,) indices into `grades`, from the positive class's probabilities."""
        return np.searchsorted(self.grade_bounds, probability)

    def predict(self, values: Floats, threshold: float | None = None) -> Predictions:
        predictions = self.predict_unchecked(values, threshold)
        probabilities, scores = predictions.probabilities, predictions.scores
        total = sum(probabilities.tolist()[0]) if len(values) == 1 else probabilities.sum()
        if not isfinite(total) or (scores is not None and not np.isfinite(scores).all()):
            raise self.schema.overflow_error(values, predictions.overflowed())
        return predictions

    def predict_ranked(self, values: Floats) -> Predictions:
        return self.with_log_odds(values, self.predict(values))

    def with_log_odds(self, values: Floats, predictions: Predictions) -> Predictions:
        """With two classes, adds the log-odds, which order the rows even where their probabilities round to 0 or 1."""
        if self.positive is None:
            return predictions
        of_fit = self.uncalibrated.predict(values) if self.recalibration else predictions
        log_odds = log_odds_of(of_fit.probabilities)
        saturated = np.flatnonzero(~np.isfinite(log_odds) & (not self.fitted.counts_votes))
        for start in range(0, len(saturated), self.encoder.block_rows):
            rows = saturated[start : start + self.encoder.block_rows]
            with np.errstate(all="ignore"):
                log_odds[rows] = self.fitted.log_odds(self.encoder.encode(values[rows]))
        if self.recalibration:
            log_odds = self.recalibration.moved_log_odds(log_odds, self.positive)
        return predictions._replace(log_odds=log_odds)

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
        if not len(values):
            return self._predict_block(self.typical_values[None], threshold).take(np.arange(0))
        starts = range(0, len(values), size)
        return Predictions.join([self._predict_block(values[start : start + size], threshold) for start in starts])

    def _predict_block(self, values: Floats, threshold: float | None) -> Predictions:
        x = self.encoder.encode(values) if len(values) == 1 else self.encoder.encode_for(self.classifier, values)
        probabilities, scores, labels, points = (
            self.fitted.score(x) if isinstance(x, np.ndarray) else self.fitted.score_coded(x)
        )
        if self.recalibration and self.positive is not None:
            probabilities = self.recalibration.apply(probabilities, self.positive)
        if labels is None:
            labels = label_by_threshold(probabilities, self.positive, threshold)
        return Predictions(labels, probabilities, scores, points)

    @cached_property
    def grade_bounds(self) -> list[float]:
        return [grade.max_probability for grade in self.grades[:-1]]


@np.errstate(divide="ignore")
def log_odds_of(probabilities: Floats) -> Floats:
    """(n,) of the second of two classes against the first. The smaller probability keeps the digits of both."""
    return np.log(probabilities[:, 1]) - np.log(probabilities[:, 0])


def require_two_classes(classes: int, setting: str) -> None:
    if classes > 2:
        raise InvalidError(
            f"{setting}_needs_two_classes", f"`{setting}` is for two classes, and there are {classes}. Leave it out."
        )


def check_threshold_applies(classes: int) -> None:
    if classes > 2:
        raise InvalidError(
            "threshold_needs_two_classes",
            f"A `threshold` divides two classes, and there are {classes}. Leave it out: the likeliest class wins.",
        )
