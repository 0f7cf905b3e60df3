"""Trying out other bins on a card."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from app.schemas.models import ModelVersion
from app.services.analysis import training_rows
from app.services.context import Context
from app.services.registry import datasets, loading
from oddsmith.arrays import Floats
from oddsmith.classifiers.scorecard.card import FittedScorecard
from oddsmith.errors import Notice
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.recipe import Recipe
from oddsmith.training import checks
from oddsmith.training.cases import Cases
from oddsmith.training.fitting import fit_classifier

_STOPS = 50


class Level(NamedTuple):
    name: str
    rows: int
    positive_rate: float


class BinsPreview(NamedTuple):
    characteristic: dict[str, Any]
    """As in a card's summary."""
    left_out: str | None
    levels: list[Level] | None
    """A categorical feature's, safest first."""
    stops: list[float]
    """A number's round quantiles, to which a cut can be moved."""
    warnings: list[Notice]


def preview(context: Context, version: ModelVersion, recipe: Recipe, feature: str) -> BinsPreview:
    """Fit the card again on its own rows and features, by `recipe`, and describe one feature."""
    assert version.dataset is not None, "an imported card has no rows to be fitted on"
    dataset = datasets.get(context, version.dataset.id)
    checks.check(recipe, dataset.columns, dataset.rows, context.settings, dataset.reading.missing_values)
    model = loading.resolve(context, version.reference).model
    cases = training_rows.cases_of(context, version, replace(model, recipe=recipe))
    card, index = fit_classifier(recipe, cases)[0], model.feature_names.index(feature)
    assert isinstance(card.fitted, FittedScorecard), "the recipe is a card's"
    found, described, values = card.fitted.characteristics[index], cases.features[index], cases.values[:, index]
    return BinsPreview(
        found.summary(),
        found.left_out,
        _levels(described, values, cases) if described.levels else None,
        [] if described.levels else _stops(values[~np.isnan(values) & ~np.isin(values, described.special)]),
        [it for it in card.warnings if it.code == "bins_pooled"],
    )


def _levels(feature: Feature, codes: Floats, cases: Cases) -> list[Level]:
    names, known = feature.levels or (), codes >= 0
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights
    rows, total, positive = (
        np.bincount(codes[known].astype(np.int64), it[known], len(names)).tolist()
        for it in (np.ones(len(cases)), weights, weights * (cases.y == cases.positive))
    )
    levels = [Level(name, int(rows[at]), positive[at] / total[at]) for at, name in enumerate(names) if rows[at]]
    return sorted(levels, key=lambda it: it.positive_rate)


def _stops(values: Floats) -> list[float]:
    """Give quantiles, with the fewest digits that keep them apart."""
    if not len(values):
        return []
    quantiles = np.unique(np.quantile(values, np.arange(1, _STOPS) / _STOPS, method="lower")).tolist()
    roundings = (sorted({float(f"{it:.{digits}g}") for it in quantiles}) for digits in range(2, 18))
    return [it for it in next(it for it in roundings if len(it) == len(quantiles)) if it < values.max()]
