"""Repeating a model's recipe on some of its rows."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np

from app.arrays import Floats, Ints
from app.classifiers.base import Design
from app.errors import Notice
from app.metrics.predictions import Predictions
from app.modelling.model import Model
from app.modelling.recipe import Recipe
from app.modelling.training import fitting
from app.modelling.training.cases import Cases

_MESSAGES_PER_CODE = 3


class Refits:
    """Takes the classifier's shortcut where that gives the recipe's own answer, and otherwise runs the recipe."""

    def __init__(self, model: Model, cases: Cases) -> None:
        self.model = model
        self.cases = cases
        self._warnings: dict[int, tuple[Notice, ...]] = {}
        self._design = _fixed_design(model.recipe, cases)

    @cached_property
    def shortcut(self) -> Callable[[Floats], Floats | None] | None:
        return self.model.recipe.classifier.refitter(self._design) if self._design else None

    def leave_one_out(self) -> Predictions | None:
        """Every row's prediction in closed form, if there is one."""
        probabilities = self.model.recipe.classifier.leave_one_out(self._design) if self._design else None
        return None if probabilities is None else self._labelled(probabilities)

    def predict(self, index: int, weights: Ints, rows: Ints | None) -> Predictions:
        """Refit `index` learns from each case `weights` times, and predicts these rows, or all."""
        probabilities = self.shortcut(weights.astype(np.float64)) if self.shortcut else None
        if probabilities is not None:
            return self._labelled(probabilities if rows is None else probabilities[rows])
        refit = fitting.fit(self.model.recipe, self.cases.take(np.repeat(np.arange(len(weights)), weights)))
        self._warnings[index] = refit.warnings
        return refit.predict(self.cases.values if rows is None else self.cases.values[rows])

    def warnings(self, total: int) -> list[Notice]:
        """What the refits warned of and the model itself did not, once for each kind."""
        by_code: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for index, notices in sorted(self._warnings.items()):
            for notice in notices:
                if notice not in self.model.warnings:
                    by_code[notice.code][notice.message].add(index)
        return [
            Notice(
                code=code,
                message=f"In {len(set().union(*messages.values()))} of {total} refits: "
                + " ".join(list(messages)[:_MESSAGES_PER_CODE]),
            )
            for code, messages in by_code.items()
        ]

    def _labelled(self, probabilities: Floats) -> Predictions:
        return Predictions.by_threshold(probabilities, self.model.positive, self.model.threshold)


def may_have_shortcut(recipe: Recipe) -> bool:
    """A tuned or penalised fit depends on what each refit's own rows make of the grid and of the columns' scales."""
    return recipe.tune is None and recipe.classifier.drops_redundant


def may_have_closed_form(recipe: Recipe) -> bool:
    return may_have_shortcut(recipe) and recipe.classifier.has_closed_leave_one_out


def _fixed_design(recipe: Recipe, cases: Cases) -> Design | None:
    """The design of all the cases, if encoding them once gives what encoding each refit's rows would."""
    if not may_have_shortcut(recipe) or np.isnan(cases.values).any():
        return None
    return fitting.design(recipe, cases)
