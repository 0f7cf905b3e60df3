"""An additive model plus boosted trees, in log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Literal

from pydantic import Field

from oddsmith.arrays import Floats
from oddsmith.classifiers.additive.additive import Additive
from oddsmith.classifiers.additive.curves import FittedAdditive
from oddsmith.classifiers.base import Fit, Guide
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Summary
from oddsmith.classifiers.parameters import Number
from oddsmith.classifiers.trees.boosted_trees import TreeSettings
from oddsmith.classifiers.trees.fitted import FittedTrees
from oddsmith.classifiers.whole_features import BASE_RATE, LogOddsFitted, shift_to_base_rate
from oddsmith.sql import Query, SqlScore


@dataclass(frozen=True, eq=False)
class FittedBlend(LogOddsFitted):
    """The sum of two forms' log-odds, and so of their contributions."""

    form = "blend"
    additive: FittedAdditive
    trees: FittedTrees

    def is_sound(self) -> bool:
        return super().is_sound() and self.positive == self.additive.positive == self.trees.positive

    def positive_log_odds(self, x: Floats) -> Floats:
        return self.additive.positive_log_odds(x) + self.trees.log_odds(x) * (1 if self.positive else -1)

    def positive_log_odds_one(self, row: Sequence[float]) -> float:
        return self.additive.positive_log_odds_one(row) + self.trees.positive_log_odds_one(row)

    def contributions(self, x: Floats) -> tuple[float, Floats]:
        (baseline, parts), of_trees = self.additive.contributions(x), self.trees.contributions(x)
        assert of_trees is not None, "there are two classes"
        return baseline + of_trees[0], parts + of_trees[1]

    def contributions_one(self, row: Sequence[float]) -> tuple[float, list[float]]:
        (baseline, parts), of_trees = self.additive.contributions_one(row), self.trees.contributions_one(row)
        assert of_trees is not None, "there are two classes"
        return baseline + of_trees[0], list(map(add, parts, of_trees[1]))

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        return SqlScore(f"({self.additive.sql(columns, query).log_odds} + {self.trees.sql(columns, query).log_odds})")

    def has_sql(self, columns: int) -> bool:
        return True

    @property
    def cost_per_row(self) -> int:
        return self.additive.cost_per_row + self.trees.cost_per_row

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        return self.additive.summary(classes, terms) | self.trees.summary(classes, terms)


class Blend(TreeSettings, frozen=True):
    """A share of an additive model's log-odds, plus boosted trees that are grown from there."""

    guide = Guide(
        title="Additive model plus boosted trees",
        choose_when="Accuracy comes first, and there are two classes. The curves carry the smooth effects, which trees "
        "fit roughly, and the trees add interactions. It usually matches the better of the two, or beats both.",
        cost="That of additive, plus that of boosted_trees.",
    )
    forms = (FittedBlend,)
    type: Literal["blend"] = Field(default="blend", description="Additive model plus boosted trees.")
    additive_share: Number = Field(
        default=0.7, gt=0, le=1, description="How much of the additive model's effects the trees start from."
    )

    def _fit(self, design: Design) -> Fit:
        curves = Additive().fit(design)
        additive = curves.fitted
        assert isinstance(additive, FittedAdditive)
        # Held-out log-odds leave the trees the errors that the curves will make on new rows.
        log_odds = additive.positive_log_odds(design.x) if curves.held_out is None else curves.held_out
        effects = self.additive_share * (log_odds - additive.intercept)
        intercept = shift_to_base_rate(design, effects)
        boosted = self.boost(design, intercept + effects)
        trees = boosted.fitted
        assert isinstance(trees, FittedTrees)
        if trees.forest is not None:
            additive = additive.scaled(self.additive_share, intercept)
        warnings = [it for it in boosted.warnings if it != BASE_RATE]
        warnings += [it for it in curves.warnings if it != BASE_RATE or trees.forest is None]
        fitted = FittedBlend(additive.positive, additive, trees)
        held_out = boosted.held_out if trees.forest and curves.held_out is not None else curves.held_out
        return Fit(fitted, boosted.settings, warnings, held_out)
