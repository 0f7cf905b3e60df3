"""Choosing among classifiers, by their log loss on rows held out within training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.additive.additive import Additive
from oddsmith.classifiers.auto import Auto
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.blend import Blend
from oddsmith.classifiers.linear.logistic import Logistic
from oddsmith.classifiers.numerics.folds import FOLDS, assign_folds
from oddsmith.classifiers.scorecard.scorecard import Scorecard
from oddsmith.classifiers.trees.boosted_trees import BoostedTrees
from oddsmith.classifiers.whole_features import two_class_scores
from oddsmith.errors import InvalidError
from oddsmith.metrics.figures import measure
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress, parallel_map
from oddsmith.scoring.choices import LeaderboardEntry
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.cases import Cases
from oddsmith.training.checks import check_direction
from oddsmith.training.fitting import fit_classifier

PAIRS = 30


class _Tried(NamedTuple):
    """A fit to all the rows, and each row's held-out probabilities (n, classes) unless the rows are too few."""

    model: Model
    held_out: Floats | None


def entrants(recipe: Recipe, cases: Cases) -> list[Classifier]:
    """Lists the classifiers that `auto` tries. The first is the one to use where none can be judged."""
    assert isinstance(recipe.classifier, Auto), "only `auto` chooses"
    form, logistic = recipe.classifier.form, Logistic(ridge=1)
    if form == "scorecard":
        return [Scorecard()]
    if cases.positive is None:
        return [logistic, BoostedTrees()] if form == "any" else [logistic]
    # Other steps are either beyond a logistic model, or ignored by the rest and said to be.
    is_plain = all(set(it.steps) <= {"special", "pool"} for it in recipe.transforms.values())
    readable = [Additive(pairs=PAIRS), Scorecard(), *([logistic] if is_plain else [])]
    return [*readable, BoostedTrees(), Blend()] if form == "any" else readable


def best_of(classifiers: Sequence[Classifier], recipe: Recipe, cases: Cases, progress: Progress) -> Model:
    """Fits the best of the classifiers. One that refuses these rows is passed over, unless all do."""
    tried, refusals = [], []
    for index, classifier in enumerate(classifiers):
        progress(index / len(classifiers), f"Trying {classifier.type}")
        try:
            tried.append(_try(recipe.model_copy(update={"classifier": classifier}), cases))
        except InvalidError as refusal:
            refusals.append(refusal)
    if not tried:
        raise refusals[0]
    entries = _entries(tried, cases)
    best, *others = sorted(range(len(tried)), key=lambda index: entries[index].log_loss or np.inf)
    leaderboard = (entries[best].model_copy(update={"chosen": True}), *(entries[index] for index in others))
    return replace(tried[best].model, leaderboard=leaderboard)


def _try(recipe: Recipe, cases: Cases) -> _Tried:
    check_direction(recipe, cases.classes)
    model, log_odds = fit_classifier(recipe, cases)
    if log_odds is not None and cases.positive is not None:
        return _Tried(model, two_class_scores(log_odds, cases.positive).probabilities)
    return _Tried(model, _cross_validated(recipe, cases))


def _cross_validated(recipe: Recipe, cases: Cases) -> Floats | None:
    fold = assign_folds(cases.y, FOLDS, recipe.seed, cases.groups)
    parts = [np.flatnonzero(fold == held) for held in np.unique(fold)]

    def predict(rows: Ints) -> Floats:
        model, _ = fit_classifier(recipe, cases.take(np.delete(np.arange(len(cases)), rows)))
        return model.predict(cases.values[rows]).probabilities

    if len(parts) < 2:
        return None
    try:
        return np.concatenate(list(parallel_map(predict, parts)))[np.concatenate(parts).argsort()]
    except InvalidError:  # A fold may lack a class.
        return None


def _entries(tried: Sequence[_Tried], cases: Cases) -> list[LeaderboardEntry]:
    """Judges all on the same rows: on a large table, a classifier may hold out only some."""
    rows = np.ones(len(cases), dtype=bool)
    for it in tried:
        rows &= True if it.held_out is None else ~np.isnan(it.held_out[:, 0])
    weights = None if cases.weights is None else cases.weights[rows]

    def entry(it: _Tried) -> LeaderboardEntry:
        auc = log_loss = None
        if it.held_out is not None:
            predictions = Predictions.by_threshold(it.held_out[rows], cases.positive, 0.5)
            figures = measure(Tally.of(cases.classes, cases.positive, cases.y[rows], predictions, weights))
            auc, log_loss = figures["auc"], figures["log_loss"]
        return LeaderboardEntry(type=it.model.classifier.type, auc=auc, log_loss=log_loss, chosen=False)

    return list(map(entry, tried))
