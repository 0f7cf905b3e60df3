"""A points scorecard: binned features, a logistic regression on their weights of evidence, and whole points."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Fit, Guide, overflow
from oddsmith.classifiers.design import Design, Predictor
from oddsmith.classifiers.parameters import Count, Number
from oddsmith.classifiers.scorecard.binning import Binning, Outcomes, bin_feature
from oddsmith.classifiers.scorecard.card import Bin, Characteristic, FittedScorecard, Reason
from oddsmith.classifiers.scorecard.evidence import Evidence, evidence_of, regress
from oddsmith.classifiers.whole_features import BASE_RATE, WholeFeatureClassifier, evidence_weights
from oddsmith.errors import Notice, listing

FEATURE_LEVEL = 0.5  # the p-value that a feature's bins must reach
CARD_LEVEL = 0.05  # and the one that the features must reach together
WHY_LEFT_OUT: dict[Reason, str] = {
    "no_information": "no bins that differ by more than chance would (give cuts or groups to set your own)",
    "redundant": "bins that only repeat other features'",
    "wrong_sign": "a coefficient against its own evidence, as other features already tell what it does",
}


class Scorecard(WholeFeatureClassifier, frozen=True):
    """Whole points for each feature's bins, from a logistic regression on their weights of evidence."""

    guide = Guide(
        title="Scorecard",
        choose_when="The model must be a printed card of points that a reviewer can follow and anyone can add up. It "
        "gives up a little accuracy against additive. For two classes: the positive one is the bad one, and more "
        "points are better.",
        cost="Linear in rows.",
    )
    forms = (FittedScorecard,)
    type: Literal["scorecard"] = Field(default="scorecard", description="Scorecard.")
    base_points: Number = Field(default=600, ge=-1e6, le=1e6, description="The points that stand for `base_odds`.")
    base_odds: Number = Field(
        default=50, ge=1e-6, le=1e6, description="Negative rows for each positive one, at `base_points`."
    )
    points_to_double: Number = Field(default=20, ge=1, le=1e5, description="The points that double those odds.")
    max_bins: Annotated[Count, Field(ge=2, le=20)] = Field(
        default=8, description="The most bins of a feature, besides those of blanks, special codes and new levels."
    )
    min_bin_share: Annotated[Number, Field(ge=0, le=0.5)] | None = Field(
        default=None,
        description="The least share of all rows in such a bin. By default 5% of the rows that are neither blank nor "
        "special, but a smaller bin stands where it differs far beyond chance.",
    )
    ridge: Number = Field(default=1, ge=0, description="The penalty on the regression's squared coefficients.")

    def _fit(self, design: Design) -> Fit:
        positive = design.positive or 0
        is_positive, weights = design.y == positive, design.row_weights
        outcomes = Outcomes(is_positive, weights, float(evidence_weights(design).sum() / weights.sum()))
        binnings = [
            bin_feature(predictor, column, outcomes, self.max_bins, self.min_bin_share)
            for predictor, column in zip(design.predictors, design.x.T, strict=True)
        ]
        evidence = list(map(evidence_of, design.predictors, binnings))
        candidates = _worth_keeping(design.predictors, binnings, evidence)
        columns = np.empty((len(design.y), len(candidates)), order="F")
        for index, column in enumerate(candidates):
            columns[:, index] = evidence[column].weights[binnings[column].bins(design.x[:, column])]
        names = tuple(design.predictors[column].name for column in candidates)
        found = regress(Design(columns, is_positive * 1, design.classes, names, weights=design.weights), self.ridge)

        factor = self.points_to_double / math.log(2)
        offset = self.base_points - factor * math.log(self.base_odds)
        base = (offset - found.intercept * factor) / max(len(found.coefficients), 1)
        coefficients = {candidates[index]: value for index, value in found.coefficients.items()}
        reasons = {candidates[index]: reason for index, reason in found.left_out.items()}
        characteristics = []
        for column, (binning, (woe, information, _)) in enumerate(zip(binnings, evidence, strict=True)):
            left_out = None if column in coefficients else reasons.get(column, "no_information")
            coefficient = coefficients.get(column, 0.0)
            points = np.zeros_like(woe) if left_out else np.rint(base - coefficient * woe * factor)
            bins = tuple(_bins(binning, woe, points))
            characteristics.append(
                Characteristic(binning.slots, tuple(binning.bin_of.tolist()), bins, information, coefficient, left_out)
            )
        fitted = FittedScorecard(positive, offset, factor, 0 if coefficients else round(base), tuple(characteristics))
        return Fit(fitted, self, [*_notices(characteristics, evidence), *found.warnings])


def _worth_keeping(
    predictors: Sequence[Predictor], binnings: Sequence[Binning], evidence: Sequence[Evidence]
) -> list[int]:
    """The columns whose bins were given, or seem more than chance.

    Among many features some always seem so. Those count only if Simes's test finds that not all are noise.
    """
    p_values = np.array([binning.p_value for binning in binnings])
    tested = np.sort(p_values[p_values < 1])
    any_real = (tested <= CARD_LEVEL * np.arange(1, len(tested) + 1) / max(len(tested), 1)).any()
    return [
        column
        for column, predictor in enumerate(predictors)
        if (
            predictor.cuts is not None
            or predictor.groups is not None
            or (any_real and p_values[column] < FEATURE_LEVEL)
        )
        and np.ptp(evidence[column].weights[binnings[column].totals.any(axis=1)]) > 1e-9
    ]


def _bins(binning: Binning, woe: Floats, points: Floats) -> Iterator[Bin]:
    sizes = binning.totals.sum(axis=1)
    for index, (negatives, positives) in enumerate(binning.counts.tolist()):
        share, rate = float(sizes[index] / sizes.sum()), float(binning.totals[index, 1] / sizes[index])
        rows = negatives + positives
        found = Bin(rows, positives, share, rate if rows else None, float(woe[index]), int(points[index]))
        if not found.is_sound():
            raise overflow()
        yield found


def _notices(characteristics: Sequence[Characteristic], evidence: Sequence[Evidence]) -> Iterator[Notice]:
    sentences = [
        f"Left off the card for {why}: {listing(names, 50)}."
        for reason, why in WHY_LEFT_OUT.items()
        if (names := [it.slots.name for it in characteristics if it.left_out == reason])
    ]
    if sentences:
        yield Notice(code="feature_dropped", message=" ".join(sentences))
    if all(it.left_out for it in characteristics):
        yield BASE_RATE
    if pooled := [it.slots.name for it, found in zip(characteristics, evidence, strict=True) if found.pooled]:
        yield Notice(
            code="bins_pooled",
            message=f"Some bins of {listing(pooled, 50)} go against the direction that monotone requires, so they "
            "share their neighbours' weight of evidence and points. Move or remove the cuts between them.",
        )
