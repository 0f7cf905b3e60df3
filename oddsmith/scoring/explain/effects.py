"""Each feature's effect on the log-odds, for a model that is explained in them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InvalidError
from oddsmith.scoring.explain.attribution import attribute, is_additive, scale_of
from oddsmith.scoring.inputs.levels import number_label
from oddsmith.scoring.model import Model
from oddsmith.scoring.population import as_binned
from oddsmith.scoring.transforms.steps.missing_level import MISSING

_POINTS_PER_INTERVAL = 6
_POINTS_PER_INTERVAL_OF_TREES = 3  # Each costs a prediction for every background row.


class Category(NamedTuple):
    """A level, a blank or a special code, with its share of the training rows."""

    label: str
    log_odds: float
    share: float


class Effect(NamedTuple):
    """Log-odds are against the average row's, and `importance` is their mean size over the training rows.

    A number has `log_odds` at each of its rising `values`, and its training `percentiles`, evenly spaced from 0 to 100.
    For levels those are empty.
    """

    feature: str
    importance: float
    values: Floats
    log_odds: Floats
    percentiles: Floats
    categories: list[Category]


def has_effects(model: Model) -> bool:
    return scale_of(model) == "log_odds"


def effects(model: Model) -> list[Effect]:
    """Gives each feature's own effect, apart from any pairs, or its mean effect in trees, strongest first."""
    model = replace(model, fitted=model.fitted.main_effects() or model.fitted)
    if not has_effects(model):
        raise InvalidError(
            "not_additive",
            f"In this {model.classifier.type} model a feature's effect depends on the other features or on the class, "
            "so it has no one curve. Explain single rows instead.",
        )
    return sorted((_effect(model, index) for index in range(len(model.features))), key=lambda it: -it.importance)


def _effect(model: Model, index: int) -> Effect:
    feature, distribution = model.features[index], model.population.features[index]
    points = _categories(model, index)
    at_points = _log_odds_at(model, index, np.array([value for _, value, _ in points]))
    values = log_odds = percentiles = np.empty(0)
    # The effect at values that stand for the training rows, and the share of them that each stands for.
    heights, shares = at_points, np.array([share for *_, share in points])
    if feature.min is not None and feature.max is not None:
        percentiles = np.array(distribution.percentiles or [feature.min, *distribution.edges, feature.max])
        percentiles = np.sort(percentiles.clip(feature.min, feature.max))
        steps = _POINTS_PER_INTERVAL if is_additive(model) else _POINTS_PER_INTERVAL_OF_TREES
        grid = np.linspace(percentiles[:-1], percentiles[1:], steps).ravel()
        cuts = np.array(model.recipe.transform_of(feature.name).cuts or ())
        values = np.union1d(grid, np.append(cuts, np.nextafter(cuts, np.inf)).clip(feature.min, feature.max))
        values = values[~np.isin(values, feature.special)]
        log_odds = _log_odds_at(model, index, values)
        heights = np.append(heights, np.interp(grid, values, log_odds))
        shares = np.append(shares, np.full(len(grid), (1 - shares.sum()) / len(grid)))
    mean = 0.0 if is_additive(model) else float(shares @ heights)
    categories = [Category(it[0], height - mean, it[2]) for it, height in zip(points, at_points.tolist(), strict=True)]
    importance = float(shares @ np.abs(heights - mean))
    return Effect(feature.name, importance, values, log_odds - mean, percentiles, categories)


def _log_odds_at(model: Model, index: int, values: Floats) -> Floats:
    """Gives a feature's contribution at these values or, where that depends on the others, its partial dependence."""
    others = model.typical_values[None] if is_additive(model) else np.array(model.population.background)
    rows = np.tile(others, (len(values), 1))
    rows[:, index] = values.repeat(len(others))
    if is_additive(model):
        return attribute(model, rows).contributions[:, index]
    log_odds = model.predict_ranked(rows).log_odds
    assert log_odds is not None, "there are two classes"
    averages: Floats = log_odds.reshape(len(values), len(others)) @ model.population.background_weights
    return averages if model.positive else -averages


def _categories(model: Model, index: int) -> list[tuple[str, float, float]]:
    """Each one's label, a value that has it, and its share of the training rows."""
    feature, distribution = model.features[index], model.population.features[index]
    if feature.levels:
        binned, levels = as_binned(
            feature, model.encoder.chains[index], np.arange(len(feature.levels), dtype=np.float64)
        )
        found = list(
            zip(levels or (), np.unique(binned, return_index=True)[1].tolist(), distribution.shares, strict=False)
        )
    else:
        found = [(number_label(code), code, distribution.share_of(code)) for code in feature.special]
    return found + [(MISSING, np.nan, distribution.missing)] * bool(feature.accepts_missing and distribution.missing)
