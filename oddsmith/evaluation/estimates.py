"""What the rounds of an evaluation show of each model."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InvalidError, Notice
from oddsmith.evaluation.bootstrap import BootstrapErrors, bootstrap_errors
from oddsmith.evaluation.calibration import CalibrationTest, check_calibration
from oddsmith.evaluation.decisions import DecisionFigures, PolicyCollector
from oddsmith.evaluation.grades import GradeTest, backtest
from oddsmith.evaluation.groups import dependence_warning, design_effect
from oddsmith.evaluation.judgement import Assessment, assess
from oddsmith.evaluation.methods import OnDataset
from oddsmith.evaluation.resampling import Resampler, Round
from oddsmith.evaluation.segmentation import Segmentation
from oddsmith.evaluation.segments import NO_APPROVALS, Segment, SegmentCollector, with_impact_ratios
from oddsmith.metrics.outliers import find_outliers, outlier_warning
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress, cores, no_progress, parallel_map
from oddsmith.scoring.model import Model

_WORTH_THREADS = 50_000  # On fewer predictions, threads mostly wait for each other.
_CALIBRATED_FOR_OTHER_ROWS = (
    "But this version was calibrated away from its training table, so a gap is intended on these rows. Test its "
    "probabilities on a dataset like those that it will score."
)


class Estimate(Assessment):
    """How a model did in an evaluation."""

    refits: int = Field(description="The times that the whole recipe was repeated on part of the rows.")
    bootstrap: BootstrapErrors | None = Field(description="A bootstrap's estimates of the error rate.")
    calibration: CalibrationTest | None = Field(
        default=None, description="Whether the probabilities come true. Null above two classes."
    )
    grades: list[GradeTest] | None = Field(default=None, description="Each grade's outcomes, if the model has grades.")
    segments: list[Segment] = Field(default=[], description="The figures by each `by` column and protected column.")
    decisions: list[DecisionFigures] | None = Field(
        default=None,
        description="What its policy decides, if it has one. Empty if the rows lack a column that it reads.",
    )

    def without_decisions(self) -> Self:
        """Returns the estimate for a version whose policy has not been applied to these rows."""
        segments = [segment.model_copy(update=NO_APPROVALS) for segment in self.segments]
        return self.model_copy(update={"decisions": [], "segments": segments})


class Result(NamedTuple):
    estimate: Estimate
    tally: Tally
    segment_tallies: list[Tally]
    """One for each of the estimate's segments."""


