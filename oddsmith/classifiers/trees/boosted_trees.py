"""Gradient-boosted trees: grown on inner folds, stopped early, and averaged over those folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.arithmetic import block_rows, slices
from oddsmith.classifiers.numerics.folds import inner_splits
from oddsmith.classifiers.numerics.slots import Slots
from oddsmith.classifiers.parameters import Count, Number
from oddsmith.classifiers.trees.fitted import FittedTrees
from oddsmith.classifiers.trees.forest import MAX_DEPTH, MAX_LEAVES, MAX_TABLE_CELLS, MAX_TREES, Forest, LeafFinder
from oddsmith.classifiers.trees.growing import grow, starting_loss
from oddsmith.classifiers.trees.rare_values import with_rare_values_average
from oddsmith.classifiers.trees.reading import forest_of, trees_in
from oddsmith.classifiers.trees.views import prepare
from oddsmith.classifiers.whole_features import BASE_RATE, CHANCE_DEVIANCE, WholeFeatureClassifier, shift_to_base_rate
from oddsmith.errors import InvalidError, Notice, listing

FLAWLESS_LOSS = 1e-3
MAX_LEAF_VALUE = 10  # where a class is nearly certain, an unpenalised Newton step has no bound


class TreeSettings(WholeFeatureClassifier, frozen=True):
    """The settings of the types that boost trees."""

    learning_rate: Number = Field(
        default=0.1, ge=0.001, le=1, description="The share of each tree's correction that is applied."
    )
    max_rounds: Annotated[Count, Field(le=2000)] = Field(
        default=500, description="The most rounds of boosting. It stops sooner when held-out rows stop improving."
    )
    max_leaves: Annotated[Count, Field(ge=2, le=MAX_LEAVES)] = Field(default=31, description="Of each tree.")
    max_depth: Annotated[Count, Field(le=MAX_DEPTH)] = Field(
        default=MAX_DEPTH, description="The most splits on the way to a leaf. At 1, features do not interact."
    )
    min_leaf_rows: Annotated[Count, Field(le=10**9)] | None = Field(
        default=None, description="The fewest rows in a leaf. By default 20, or a twentieth of under 400 rows."
    )
    ridge: Number = Field(default=0.5, ge=0, le=1e9, description="The penalty on the leaves' squared values.")
    feature_share: Number = Field(
        default=0.5, gt=0, le=1, description="The share of the features, drawn at random, that each split chooses from."
    )

    def boost(self, design: Design, start: Floats | None = None) -> Fit:
        """Grow trees from the base rate, or from the rows' positive log-odds `start` (n,), which the fit leaves out."""
        settings = self.model_copy(update={"min_leaf_rows": self.min_leaf_rows or min(20, len(design.y) // 20 + 1)})
        (features, slots, views), splits = prepare(design), inner_splits(design)
        if not splits:
            raise InvalidError(
                "too_few_groups",
                f"{self.type} holds out whole groups to know when to stop, and all rows are in one. Use additive.",
            )
        outputs = np.arange(len(design.classes)) if design.positive is None else np.array([design.positive])
        reference = -1 if design.positive is None else 1 - design.positive
        intercepts = np.log(design.class_weights / design.class_weights[reference])
        most_trees = min(MAX_TREES, MAX_TABLE_CELLS // sum(map(len, features)))
        if (most_rounds := min(self.max_rounds, most_trees // (len(splits) * len(outputs)))) < 1:
            raise InvalidError(
                "too_many_terms", f"The features have too many levels for {self.type}. Pool rare ones, or use fewer."
            )
        base_rate = np.full(len(design.y), intercepts[design.positive or 0])
        offsets, intercepts = (None, intercepts) if start is None else (start - base_rate, np.zeros(2))
        grown = grow(design, slots, views, splits, settings.for_lightgbm(most_rounds), offsets)

        trees = [tree for model in grown.models for tree in trees_in(model)]
        with_splits = [index for index, tree in enumerate(trees) if tree["num_leaves"] != "1"]
        rounds, loss, base_loss = len(grown.losses), grown.losses[-1], starting_loss(design, splits, offsets)
        if not with_splits or 2 * sum(len(held) for _, held in splits) * (base_loss - loss) < CHANCE_DEVIANCE:
            fitted = FittedTrees(features, np.zeros(len(features)), intercepts, design.positive, None, 0, base_loss)
            return Fit(fitted, settings, [BASE_RATE], None if design.positive is None else base_rate)
        forest = forest_of([trees[it] for it in with_splits], outputs.take(with_splits, mode="wrap"), views, features)
        forest = replace(forest, values=forest.values / len(splits))
        forest = with_rare_values_average(forest, features, slots, design, most_trees)
        forest = replace(forest, shares=_shares(forest, features, slots, design))
        gains = np.bincount([view.column for view in views], grown.gains)
        held_out = grown.held_out
        if held_out is not None:
            # Trees that fit their own rows closely understate the rarer class on new ones.
            held_out += base_rate if start is None else start
            held_out += (shift := shift_to_base_rate(design, held_out))
            intercepts[design.positive] += shift
        fitted = FittedTrees(features, gains / gains.sum(), intercepts, design.positive, forest, rounds, loss)
        notices = [_still_improving(rounds, self.max_rounds, loss)] if rounds == most_rounds else []
        return Fit(fitted, settings, notices, held_out)

    def for_lightgbm(self, rounds: int) -> dict[str, Any]:
        return {
            "num_iterations": rounds,
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaves,
            "max_depth": self.max_depth,
            "min_data_in_leaf": self.min_leaf_rows,
            "min_data_per_group": self.min_leaf_rows,
            "lambda_l2": 2 * self.ridge,
            "max_delta_step": MAX_LEAF_VALUE,
            "feature_fraction_bynode": self.feature_share,
        }


class BoostedTrees(TreeSettings, frozen=True):
    """A sum of small trees, each fitted to the errors of those before, until held-out rows stop improving."""

    guide = Guide(
        title="Boosted trees",
        choose_when="Accuracy comes first, or you want a challenger that shows what a readable model gives up. It "
        "finds interactions and sharp thresholds by itself, takes any number of classes, and needs no tuning. It "
        "gains most with many rows; if it does no better than additive, choose that.",
        cost="Linear in rows, times the rounds that the data supports.",
    )
    forms = (FittedTrees,)
    two_classes_only = False
    type: Literal["boosted_trees"] = Field(default="boosted_trees", description="Gradient-boosted trees.")

    def _fit(self, design: Design) -> Fit:
        if design.positive is None and (held := [it.name for it in design.predictors if it.monotone]):
            raise InvalidError(
                "needs_two_classes",
                f"monotone holds the positive class's probability, and with {len(design.classes)} classes there is "
                f"none. Remove it from {listing(held)}.",
            )
        return self.boost(design)


def _shares(forest: Forest, features: Sequence[Slots], slots: Ints, design: Design) -> Floats:
    """The weighted share of all training rows that reaches each leaf."""
    finder, trees = LeafFinder(forest, list(map(len, features))), len(forest.outputs)
    totals = np.zeros(finder.size)
    for rows in slices(len(slots), max(256, block_rows(trees))):
        weights = None if design.weights is None else design.weights[rows].repeat(trees)
        totals += np.bincount(finder.find(slots[rows]).ravel(), weights, finder.size)
    shares: Floats = totals[finder.cells] / design.row_weights.sum()
    return np.minimum(shares, 1)


def _still_improving(rounds: int, max_rounds: int, loss: float) -> Notice:
    if loss < FLAWLESS_LOSS:
        return Notice(
            code="not_converged",
            message=f"After {rounds:,} rounds the trees tell held-out rows apart almost without error. Check for a "
            "column that leaks the target.",
        )
    remedy = "Raise max_rounds or learning_rate" if rounds == max_rounds else "No more trees fit; raise learning_rate"
    return Notice(
        code="not_converged",
        message=f"Held-out rows were still improving after {rounds:,} rounds. {remedy} for a little more accuracy.",
    )
