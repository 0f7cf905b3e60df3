"""Adding up blocks of scored rows into each period's figures.

Features are reduced to bin counts as they pass, so memory grows only with the rows whose outcome is known.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.errors import InvalidError, Notice
from oddsmith.metrics.figures import Metrics, measure
from oddsmith.metrics.outliers import find_outliers, outlier_warning
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from oddsmith.monitoring.drift import (
    ROWS_FOR_A_STEADY_INDEX,
    Stability,
    feature_totals,
    score_index,
    score_totals,
    stability_index,
    status,
)
from oddsmith.monitoring.periods import ClassRates, NamedStability, PeriodFigures, Timeline
from oddsmith.scoring.decision import APPROVE, DECISIONS, REFER
from oddsmith.scoring.model import Model

MAX_PERIODS = 1000
UNKNOWN = -1


class ScoredRows(NamedTuple):
    """Some rows that one version answered."""

    periods: NDArray[np.int32]
    """(n,) indices into the monitor's periods."""
    values: Floats
    """(n, features), as the model's schema read them."""
    unread: Mask
    """(n, features): the values that are NaN although their cell was not blank."""
    predictions: Predictions
    scored: Mask
    """(n,) False where the prediction means nothing, as the row is faulty."""
    y: Ints
    """(n,) indices into the classes, or `UNKNOWN`."""
    decisions: Ints
    """(n,) indices into `DECISIONS`."""
    weights: Floats | None = None


class Monitor:
    def __init__(self, periods: Sequence[str], classes: tuple[str, ...], positive: int | None) -> None:
        if len(periods) > MAX_PERIODS:
            raise InvalidError(
                "too_many_periods",
                f"The rows fall in {len(periods):,} periods, and the limit is {MAX_PERIODS:,}. "
                "Choose a longer `period`, or fewer rows.",
            )
        self._periods = [_Period(name, classes, positive) for name in periods]
        self._positive_class = None if positive is None else classes[positive]

    def add(self, version: int, model: Model | None, rows: ScoredRows) -> None:
        """Without the version's `model`, the rows count in every figure but the stability indices."""
        for period in np.unique(rows.periods).tolist():
            self._periods[period].add(version, model, rows, np.flatnonzero(rows.periods == period))

    def timeline(self, warnings: Sequence[Notice]) -> Timeline:
        figures = [period.figures() for period in self._periods if period.rows]
        tallies = {period.name: period.tally for period in self._periods if period.tally}
        (found,) = find_outliers([list(tallies.values())])
        findings = {name: (it, tallies[name]) for name, it in zip(tallies, found, strict=True) if it}
        for each in figures:
            each.finding = findings[each.period][0] if each.period in findings else None
        notices = [*warnings, *outlier_warning(findings)]
        if unscored := sum(period.rows.total() - period.scored for period in self._periods):
            message = (
                f"{unscored:,} rows cannot be scored, for a missing, unseen or huge value. "
                "They count only in `rows` and in each feature's index."
            )
            notices.append(Notice(code="rows_not_scored", message=message))
        if thin := sum(period.rows < ROWS_FOR_A_STEADY_INDEX for period in figures):
            message = (
                f"{thin} of {len(figures)} periods have under {ROWS_FOR_A_STEADY_INDEX} rows, "
                "where chance alone can make an index look shifted."
            )
            notices.append(Notice(code="few_rows", message=message))
        return Timeline(positive_class=self._positive_class, periods=figures, warnings=notices)


@dataclass
class _Bins:
    """One version's rows in the bins of its training rows: for each feature, and for each class that is judged."""

    model: Model
    features: list[Floats]
    scores: dict[int, Floats]

    @classmethod
    def of(cls, model: Model, block: ScoredRows, rows: Ints) -> Self:
        def weights_of(some: Ints) -> Floats | None:
            return block.weights[some] if block.weights is not None and model.population.is_weighted else None

        columns, scored = zip(block.values[rows].T, block.unread[rows].T, strict=True), rows[block.scored[rows]]
        features = [feature_totals(model, j, *column, weights_of(rows)) for j, column in enumerate(columns)]
        # The training rows were binned before any calibration.
        answers = (
            model.uncalibrated.predict(block.values[scored]) if model.calibration else block.predictions.take(scored)
        )
        return cls(model, features, score_totals(model, answers.probabilities, weights_of(scored)))

    def add(self, other: Self) -> None:
        self.features = [ours + theirs for ours, theirs in zip(self.features, other.features, strict=True)]
        self.scores = {j: counts + other.scores[j] for j, counts in self.scores.items()}

    def feature_indices(self) -> dict[str, float]:
        pairs = zip(self.model.features, self.model.population.features, self.features, strict=True)
        return {feature.name: stability_index(expected, counts) for feature, expected, counts in pairs}


