"""The one recipe: tuning, searches, features' steps and the fit. Training and every resample go through `fit`."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from oddsmith.arrays import Floats, Mask
from oddsmith.classifiers.design import Design, Predictor
from oddsmith.classifiers.numerics.coded import CodedMatrix, Matrix
from oddsmith.classifiers.numerics.folds import assign_folds
from oddsmith.errors import InvalidError
from oddsmith.metrics.figures import loss, measure
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress, no_progress, parallel_map
from oddsmith.scoring.decision_settings import DecisionSettings
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.levels import find_level
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe, Tune
from oddsmith.scoring.transforms.chain import Chain
from oddsmith.scoring.transforms.encoding import Encoder
from oddsmith.scoring.transforms.steps.pool import Pool
from oddsmith.scoring.transforms.terms import Factor
from oddsmith.scoring.tuning import GridPoint, Tuning
from oddsmith.training.cases import Cases
from oddsmith.training.preprocessing import fit_encoder
from oddsmith.training.special_values import with_found_codes

DIRECTIONS = {"increasing": 1, "decreasing": -1, None: 0}


def fit(recipe: Recipe, cases: Cases, progress: Progress = no_progress, near: Model | None = None) -> Model:
    """Makes every choice that depends on these rows, and fits. The model takes `cases.values_for(model)`.

    `near` is a fit of the same recipe to similar rows. It may shorten the way to the answer, but never moves it.
    """
    tuning = _tune(recipe, recipe.tune, cases, progress) if recipe.tune else None
    settled = recipe.with_settings(tuning.chosen) if tuning else recipe
    cases = with_found_codes(recipe, cases)
    if recipe.searches:
        from oddsmith.training.building.search import search  # SciPy stays out of the API process

        model = search(settled, cases, no_progress if tuning else progress)
    else:
        model = without_unused(fit_classifier(settled, cases, near)[0], cases)
    return replace(model, recipe=recipe, tuning=tuning)


def fit_classifier(recipe: Recipe, cases: Cases, near: Model | None = None) -> tuple[Model, Floats | None]:
    """Fits an untuned recipe's classifier on all the features as they are. The model takes `cases.values`.

    Some classifiers also give each row's held-out log-odds (n,).
    """
    encoder, x, dropped = fit_encoder(recipe, cases)
    fitted, settings, warnings, held_out = recipe.classifier.fit(_design(recipe, cases, encoder, x, near))
    support = fitted.support_vectors()
    model = Model(
        recipe=recipe,
        classifier=settings,
        encoder=encoder,
        fitted=fitted,
        target=recipe.target,
        seed=recipe.seed,
        classes=cases.classes,
        positive=cases.positive,
        rows=len(cases),
        fit_inputs=cases.inputs_for(cases.features),
        derived=cases.expressions,
        decision_settings=DecisionSettings(threshold=recipe.threshold, grades=recipe.grades or ()),
        warnings=(*dropped, *warnings),
        support_rows=None if support is None else cases.rows[support.positions],
    )
    return model, held_out


def without_unused(model: Model, cases: Cases) -> Model:
    """Removes the features that the classifier left out, as a card may, so that callers need not send them."""
    if (used := model.fitted.used_columns()) is None:
        return model
    encoder = Encoder(
        tuple(model.features[index] for index in used),
        tuple(model.encoder.chains[index] for index in used),
        tuple((Factor(index),) for index in range(len(used))),
    )
    left_off = {"kept": False, "reason": "It was selected, but earned no points on the card beside the others."}
    kept = {feature.name for feature in encoder.features}
    selection = model.selection and tuple(
        it.model_copy(update=left_off) if it.kept and it.feature not in kept else it for it in model.selection
    )
    fitted, inputs = model.fitted.narrowed(used), cases.inputs_for(encoder.features)
    derived = {name: it for name, it in model.derived.items() if name in kept or name in model.recipe.derive}
    return replace(model, encoder=encoder, fitted=fitted, derived=derived, fit_inputs=inputs, selection=selection)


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
    pools = any(isinstance(step, Pool) for step in chain.steps)
    levels = chain.levels(feature)
    groups = transform.groups and tuple(
        tuple(levels[int(code)] for code in find_level(levels, group) if code is not None)
        for group in transform.groups
        if levels
    )
    return Predictor(
        feature.name, levels, feature.special, transform.cuts, DIRECTIONS[transform.monotone], pools, groups
    )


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
            model = fit(candidate, cases.take(np.flatnonzero(~rows)))
            return model.predict_ranked(cases.values_for(model, np.flatnonzero(rows)))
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
