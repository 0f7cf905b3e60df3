"""Screening: how much each column tells of the outcome alone, and what is suspect about it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design, Predictor
from oddsmith.classifiers.scorecard.binning import Binning, Outcomes, bin_feature
from oddsmith.classifiers.scorecard.card import Bin, Characteristic
from oddsmith.classifiers.scorecard.evidence import Evidence, evidence_of
from oddsmith.classifiers.whole_features import evidence_weights
from oddsmith.errors import InvalidError, Notice, listing
from oddsmith.limits import Limits
from oddsmith.parallel import Progress, no_progress, parallel_map
from oddsmith.scoring.inputs.features import Feature
from oddsmith.tabular.periods import Period, label_periods
from oddsmith.tabular.profile import Column
from oddsmith.tabular.values import Labels
from oddsmith.training.building.residuals import coarse_cells
from oddsmith.training.building.screened import (
    Flag,
    PeriodCount,
    Screened,
    ScreenedColumn,
    ScreeningSpec,
    check,
    check_two_classes,
)
from oddsmith.training.building.sensitive import sensitive_subject
from oddsmith.training.building.stability import instability
from oddsmith.training.building.working_model import MAX_BINS, Singles, centred_ranks, correlations
from oddsmith.training.cases import Cases
from oddsmith.training.derived import barred_columns, with_derived
from oddsmith.training.leaks import find_leaks
from oddsmith.training.preparation import prepare
from oddsmith.training.special_values import with_found_codes

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

SIMILAR = 0.9  # in the correlation of two columns' ranks, or of their weights of evidence
COMPARED_ROWS = 10_000
MOST_PERIODS = 1000
STABILITY_BANDS = 10


class _Weighed(NamedTuple):
    """A screened feature, with its ranks and its weights of evidence on the rows by which features are compared."""

    column: ScreenedColumn
    ranks: Singles
    evidence: Singles


def screen(table: "Table", spec: ScreeningSpec, limits: Limits, progress: Progress = no_progress) -> Screened:
    """Bins every column that training would take, as a card would, and lists the identifiers after them."""
    progress(0, "Reading the rows")
    check(spec, list(table.columns.values()), len(table), limits, table.missing_values)
    recipe = spec.recipe()
    cases, warnings = prepare(table, recipe, limits)
    check_two_classes(spec.target, len(cases.classes))
    cases, periods = with_found_codes(recipe, cases), None
    if spec.date_column:
        dates = with_derived(table, recipe, [spec.date_column]).dates(spec.date_column)
        periods = _periods(dates[cases.rows], spec.period)
    if periods and (undated := int((periods.codes < 0).sum())):
        warnings.append(Notice(code="rows_undated", message=f"{undated:,} rows have no date, so are in no period."))
    accounted = {*recipe.columns, *recipe.exclude, *barred_columns(recipe), *(it.name for it in cases.features)}
    identifiers, unscreened = _passed_over([it for it in table.columns.values() if it.name not in accounted])
    warnings = [*unscreened, *(it for it in warnings if it.code != "columns_left_out")]

    progress(0.2, "Binning each column")
    screener, weighed = _Screener(cases, periods), []
    for one in parallel_map(screener.weigh, range(len(cases.features))):
        weighed.append(one)
        progress(0.2 + 0.75 * len(weighed) / len(cases.features))
    weighed.sort(key=lambda it: -it.column.information_value)
    is_positive = screener.outcomes.positive
    return Screened(
        target=spec.target,
        positive_class=cases.classes[cases.positive or 0],
        rows=len(cases),
        positives=int(is_positive.sum()),
        columns=[*_with_similar(weighed), *identifiers],
        periods=_counts(periods, is_positive * 1) if periods else None,
        warnings=warnings,
    )


class _Screener:
    def __init__(self, cases: Cases, periods: Labels | None) -> None:
        design = Design(cases.values, cases.y, cases.classes, (), weights=cases.weights)
        weights = design.row_weights
        self.outcomes = Outcomes(cases.y == cases.positive, weights, evidence_weights(design).sum() / weights.sum())
        self._cases, self._periods = cases, periods
        self._leaks = dict(find_leaks(cases))
        self._compared = np.random.default_rng(0).permutation(len(cases))[:COMPARED_ROWS]

    def weigh(self, index: int) -> _Weighed:
        feature, values = self._cases.features[index], self._cases.values[:, index]
        predictor = Predictor(feature.name, feature.levels, feature.special)
        binning = bin_feature(predictor, values, self.outcomes, MAX_BINS)
        evidence = evidence_of(predictor, binning)
        figures = {
            "information_value": evidence.information_value,
            "auc": _auc(binning.totals),
            "bins": _bins(binning, evidence),
        }
        column = _flagged(feature.name, self._notes(feature, values)).model_copy(update=figures)
        sample = values[self._compared]
        return _Weighed(column, centred_ranks(feature, sample), evidence.weights[binning.bins(sample)].astype("f4"))

    def _notes(self, feature: Feature, values: Floats) -> dict[Flag, str]:
        notes: dict[Flag, str] = {}
        if reason := self._leaks.get(feature.name):
            notes["possible_leak"] = f"It gives the outcome away: {reason}."
        if feature.special:
            codes = ", ".join(f"{code:.15g}" for code in feature.special)
            notes["suspected_codes"] = f"These values seem to be codes, so each has a bin of its own: {codes}."
        if self._periods:
            dated = self._periods.codes >= 0
            outcomes = self.outcomes._replace(
                positive=self.outcomes.positive[dated], weights=self.outcomes.weights[dated]
            )
            cells = coarse_cells(feature, values[dated], STABILITY_BANDS)
            if change := instability(cells, outcomes, self._periods.codes[dated].astype(int), self._periods.levels):
                notes["unstable"] = change
        return notes


def _passed_over(columns: Sequence[Column]) -> tuple[list[ScreenedColumn], list[Notice]]:
    """Lists the identifiers among the columns that are no features, and warns of the rest."""
    identifiers = [it.name for it in columns if it.type == "identifier" and it.distinct != 0]
    others = [it.name for it in columns if it.name not in identifiers]
    message = (
        f"Not screened, as training would not take them unasked: {listing(others, 50)}. From a date, `derive` a "
        "number such as an age; from very many levels, a few groups."
    )
    note = "It names rows or is free text, so says nothing of a new one."
    notices = [Notice(code="columns_left_out", message=message)] if others else []
    return [_flagged(name, {"identifier": note}) for name in identifiers], notices


def _flagged(name: str, notes: dict[Flag, str]) -> ScreenedColumn:
    if subject := sensitive_subject(name):
        notes["sensitive"] = f"Its name suggests {subject}, on which a lender may not decide."
    return ScreenedColumn(name=name, information_value=0, auc=0.5, bins=[], flags=[*notes], notes=[*notes.values()])


def _with_similar(weighed: Sequence[_Weighed]) -> list[ScreenedColumn]:
    columns, ranks, evidence = zip(*weighed, strict=True)
    alike = np.maximum(correlations(np.array(ranks)), correlations(np.array(evidence))) >= SIMILAR
    return [
        column.model_copy(update={"similar_to": [columns[it].name for it in np.flatnonzero(alike[index, :index])]})
        for index, column in enumerate(columns)
    ]


def _auc(totals: Floats) -> float:
    negatives, positives = totals[np.argsort(np.arctan2(totals[:, 1], totals[:, 0]))].T
    return float(positives @ (negatives.cumsum() - negatives / 2) / (negatives.sum() * positives.sum()))


def _bins(binning: Binning, evidence: Evidence) -> list[dict[str, object]]:
    sizes, rows = binning.totals.sum(axis=1).tolist(), binning.counts.sum(axis=1).tolist()
    positives = zip(binning.counts[:, 1].tolist(), binning.totals[:, 1].tolist(), strict=True)
    bins = tuple(
        Bin(count, positive, size / sum(sizes), weight / size if count else None, woe, points=0)
        for count, size, (positive, weight), woe in zip(rows, sizes, positives, evidence.weights.tolist(), strict=True)
    )
    card = Characteristic(binning.slots, tuple(binning.bin_of.tolist()), bins, evidence.information_value, 0, None)
    return [{key: value for key, value in it.items() if key != "points"} for it in card.summary()["bins"] if it["rows"]]


def _periods(dates: NDArray[np.datetime64], period: Period | None) -> Labels:
    if np.isnat(dates).all():
        raise InvalidError("empty_column", "No row that has a target has a date. Leave out the `date_column`.")
    years = np.ptp(dates[~np.isnat(dates)].astype(np.int64)) / 366
    periods = label_periods(dates, period or ("month" if years <= 3 else "quarter" if years <= 9 else "year"))
    if len(periods.levels) > MOST_PERIODS:
        raise InvalidError(
            "too_many_periods",
            f"The dates fall in {len(periods.levels):,} periods; the limit is {MOST_PERIODS:,}. Use a longer `period`.",
        )
    return periods


def _counts(periods: Labels, is_positive: Ints) -> list[PeriodCount]:
    dated = periods.codes >= 0
    rows, positives = np.bincount(periods.codes[dated]), np.bincount(periods.codes[dated], is_positive[dated])
    return [
        PeriodCount(period=name, rows=rows[index], positives=positives[index])
        for index, name in enumerate(periods.levels)
    ]
