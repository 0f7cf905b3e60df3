"""A fitted model: how it reads and encodes rows, its classifier, and what turns probabilities into decisions."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.fitted import Fitted, OneRowScorer
from oddsmith.errors import InvalidError, Notice
from oddsmith.metrics.predictions import Predictions, label_by_threshold
from oddsmith.scoring.calibration import ModelCalibration, Recalibration
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.scoring.population import Population
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.transforms.encoding import Encoder
from oddsmith.scoring.tuning import Tuning


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted recipe. Wherever a method takes `values`, they are (n, features), as `schema` reads them."""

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
    reading: ModelReading = field(default_factory=ModelReading)
    recalibration: Recalibration | None = None

    @property
    def population(self) -> Population:
        assert self.described is not None, "only a trained model describes its training rows"
        return self.described

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.encoder.features

    @cached_property
    def schema(self) -> InputSchema:
        accepts_unseen = self.recipe.unseen == "average"
        return InputSchema(self.features, self.reading, accepts_blanks=self.imputes, accepts_unseen=accepts_unseen)

    @property
    def imputes(self) -> bool:
        return self.recipe.imputes

    @cached_property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @cached_property
    def threshold(self) -> float | None:
        """None above two classes."""
        if self.positive is None:
            return None
        of_fit = float(self.fitted.default_threshold) if self.recipe.threshold is None else self.recipe.threshold
        if self.recalibration is None:
            return of_fit
        chosen = self.recalibration.threshold
        return self.recalibration.moved_threshold(of_fit) if chosen is None else chosen

    @cached_property
    def grades(self) -> tuple[Grade, ...]:
        return self.recipe.grades or ()

    @property
    def calibration(self) -> ModelCalibration | None:
        """The latest."""
        return self.recalibration.calibrations[-1] if self.recalibration else None

    @property
    def uncalibrated(self) -> Self:
        return replace(self, recalibration=None) if self.recalibration else self

    @cached_property
    def typical_values(self) -> Floats:
        """(features,): each median, or commonest level."""
        return np.array([feature.typical_code for feature in self.features])

    @cached_property
    def cost_per_row(self) -> int:
        """Roughly, the multiply-adds that scoring one row takes."""
        return int(self.fitted.cost_per_row) + len(self.encoder.terms)

    @cached_property
    def one_row_scorer(self) -> OneRowScorer | None:
        """The fit's own, unless the model has more to do than encode a row and score it."""
        return None if self.recalibration or self.grades or self.encoder.expands else self.fitted.one_row_scorer()

    def summary(self) -> dict[str, Any]:
        """What describes the fit, in the data's own units."""
        return self.fitted.summary(self.classes, self.encoder.names, self.encoder.units())

    def with_threshold(self, threshold: float) -> Self:
        check_threshold_applies(len(self.classes))
        if self.recalibration:
            return replace(self, recalibration=self.recalibration.model_copy(update={"threshold": threshold}))
        return replace(self, recipe=self.recipe.model_copy(update={"threshold": threshold}))

    def with_grades(self, grades: tuple[Grade, ...]) -> Self:
        require_two_classes(len(self.classes), "grades")
        return replace(self, recipe=self.recipe.model_copy(update={"grades": grades or None}))

    def with_calibration(self, calibration: ModelCalibration) -> Self:
        before = self.recalibration
        after = before.then(calibration) if before else Recalibration(calibrations=(calibration,))
        return replace(self, recalibration=after)

    def grade_codes(self, probability: Floats) -> Ints:
        """(n,) indices into `grades`, from the positive class's probabilities."""
        return self._grade_bounds.searchsorted(probability)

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
    def _grade_bounds(self) -> Floats:
        return np.array([grade.max_probability for grade in self.grades[:-1]])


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