class _Period:
    def __init__(self, name: str, classes: tuple[str, ...], positive: int | None) -> None:
        self.rows: Counter[int] = Counter()
        self.scored = 0
        self.name, self._classes, self._positive = name, classes, positive
        self._bins: dict[int, _Bins] = {}
        self._probability_sums = np.zeros(len(classes))
        self._decided = np.zeros(len(DECISIONS))
        self._known: list[tuple[Ints, Predictions, Floats | None]] = []

    def add(self, version: int, model: Model | None, block: ScoredRows, rows: Ints) -> None:
        scored = rows[block.scored[rows]]
        probabilities = block.predictions.probabilities[scored]
        self.rows[version] += len(rows)
        self.scored += len(scored)
        weights = np.ones(len(scored)) if block.weights is None else block.weights[scored]
        self._probability_sums += weights @ probabilities
        self._decided += np.bincount(block.decisions[scored], weights, len(DECISIONS))
        if len(known := scored[block.y[scored] != UNKNOWN]):
            weights_known = None if block.weights is None else block.weights[known]
            self._known.append((block.y[known], block.predictions.take(known), weights_known))
        if model is not None:
            bins = _Bins.of(model, block, rows)
            if self._bins.setdefault(version, bins) is not bins:
                self._bins[version].add(bins)

    @cached_property
    def tally(self) -> Tally | None:
        """The rows whose outcome is known, once all have been added."""
        if not self._known:
            return None
        ys, parts, all_weights = zip(*self._known, strict=True)
        self._known.clear()
        weights = None if all_weights[0] is None else np.concatenate(all_weights)
        return Tally.of(self._classes, self._positive, np.concatenate(ys), Predictions.join(parts), weights)

    def figures(self) -> PeriodFigures:
        nothing: Sequence[float | None] = [None] * len(self._classes)
        means = (self._probability_sums / self._probability_sums.sum()).tolist() if self.scored else nothing
        observed, expected, metrics, outcomes = nothing, nothing, None, 0
        if tally := self.tally:
            observed = (tally.totals.sum(axis=1) / tally.totals.sum()).tolist()
            ranked = {j: ranking.mean for j, ranking in tally.probabilities.items()}
            # Of two classes, only the positive one is ranked.
            expected = [ranked.get(j, 1 - sum(ranked.values())) for j in range(len(self._classes))]
            metrics, outcomes = Metrics.model_validate(measure(tally)), tally.rows
        decided = (self._decided / self._decided.sum()).tolist() if self.scored and self._positive is not None else None
        rates = [
            ClassRates(mean_probability=mean, observed=share, expected=foreseen)
            for mean, share, foreseen in zip(means, observed, expected, strict=True)
        ]
        return PeriodFigures(
            **(dict.fromkeys(ClassRates.model_fields) if self._positive is None else dict(rates[self._positive])),
            period=self.name,
            rows=self.rows.total(),
            versions=dict(sorted(self.rows.items())),
            score=self._pooled({v: score_index(bins.model, bins.scores) for v, bins in self._bins.items()})
            if self._bins
            else None,
            features=self._features(),
            approval_rate=decided[APPROVE] if decided else None,
            referral_rate=decided[REFER] if decided else None,
            outcomes=outcomes,
            outcome_share=outcomes / self.rows.total(),
            classes=dict(zip(self._classes, rates, strict=True)),
            metrics=metrics,
        )

    def _features(self) -> list[NamedStability]:
        indices: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for version, bins in sorted(self._bins.items()):
            for name, index in bins.feature_indices().items():
                indices[name][version] = index
        return [NamedStability(name=name, **dict(self._pooled(by_version))) for name, by_version in indices.items()]

    def _pooled(self, indices: Mapping[int, float]) -> Stability:
        """The versions' indices, averaged in proportion to their rows."""
        psi = float(np.average(list(indices.values()), weights=[self.rows[version] for version in indices]))
        return Stability(psi=psi, status=status(psi))
