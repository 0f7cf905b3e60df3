"""Choosing among classifiers, by their log loss on rows held out within training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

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
CLEAR_LEAD = 2.0  # in standard errors of the paired difference in log loss


def entrants(recipe: Recipe, cases: Cases) -> list[Classifier]:
    """Lists the classifiers that `auto` tries.

    The first is the favourite: it shrinks toward the simpler ones by itself, so it is seldom far from the best.
    """
    assert isinstance(recipe.classifier, Auto), "only `auto` chooses"
    form, logistic = recipe.classifier.form, Logistic(ridge=1)
    if form == "scorecard":
        return [Scorecard()]
    if cases.positive is None:
        return [logistic, BoostedTrees()] if form == "any" else [logistic]
    # Other steps are either beyond a logistic model, or ignored by the rest and said to be.
    is_plain = all(set(it.steps) <= {"special", "pool"} for it in recipe.transforms.values())
    readable = [Additive(pairs=PAIRS), Scorecard(), *([logistic] if is_plain else [])]
    return [Blend(), BoostedTrees(), *readable] if form == "any" else readable


def best_of(classifiers: Sequence[Classifier], recipe: Recipe, cases: Cases, progress: Progress) -> Model:
    """Fits each classifier, and keeps the first unless another is clearly better.

    One that refuses these rows is passed over, unless all do.
    """
    tried, refusals = [], []
    for index, classifier in enumerate(classifiers):
        progress(index / len(classifiers), f"Trying {classifier.type}")
        try:
            tried.append(_try(recipe.model_copy(update={"classifier": classifier}), cases))
        except InvalidError as refusal:
            refusals.append(refusal)
    if not tried:
        raise refusals[0]
    models = {model.classifier.type: model for model, _ in tried}
    held_out = {model.classifier.type: found for model, found in tried if found is not None}
    if not held_out:
        entries = [LeaderboardEntry(type=kind, auc=None, log_loss=None, chosen=False) for kind in models]
        entries[0] = entries[0].model_copy(update={"chosen": True, "note": "The rows were too few to hold any out."})
    else:
        entries = _leaderboard(held_out, cases)
    return replace(models[next(it.type for it in entries if it.chosen)], leaderboard=tuple(entries))


def _try(recipe: Recipe, cases: Cases) -> tuple[Model, Floats | None]:
    """Returns a fit to all the rows, and each row's held-out probabilities (n, classes) unless they are too few."""
    check_direction(recipe, cases.classes)
    model, log_odds = fit_classifier(recipe, cases)
    if log_odds is not None and cases.positive is not None:
        return model, two_class_scores(log_odds, cases.positive).probabilities
    return model, _cross_validated(recipe, cases)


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


def _leaderboard(held_out: Mapping[str, Floats], cases: Cases) -> list[LeaderboardEntry]:
    """Ranks the types, of which the first is the favourite, on the rows that all held out."""
    rows = np.flatnonzero(np.all([~np.isnan(it[:, 0]) for it in held_out.values()], axis=0))
    y, weights = cases.y[rows], np.ones(len(rows)) if cases.weights is None else cases.weights[rows]
    units = np.arange(len(rows)) if cases.groups is None else cases.groups[rows]
    losses = {kind: -np.log(it[rows, y].clip(min=1e-15)) for kind, it in held_out.items()}
    favourite, ranked = next(iter(losses)), sorted(losses, key=lambda kind: weights @ losses[kind])

    def is_clearly_better(kind: str) -> bool:
        gains = losses[favourite] - losses[kind]
        scatter = np.bincount(units, weights * (gains - np.average(gains, weights=weights)))
        return bool(weights @ gains > CLEAR_LEAD * np.linalg.norm(scatter) + 1e-9)

    chosen = next(filter(is_clearly_better, ranked), favourite)

    def entry(kind: str) -> LeaderboardEntry:
        predictions = Predictions.by_threshold(held_out[kind][rows], cases.positive, 0.5)
        auc = measure(Tally.of(cases.classes, cases.positive, y, predictions, weights))["auc"]
        is_ahead = ranked.index(kind) < ranked.index(chosen)
        return LeaderboardEntry(
            type=kind,
            auc=auc,
            log_loss=np.average(losses[kind], weights=weights),
            chosen=kind == chosen,
            note=f"Its lead over {favourite} is within noise." if is_ahead else None,
        )

    return list(map(entry, ranked))
