"""A generalised additive model: logistic in one smooth curve for each number, and shrunken effects for levels."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.additive.curves import Curve, FittedAdditive
from oddsmith.classifiers.additive.pair_boosting import boost_pairs
from oddsmith.classifiers.additive.pair_search import rank_pairs
from oddsmith.classifiers.additive.terms import Term, term_of
from oddsmith.classifiers.base import Fit, Guide, overflow
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.parameters import Count, Number, Whole
from oddsmith.classifiers.whole_features import BASE_RATE, WholeFeatureClassifier, evidence_weights
from oddsmith.errors import InvalidError, Notice, quote

USUAL_KNOTS = 24
FEWEST_KNOTS = 4
KNOT_BUDGET = 720  # over all features, as the fit is cubic in them
MAX_SLOTS = 6000
NOT_CONVERGED = Notice(
    code="not_converged",
    message="The curves were still moving when the fit stopped, as they do when the classes can be told apart "
    "without error. Check for a column that leaks the target, or raise smoothing.",
)


class Additive(WholeFeatureClassifier, frozen=True):
    """Log-odds that are a sum of one curve for each feature, each smoothed as far as the training rows support."""

    guide = Guide(
        title="Additive model",
        choose_when="You want the most accuracy that can still be read one feature at a time. It finds curved effects "
        "by itself, and needs no tuning and no preparation of skewed numbers, outliers or blanks. For two classes.",
        cost="Linear in rows, and quadratic in features.",
    )
    forms = (FittedAdditive,)
    type: Literal["additive"] = Field(default="additive", description="Additive model.")
    knots: Annotated[Count, Field(ge=2, le=100)] | None = Field(
        default=None,
        description=f"At how many quantiles a curve may bend. By default {USUAL_KNOTS}, and fewer with over "
        f"{KNOT_BUDGET // USUAL_KNOTS} numeric features.",
    )
    smoothing: Number = Field(
        default=1, ge=0.001, le=1000, description="Multiplies the penalties that the rows chose: larger is flatter."
    )
    pairs: Annotated[Whole, Field(le=100)] = Field(
        default=0, description="The most tables for pairs of features to add, where they help held-out rows."
    )

    def _fit(self, design: Design) -> Fit:
        from oddsmith.classifiers.additive.smoothing import smooth  # SciPy stays out of the API process

        numbers = sum(predictor.levels is None for predictor in design.predictors)
        knots = self.knots or max(FEWEST_KNOTS, min(USUAL_KNOTS, KNOT_BUDGET // max(numbers, 1)))
        weights, positive = evidence_weights(design), design.positive or 0
        terms = [term_of(design, index, weights, knots) for index in range(len(design.predictors))]
        _refuse_too_many_slots(terms)
        found = smooth(terms, design.x, design.y == positive, weights, self.smoothing)
        centred = [
            _centred(*parts, weights)
            for parts in zip(terms, found.heights, found.degrees_of_freedom, design.x.T, strict=True)
        ]
        curves, means = zip(*centred, strict=True)
        if not all(curve.is_sound() for curve in curves):
            raise overflow()
        notices = [] if found.converged else [NOT_CONVERGED]
        fitted, held_out = FittedAdditive(positive, found.intercept + sum(means), curves), found.held_out
        if self.pairs:
            likeliest = rank_pairs(design, fitted.positive_log_odds(design.x), self.pairs)
            if boosted := boost_pairs(design, likeliest, held_out):
                fitted = replace(fitted, intercept=fitted.intercept + boosted.shift, tables=boosted.tables)
                held_out = boosted.held_out
        if not any(found.degrees_of_freedom) and not fitted.pairs:
            notices.append(BASE_RATE)
        # Leaving out one row of a group leaves the rest of the group to speak for it.
        return Fit(
            fitted, self.model_copy(update={"knots": knots}), notices, held_out if design.groups is None else None
        )


def _refuse_too_many_slots(terms: list[Term]) -> None:
    if (total := sum(len(term.slots) for term in terms)) > MAX_SLOTS:
        largest = max((term.slots for term in terms), key=len)
        raise InvalidError(
            "too_many_terms",
            f"The features have {total:,} knots and levels in all, and additive takes at most {MAX_SLOTS:,}; "
            f"{quote(largest.name)} has the most. Pool rare levels, use fewer features or knots, or use boosted_trees.",
        )


def _centred(term: Term, heights: Floats, freedom: float, column: Floats, weights: Floats) -> tuple[Curve, float]:
    """The curve less its mean over the training rows, and that mean. A level or code without rows is average."""

    def curve(heights: Floats, importance: float) -> Curve:
        return Curve(term.slots, tuple(heights.tolist()), tuple(term.rows.tolist()), term.joined, importance, freedom)

    effects = curve(heights, 0).at(column)
    mean = float(np.average(effects, weights=weights))
    known = term.rows > 0
    known[: term.slots.ordinary] |= term.steps > 0
    return curve(np.where(known, heights - mean, 0), float(np.average(np.abs(effects - mean), weights=weights))), mean