class Collector:
    """One candidate's tallies, kept round by round. The positive class is the first candidate's."""

    def __init__(self, resampler: Resampler, candidate: int, segmentations: Sequence[Segmentation] = ()) -> None:
        self._resampler, self._candidate = resampler, candidate
        self._model, self._cases = resampler.candidates[candidate]
        self._judged = np.zeros(len(self._cases), dtype=np.bool_)
        self._optimisms: list[float] = []
        self._design_effect = 1.0
        self._segments = [SegmentCollector(each, self._tally) for each in segmentations]
        self._policy = PolicyCollector(self._model, self._cases, resampler.table) if self._model.policy else None
        self.tallies: list[Tally] = []

    def record(self, found: Round) -> Predictions:
        """Returns the candidate's predictions, with any score rising with the common positive class."""
        predictions = found.predictions[self._candidate]
        decisions = self._policy.record(found.rows, predictions, found.weights) if self._policy else None
        if predictions.scores is not None and self._model.positive != self._resampler.positive:
            predictions = predictions._replace(scores=-predictions.scores)
        self.tallies.append(self._tally(found.y, predictions, found.weights))
        if self._segments:
            # Rows are about to be picked out of these many times, which is quicker from one block of fewer arrays.
            lean = predictions._replace(
                probabilities=np.ascontiguousarray(predictions.probabilities),
                points=None,
                log_odds=predictions.log_odds if self.tallies[-1].unrounded else None,
            )
            list(parallel_map(lambda segments: segments.record(found, lean, decisions), self._segments))
        if found.groups is not None and self._resampler.positive is not None:
            errors = (found.y == self._resampler.positive) - predictions.probabilities[:, self._resampler.positive]
            errors -= np.average(errors, weights=found.weights)
            self._design_effect = design_effect(errors * (1 if found.weights is None else found.weights), found.groups)
        self._judged[found.rows] = True
        if found.optimisms:
            self._optimisms.append(found.optimisms[self._candidate])
        return predictions

    def conclude(self, warnings: Sequence[Notice] = ()) -> Result:
        if not self.tallies:
            raise InvalidError("nothing_held_out", "Every sample drew every row. Use more `samples`.")
        resampler, model, effect = self._resampler, self._model, self._design_effect
        pooled = Tally.pool(self.tallies, rows=int(self._judged.sum()))
        is_positive = None if resampler.positive is None else self._cases.y == resampler.positive
        with ThreadPoolExecutor(cores() if pooled.counts.sum() >= _WORTH_THREADS else 1) as pool:
            tested = (
                None if resampler.positive is None else pool.submit(check_calibration, pooled, design_effect=effect)
            )
            threshold = self._threshold(pooled)
            assessed = pool.submit(assess, pooled, self.tallies, threshold, bootstrapped=resampler.is_bootstrap)
            by_column = pool.map(
                lambda each: each.conclude(self._judged, is_positive, resampler.is_bootstrap), self._segments
            )
        found, columns = assessed.result(), _with_findings(list(by_column), effect)
        segments = list(chain.from_iterable(columns))
        differing = outlier_warning({it.name: (it.finding, tally) for it, tally in segments if it.finding})
        calibration, miscalibrated = tested.result() if tested else (None, [])
        if miscalibrated and (column := next((it for it in columns if _explains_miscalibration(it, effect)), None)):
            where = ", ".join(it.name for it, _ in column if it.finding)
            advice = f"The gap lies in {where}: the other rows show none, so do not adjust the whole model for it."
            _, miscalibrated = check_calibration(pooled, advice, effect)
        elif miscalibrated and model.calibration and not isinstance(resampler.method, OnDataset):
            _, miscalibrated = check_calibration(pooled, _CALIBRATED_FOR_OTHER_ROWS, effect)
        decisions, undecided = self._policy.conclude(pooled.times_judged) if self._policy else (None, [])
        found.warnings[:0] = [*warnings, *differing, *undecided, *resampler.warnings(self._candidate), *miscalibrated]
        found.warnings += dependence_warning(effect, pooled.rows)
        estimate = Estimate(
            **dict(found),
            refits=resampler.refit_count,
            bootstrap=self._bootstrap_errors(found.metrics.error) if resampler.is_bootstrap else None,
            calibration=calibration,
            grades=backtest(pooled, model.grades) if model.grades and model.positive == resampler.positive else None,
            segments=with_impact_ratios([segment for segment, _ in segments]),
            decisions=decisions,
        )
        if undecided:
            estimate = estimate.without_decisions()
        return Result(estimate, pooled, [tally for _, tally in segments])

    def _tally(self, y: Ints, predictions: Predictions, weights: Floats | None) -> Tally:
        return Tally.of(self._model.classes, self._resampler.positive, y, predictions, weights)

    def _threshold(self, pooled: Tally) -> float | None:
        model = self._model
        if model.threshold is None or (
            pooled.scores and self._resampler.refit_count and not has_chosen_threshold(model)
        ):
            return None
        return model.threshold if model.positive == self._resampler.positive else 1 - model.threshold

    def _bootstrap_errors(self, out_of_bag: float) -> BootstrapErrors:
        own = self._tally(
            self._cases.y, self._model.predict(self._cases.values_for(self._model)), self._resampler.weights
        )
        return bootstrap_errors(own.totals, out_of_bag, self._optimisms)


def _with_findings(columns: list[list[tuple[Segment, Tally]]], effect: float) -> list[list[tuple[Segment, Tally]]]:
    findings = find_outliers([[tally for _, tally in column] for column in columns], effect)
    for (segment, _), finding in zip(chain(*columns), chain(*findings), strict=True):
        segment.finding = finding
    return columns


def _explains_miscalibration(column: Sequence[tuple[Segment, Tally]], effect: float) -> bool:
    """Says whether the probabilities come true once the column's outlying segments are set aside."""
    rest = [tally for segment, tally in column if not segment.finding]
    if len(rest) == len(column):
        return False
    return not check_calibration(Tally.pool(rest, sum(each.rows for each in rest)), design_effect=effect)[1]


def has_chosen_threshold(model: Model) -> bool:
    """Whether a user set the threshold. Otherwise each refit of an SVM labels by the sign of its own score."""
    return model.decision_settings.threshold is not None


def evaluate(
    resampler: Resampler,
    warnings: Sequence[Notice] = (),
    progress: Progress = no_progress,
    segmentations: Sequence[Segmentation] = (),
) -> Result:
    """Judges the resampler's only model."""
    collector = Collector(resampler, 0, segmentations)
    for found in resampler.rounds(progress):
        collector.record(found)
    return collector.conclude(warnings)
