"""The one recipe: impute, encode, standardise, expand, tune, fit. Training and every resample go through `fit`."""

from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from app.arrays import Floats, Mask
from app.classifiers.base import Design
from app.classifiers.numerics.folds import assign_folds
from app.errors import InvalidError
from app.limits import Limits
from app.metrics.figures import loss, measure
from app.metrics.predictions import Predictions
from app.metrics.tally import Tally
from app.modelling.explain.background import summarise
from app.modelling.model import Model
from app.modelling.population import Distribution, Population, steady
from app.modelling.recipe import Recipe, Tune
from app.modelling.training.cases import Cases, prepare
from app.modelling.training.preprocessing import fit_encoder
from app.modelling.transforms.encoding import Encoder
from app.modelling.tuning import GridPoint, Tuning
from app.parallel import Progress, no_progress, parallel_map

if TYPE_CHECKING:
    from app.tabular.table import Table


class Trained(NamedTuple):
    model: Model
    cases: Cases
    predictions: Predictions


def train(table: "Table", recipe: Recipe, limits: Limits, progress: Progress = no_progress) -> Trained:
    """A model to keep: it also describes its training rows, and its recipe names its features."""
    cases, warnings = prepare(table, recipe, limits)
    # Counted before incomplete rows are dropped, or a model's own dataset would seem to have drifted.
    missing = [table.columns[feature.name].missing / len(table) for feature in cases.features]
    del table  # It is as large as the cases, and the caller may have let go of it.
    recipe = recipe.model_copy(update={"features": [feature.name for feature in cases.features]})
    model = fit(recipe, cases, progress)
    predictions = model.predict(cases.values)
    described = _population(model.encoder, cases, missing, predictions)
    return Trained(replace(model, warnings=(*warnings, *model.warnings), described=described), cases, predictions)


def fit(recipe: Recipe, cases: Cases, progress: Progress = no_progress) -> Model:
    tuning = _tune(recipe, recipe.tune, cases, progress) if recipe.tune else None
    settled = recipe.with_settings(tuning.chosen) if tuning else recipe
    encoder, x, dropped = fit_encoder(settled, cases)
    fitted, settings, warnings = settled.classifier.fit(_design(recipe, cases, encoder, x))
    support = fitted.support_vectors()
    return Model(
        recipe=recipe,
        classifier=settings,
        encoder=encoder,
        fitted=fitted,
        classes=cases.classes,
        positive=cases.positive,
        rows=len(cases),
        warnings=(*dropped, *warnings),
        tuning=tuning,
        support_rows=None if support is None else cases.rows[support.positions],
    )


def design(recipe: Recipe, cases: Cases) -> Design:
    """What an untuned recipe gives its classifier."""
    encoder, x, _ = fit_encoder(recipe, cases)
    return _design(recipe, cases, encoder, x)


def _design(recipe: Recipe, cases: Cases, encoder: Encoder, x: Floats) -> Design:
    return Design(x, cases.y, cases.classes, encoder.names, cases.positive, cases.groups, recipe.seed)


def _tune(recipe: Recipe, tune: Tune, cases: Cases, progress: Progress) -> Tuning:
    """Every combination meets the same folds, and is judged on its pooled held-out predictions."""
    metric = tune.metric or ("error" if cases.positive is None else "auc")
    fold = assign_folds(cases.y, tune.folds, recipe.seed, cases.groups)
    held_out = [fold == k for k in np.unique(fold)]
    truth, combinations = np.concatenate([cases.y[rows] for rows in held_out]), tune.combinations()
    if len(held_out) < 2:
        raise InvalidError("too_many_folds", "All rows are in one group, so none can be held out for tuning.")

    def predict(task: tuple[Recipe, Mask]) -> Predictions | InvalidError:
        candidate, rows = task
        try:
            return fit(candidate, cases.take(np.flatnonzero(~rows))).predict(cases.values[rows])
        except InvalidError as refusal:
            return refusal

    answers = parallel_map(predict, product(map(recipe.with_settings, combinations), held_out))
    points = []
    for settings in combinations:
        folds = [next(answers) for _ in held_out]
        if refusal := next((found for found in folds if isinstance(found, InvalidError)), None):
            points.append(GridPoint(settings=settings, value=None, error=refusal.detail))
        else:
            pooled = Predictions.join([found for found in folds if isinstance(found, Predictions)])
            figures = measure(Tally.of(cases.classes, cases.positive, truth, pooled))
            points.append(GridPoint(settings=settings, value=figures[metric]))
        progress(len(points) / (len(combinations) + 1 / len(held_out)))
    best = min(points, key=lambda point: loss(metric, point.value))
    if best.value is None:
        raise InvalidError("tuning_failed", f"No combination of the grid could be judged. {best.error or ''}".strip())
    return Tuning(metric=metric, folds=len(held_out), chosen=best.settings, trials=points)


def _population(encoder: Encoder, cases: Cases, missing: list[float], predictions: Predictions) -> Population:
    blocks = (cases.values[start : start + encoder.block_rows] for start in range(0, len(cases), encoder.block_rows))
    term_sums = np.sum([encoder.encode(block).sum(axis=0) for block in blocks], axis=0)
    background, weights = summarise(encoder, cases.values, cases.y)
    columns = zip(cases.values.T, (feature.levels for feature in cases.features), missing, strict=True)
    return Population(
        term_means=(term_sums / len(cases)).tolist(),
        background=background.tolist(),
        background_weights=weights.tolist(),
        features=list(parallel_map(lambda column: Distribution.of(*column), columns)),
        probabilities=[Distribution.of(steady(column)) for column in predictions.probabilities.T],
    )
