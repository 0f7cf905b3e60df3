"""The one recipe: features' steps, expansion, tuning and the fit. Training and every resample go through `fit`."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Mask
from oddsmith.classifiers.design import Design, Predictor
from oddsmith.classifiers.numerics.coded import CodedMatrix, Matrix
from oddsmith.classifiers.numerics.folds import assign_folds
from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.metrics.figures import loss, measure
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress, no_progress, parallel_map
from oddsmith.scoring.explain.background import summarise
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.model import Model
from oddsmith.scoring.population import Distribution, Population, as_binned, round_for_binning
from oddsmith.scoring.recipe import Recipe, Tune
from oddsmith.scoring.transforms.chain import Chain
from oddsmith.scoring.transforms.encoding import Encoder
from oddsmith.scoring.transforms.steps.pool import Pool
from oddsmith.scoring.tuning import GridPoint, Tuning
from oddsmith.training.cases import Cases, prepare
from oddsmith.training.preprocessing import fit_encoder

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class Trained(NamedTuple):
    model: Model
    cases: Cases
    predictions: Predictions


def train(table: "Table", recipe: Recipe, limits: Limits, progress: Progress = no_progress) -> Trained:
    """A model to keep: it also describes its training rows, and its recipe names its features."""
    cases, warnings = prepare(table, recipe, limits)
    names = [feature.name for feature in cases.features]
    # Counted before incomplete rows are dropped, or a model's own dataset would seem to have drifted.
    missing = [table.columns[name].missing / len(table) for name in names]
    reading = ModelReading.of(list(table.columns.values()), table.missing_values, [recipe.target, *names])
    del table  # It is as large as the cases, and the caller may have let go of it.
    recipe = recipe.model_copy(update={"features": names})
    model = fit(recipe, cases, progress)
    predictions = model.predict_ranked(cases.values)
    described = _population(model, cases, missing, predictions)
    model = replace(model, warnings=(*warnings, *model.warnings), described=described, reading=reading)
    return Trained(model, cases, predictions)


def fit(recipe: Recipe, cases: Cases, progress: Progress = no_progress, near: Model | None = None) -> Model:
    """`near` is a fit of the same recipe to similar rows. It may shorten the way to the answer, but never moves it."""
    tuning = _tune(recipe, recipe.tune, cases, progress) if recipe.tune else None
    settled = recipe.with_settings(tuning.chosen) if tuning else recipe
    encoder, x, dropped = fit_encoder(settled, cases)
    fitted, settings, warnings = settled.classifier.fit(_design(recipe, cases, encoder, x, near))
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


def design(recipe: Recipe, cases: Cases, near: Model | None = None) -> Design:
    """What an untuned recipe gives its classifier."""
    encoder, x, _ = fit_encoder(recipe, cases)
    return _design(recipe, cases, encoder, x, near)


def _design(recipe: Recipe, cases: Cases, encoder: Encoder, x: Matrix, near: Model | None) -> Design:
    # A fit that has no optimum stops wherever it has got to, so that would depend on where it began.
    is_near = near and getattr(near.fitted, "converged", False) and near.encoder.terms == encoder.terms
    return Design(
        x=x.dense if isinstance(x, CodedMatrix) else x,
        coded=x if isinstance(x, CodedMatrix) else None,
        y=cases.y,
        classes=cases.classes,
        terms=encoder.names,
        positive=cases.positive,
        groups=cases.groups,
        seed=recipe.seed,
        predictors=tuple(map(partial(_predictor, recipe), encoder.features, encoder.chains)),
        weights=None if cases.weights is None else cases.weights / cases.weights.mean(),
        start=near.fitted if near and is_near and not encoder.rescales else None,
    )


def _predictor(recipe: Recipe, feature: Feature, chain: Chain) -> Predictor:
    transform = recipe.transform_of(feature.name)
    monotone = {"increasing": 1, "decreasing": -1, None: 0}[transform.monotone]
    pools = any(isinstance(step, Pool) for step in chain.steps)
    return Predictor(feature.name, chain.levels(feature), feature.special, transform.cuts, monotone, pools)


def _tune(recipe: Recipe, tune: Tune, cases: Cases, progress: Progress) -> Tuning:
    """Every combination meets the same folds, and is judged on its pooled held-out predictions."""
    metric = tune.metric or ("error" if cases.positive is None else "auc")
    fold = assign_folds(cases.y, tune.folds, recipe.seed, cases.groups)
    held_out = [fold == k for k in np.unique(fold)]
    order, combinations = np.concatenate([np.flatnonzero(rows) for rows in held_out]), tune.combinations()
    weights = None if cases.weights is None else cases.weights[order]
    if len(held_out) < 2:
        raise InvalidError("too_many_folds", "All rows are in one group, so none can be held out for tuning.")

    def predict(task: tuple[Recipe, Mask]) -> Predictions | InvalidError:
        candidate, rows = task
        try:
            return fit(candidate, cases.take(np.flatnonzero(~rows))).predict_ranked(cases.values[rows])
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
            figures = measure(Tally.of(cases.classes, cases.positive, cases.y[order], pooled, weights))
            points.append(GridPoint(settings=settings, value=figures[metric]))
        progress(len(points) / (len(combinations) + 1 / len(held_out)))
    best = min(points, key=lambda point: loss(metric, point.value))
    if best.value is None:
        raise InvalidError("tuning_failed", f"No combination of the grid could be judged. {best.error or ''}".strip())
    return Tuning(metric=metric, folds=len(held_out), chosen=best.settings, trials=points)


def _population(model: Model, cases: Cases, missing: list[float], predictions: Predictions) -> Population:
    encoder = model.encoder

    def distribution(index: int) -> Distribution:
        feature = cases.features[index]
        values, levels = as_binned(feature, encoder.chains[index], cases.values[:, index])
        return Distribution.of(values, levels, missing[index], feature.special)

    shares = np.ones(len(cases)) if cases.weights is None else cases.weights
    shares = shares / shares.sum()
    blocks = (slice(start, start + encoder.block_rows) for start in range(0, len(cases), encoder.block_rows))
    parts = ((shares[rows], encoder.encode_for(model.classifier, cases.values[rows])) for rows in blocks)
    term_means = sum(x.sums(own) if isinstance(x, CodedMatrix) else own @ x for own, x in parts)
    background, weights = summarise(cases.features, cases.values, cases.y)
    return Population(
        # NaN only for classifiers that take whole features, which never use these means.
        term_means=np.nan_to_num(term_means).tolist(),
        background=background.tolist(),
        background_weights=weights.tolist(),
        features=list(parallel_map(distribution, range(len(cases.features)))),
        probabilities=[Distribution.of(round_for_binning(column)) for column in predictions.probabilities.T],
        positive_share=None if cases.positive is None else float(shares @ (cases.y == cases.positive)),
    )
