"""Each feature's effect on the log-odds, for a model that is additive in its features."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InvalidError
from oddsmith.scoring.explain.attribution import attribute, is_additive
from oddsmith.scoring.inputs.levels import number_label
from oddsmith.scoring.model import Model
from oddsmith.scoring.population import as_binned
from oddsmith.scoring.transforms.steps.missing_level import MISSING

_POINTS_PER_INTERVAL = 6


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
    return model.fitted.main_effects() is not None or is_additive(model)


def effects(model: Model) -> list[Effect]:
    """Gives each feature's own effect, apart from any pairs. The most important comes first."""
    model = replace(model, fitted=model.fitted.main_effects() or model.fitted)
    if not is_additive(model):
        raise InvalidError(
            "not_additive",
            f"In this {model.classifier.type} model a feature's effect depends on the other features or on the class, "
            "so it has no one curve. Explain single rows instead.",
        )
    return sorted((_effect(model, index) for index in range(len(model.features))), key=lambda it: -it.importance)


def _effect(model: Model, index: int) -> Effect:
    feature, distribution = model.features[index], model.population.features[index]

    def log_odds_at(values: Floats) -> Floats:
        rows = np.tile(model.typical_values, (len(values), 1))
        rows[:, index] = values
        return attribute(model, rows).contributions[:, index]

    points = _categories(model, index)
    at_points = log_odds_at(np.array([value for _, value, _ in points])).tolist()
    categories = [Category(label, effect, share) for (label, _, share), effect in zip(points, at_points, strict=True)]
    importance = sum(abs(category.log_odds) * category.share for category in categories)
    if feature.min is None or feature.max is None:
        return Effect(feature.name, importance, np.empty(0), np.empty(0), np.empty(0), categories)

    percentiles = np.array(distribution.percentiles or [feature.min, *distribution.edges, feature.max])
    percentiles = np.sort(percentiles.clip(feature.min, feature.max))
    grid = np.linspace(percentiles[:-1], percentiles[1:], _POINTS_PER_INTERVAL)
    cuts = np.array(model.recipe.transform_of(feature.name).cuts or ())
    values = np.union1d(grid, np.append(cuts, np.nextafter(cuts, np.inf)).clip(feature.min, feature.max))
    values = values[~np.isin(values, feature.special)]
    log_odds = log_odds_at(values)
    ordinary_share = 1 - sum(category.share for category in categories)
    importance += ordinary_share * float(np.abs(np.interp(grid, values, log_odds)).mean())
    return Effect(feature.name, importance, values, log_odds, percentiles, categories)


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
