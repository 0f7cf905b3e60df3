"""What a trial shows of each model."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InvalidError, Notice
from oddsmith.evaluation.bootstrap import BootstrapErrors, bootstrap_errors
from oddsmith.evaluation.calibration import CalibrationTest, check_calibration
from oddsmith.evaluation.grades import GradeTest, backtest
from oddsmith.evaluation.judgement import Assessment, assess
from oddsmith.evaluation.resampling import Round, Trial
from oddsmith.evaluation.segmentation import Segmentation
from oddsmith.evaluation.segments import Segment, SegmentCollector, with_impact_ratios
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress, cores, no_progress, parallel_map
from oddsmith.scoring.model import Model

_WORTH_THREADS = 50_000  # On fewer predictions, threads mostly wait for each other.


class Estimate(Assessment):
    """How a model did in an evaluation."""

    refits: int = Field(description="The times that the whole recipe was repeated on part of the rows.")
    bootstrap: BootstrapErrors | None = Field(description="A bootstrap's estimates of the error rate.")
    calibration: CalibrationTest | None = Field(
        default=None, description="Whether the probabilities come true. Null above two classes."
    )
    grades: list[GradeTest] | None = Field(default=None, description="Each grade's outcomes, if the model has grades.")
    segments: list[Segment] = Field(default=[], description="The figures by each `by` column and protected column.")


class Result(NamedTuple):
    estimate: Estimate
    tally: Tally
    segment_tallies: list[Tally]
    """One for each of the estimate's segments."""


class Collector:
    """One candidate's tallies, kept round by round. The positive class is the first candidate's."""

    def __init__(self, trial: Trial, candidate: int, segmentations: Sequence[Segmentation] = ()) -> None:
        self._trial, self._candidate = trial, candidate
        self._model, self._cases = trial.candidates[candidate]
        self._judged = np.zeros(len(self._cases), dtype=np.bool_)
        self._optimisms: list[float] = []
        self._segments = [SegmentCollector(each, self._tally) for each in segmentations]
        self.tallies: list[Tally] = []

    def record(self, found: Round) -> Predictions:
        """Returns the candidate's predictions, with any score rising with the common positive class."""
        predictions = found.predictions[self._candidate]
        if predictions.scores is not None and self._model.positive != self._trial.positive:
            predictions = predictions._replace(scores=-predictions.scores)
        self.tallies.append(self._tally(found.y, predictions, found.weights))
        if self._segments:
            # Rows are about to be picked out of these many times, which is quicker from one block of fewer arrays.
            lean = predictions._replace(
                probabilities=np.ascontiguousarray(predictions.probabilities),
                points=None,
                log_odds=predictions.log_odds if self.tallies[-1].unrounded else None,
            )
            list(parallel_map(lambda segments: segments.record(found, lean), self._segments))
        self._judged[found.rows] = True
        if found.optimisms:
            self._optimisms.append(found.optimisms[self._candidate])
        return predictions

    def conclude(self, warnings: Sequence[Notice] = ()) -> Result:
        if not self.tallies:
            raise InvalidError("nothing_held_out", "Every sample drew every row. Use more `samples`.")
        trial, model = self._trial, self._model
        pooled = Tally.pool(self.tallies, rows=int(self._judged.sum()))
        is_positive = None if trial.positive is None else self._cases.y == trial.positive
        with ThreadPoolExecutor(cores() if pooled.counts.sum() >= _WORTH_THREADS else 1) as pool:
            tested = None if trial.positive is None else pool.submit(check_calibration, pooled)
            threshold = self._threshold(pooled)
            assessed = pool.submit(assess, pooled, self.tallies, threshold, bootstrapped=trial.is_bootstrap)
            by_column = pool.map(
                lambda each: each.conclude(self._judged, is_positive, trial.is_bootstrap), self._segments
            )
        found, segments = assessed.result(), list(chain.from_iterable(by_column))
        calibration, miscalibrated = tested.result() if tested else (None, [])
        found.warnings[:0] = [*warnings, *trial.warnings(self._candidate), *miscalibrated]
        estimate = Estimate(
            **dict(found),
            refits=trial.refit_count,
            bootstrap=self._bootstrap_errors(found.metrics.error) if trial.is_bootstrap else None,
            calibration=calibration,
            grades=backtest(pooled, model.grades) if model.grades and model.positive == trial.positive else None,
            segments=with_impact_ratios([segment for segment, _ in segments]),
        )
        return Result(estimate, pooled, [tally for _, tally in segments])

    def _tally(self, y: Ints, predictions: Predictions, weights: Floats | None) -> Tally:
        return Tally.of(self._model.classes, self._trial.positive, y, predictions, weights)

    def _threshold(self, pooled: Tally) -> float | None:
        model = self._model
        if model.threshold is None or (pooled.scores and self._trial.refit_count and not has_chosen_threshold(model)):
            return None
        return model.threshold if model.positive == self._trial.positive else 1 - model.threshold

    def _bootstrap_errors(self, out_of_bag: float) -> BootstrapErrors:
        own = self._tally(self._cases.y, self._model.predict(self._cases.values), self._trial.weights)
        return bootstrap_errors(own.totals, out_of_bag, self._optimisms)


def has_chosen_threshold(model: Model) -> bool:
    """Whether a user set the threshold. Otherwise each refit of an SVM labels by the sign of its own score."""
    after_calibration = model.recalibration.threshold if model.recalibration else None
    return model.recipe.threshold is not None or after_calibration is not None


def evaluate(
    trial: Trial,
    warnings: Sequence[Notice] = (),
    progress: Progress = no_progress,
    segmentations: Sequence[Segmentation] = (),
) -> Result:
    """For a trial of one model."""
    collector = Collector(trial, 0, segmentations)
    for found in trial.rounds(progress):
        collector.record(found)
    return collector.conclude(warnings)
