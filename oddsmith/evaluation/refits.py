"""Repeating a model's recipe on some of its rows."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import Refitter
from oddsmith.classifiers.design import Design
from oddsmith.errors import Notice
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.model import Model
from oddsmith.scoring.plan import log_odds_of
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.transforms.settings import TRAITS
from oddsmith.training import fitting
from oddsmith.training.cases import Cases

# The only settings under which refits may share one encoding. Any other, such as one that chooses or derives features,
# may learn from the rows, so a recipe that uses it is run whole in every refit.
_LEARN_NOTHING = {
    "target", "positive_class", "features", "exclude", "categorical", "classifier", "transforms", "expand",
    "standardize", "missing", "unseen", "weight_column", "group_column", "protected", "threshold", "grades",
    "policy", "seed",
}  # fmt: skip


class Refits:
    """Takes the classifier's shortcut where that gives the recipe's own answer, and otherwise runs the recipe."""

    def __init__(self, model: Model, cases: Cases) -> None:
        self.model = model
        self.cases = cases
        self._warnings: dict[int, tuple[Notice, ...]] = {}
        self._design = _fixed_design(model, cases)

    @cached_property
    def shortcut(self) -> Refitter | None:
        return self.model.recipe.classifier.refitter(self._design) if self._design else None

    def leave_one_out(self) -> Predictions | None:
        """Every row's prediction in closed form, if there is one."""
        probabilities = self.model.recipe.classifier.leave_one_out(self._design) if self._design else None
        return None if probabilities is None else self._labelled(probabilities)

    def predict(self, index: int, copies: Ints, rows: Ints | slice) -> Predictions:
        """Refit `index` learns from each case `copies` times, and predicts these rows."""
        probabilities = self.shortcut(copies.astype(np.float64), rows) if self.shortcut else None
        if probabilities is not None:
            return self._labelled(probabilities)
        refit = fitting.fit(
            self.model.recipe, self.cases.take(np.repeat(np.arange(len(copies)), copies)), near=self.model
        )
        self._warnings[index] = refit.warnings
        refit = replace(refit, decision_settings=self.model.decision_settings.model_copy(update={"policy": None}))
        return refit.predict_ranked(self.cases.values_for(refit, rows))

    def warnings(self, total: int) -> list[Notice]:
        """Returns one warning of each kind that the refits raised and the model did not, in its commonest words."""
        own = {notice.code for notice in self.model.warnings}
        refits: defaultdict[str, set[int]] = defaultdict(set)
        messages: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for index, notices in sorted(self._warnings.items()):
            for notice in notices:
                refits[notice.code].add(index)
                messages[notice.code][notice.message] += 1
        return [
            Notice(code=code, message=f"In {len(refits[code])} of {total} refits: {said.most_common(1)[0][0]}")
            for code, said in messages.items()
            if code not in own
        ]

    def _labelled(self, probabilities: Floats) -> Predictions:
        model = self.model
        if model.positive is None:
            return Predictions.by_threshold(probabilities, None, None)
        log_odds = log_odds_of(probabilities)
        if model.recalibration:
            log_odds = model.recalibration.moved_log_odds(log_odds, model.positive)
            probabilities = model.recalibration.apply(probabilities, model.positive)
        labelled = Predictions.by_threshold(probabilities, model.positive, model.threshold)
        return labelled._replace(log_odds=log_odds)


def may_have_shortcut(recipe: Recipe) -> bool:
    """Says whether refits may share one encoding of all the rows, which must tell them nothing of those held out.

    A tuned or penalised fit depends on what its own rows make of the grid and of the columns' scales.
    """
    learns = any(TRAITS[step].learns for transform in recipe.transforms.values() for step in transform.steps)
    asked = recipe.model_dump(exclude=_LEARN_NOTHING, exclude_defaults=True)
    return not asked and recipe.classifier.drops_redundant and not learns


def may_have_closed_form(recipe: Recipe) -> bool:
    return may_have_shortcut(recipe) and recipe.classifier.has_closed_leave_one_out


def _fixed_design(model: Model, cases: Cases) -> Design | None:
    """The design of all the cases, if encoding them once gives what encoding each refit's rows would."""
    recipe = model.recipe
    # Beside its indicator, the value that fills a blank changes the coefficients but no probability.
    fill_is_moot = recipe.missing == "indicate" and recipe.degree == 1
    if not may_have_shortcut(recipe) or (not fill_is_moot and np.isnan(cases.values).any()):
        return None
    return fitting.design(recipe, cases, near=model)
