"""Training a model to keep: a fit, with all that it must remember of its rows and all that it should warn of."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.errors import Notice, quote
from oddsmith.limits import Limits
from oddsmith.metrics.predictions import Predictions
from oddsmith.parallel import Progress, no_progress, parallel_map
from oddsmith.scoring.explain.background import summarise
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.model import THRESHOLD_TOO_HIGH, Model
from oddsmith.scoring.population import Distribution, Population, as_binned, round_for_binning
from oddsmith.scoring.recipe import Recipe
from oddsmith.training import checks, derived, roles
from oddsmith.training.cases import Cases, column_codes
from oddsmith.training.fitting import fit
from oddsmith.training.leaks import leak_warnings
from oddsmith.training.policies import with_policy
from oddsmith.training.preparation import prepare
from oddsmith.training.special_values import code_warnings

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

_FEWEST_INPUTS_TO_REFUSE_EMPTY_ROWS = 3


class Trained(NamedTuple):
    """`cases` are as the model sees them."""

    model: Model
    cases: Cases
    predictions: Predictions


def train(
    table: "Table",
    recipe: Recipe,
    limits: Limits,
    progress: Progress = no_progress,
    learn_from: Callable[[Cases, "Table"], Ints] | None = None,
    group_column: str | None = None,
) -> Trained:
    """`learn_from` chooses the positions of the cases to train on, where some are to be held out.

    `group_column` is a validation's. Its refits keep those rows together, so the model that they speak for must too.
    """
    columns, missing_values = list(table.columns.values()), table.missing_values
    recipe = roles.with_sensitive_protected(recipe, columns)
    checks.check(recipe, columns, len(table), limits, missing_values)
    cases, warnings = prepare(table, recipe, limits)
    checks.check_direction(recipe, cases.classes)
    if group_column:
        cases = cases.grouped_by(column_codes(group_column, derived.with_derived(table, recipe, [group_column]), cases))
    if learn_from:
        cases = cases.take(learn_from(cases, derived.with_derived(table, recipe)))
    if not recipe.is_automatic:  # `auto` treats the features that a user named differently from the others.
        recipe = recipe.model_copy(update={"features": recipe.features or [it.name for it in cases.features]})
    # Counted before incomplete rows are dropped, or a model's own dataset would seem to have drifted.
    dropped = (
        {}
        if recipe.imputes
        else {name: it.missing / len(table) for name, it in derived.with_derived(table, recipe).columns.items()}
    )
    for_policy = table if recipe.policy else None
    del table  # It is as large as the cases, and the caller may have let go of it.

    model = fit(recipe, cases, progress)
    if recipe.is_automatic:
        model = replace(model, selection=(*(model.selection or ()), *roles.never_tried(recipe, columns, limits)))
    refuses_empty_rows = _lacks_empty_rows(model, cases)
    found, cases = code_warnings(model, cases), cases.seen_by(model)
    predictions = model.predict_ranked(cases.values)
    warnings += [*model.warnings, *found, *leak_warnings(cases), *_threshold_warnings(model, cases, predictions)]
    model = replace(
        model,
        warnings=tuple(warnings),
        described=_population(model, cases, dropped, predictions),
        reading=ModelReading.of(columns, missing_values, [recipe.target, *(it.name for it in model.inputs)]),
        refuses_empty_rows=refuses_empty_rows,
    )
    return Trained(
        with_policy(model, recipe.policy, for_policy, limits) if recipe.policy else model, cases, predictions
    )


def _lacks_empty_rows(model: Model, cases: Cases) -> bool:
    rows = np.arange(len(cases))
    for column in model.inputs:
        rows = rows[np.isnan(cases.column(column.name)[1][rows])]
    return len(model.inputs) >= _FEWEST_INPUTS_TO_REFUSE_EMPTY_ROWS and not len(rows)


def _threshold_warnings(model: Model, cases: Cases, predictions: Predictions) -> list[Notice]:
    if model.positive is None or (predictions.labels == model.positive).any():
        return []
    highest, rate = (
        predictions.probabilities[:, model.positive].max(),
        np.average(cases.y == model.positive, weights=cases.weights),
    )
    message = (
        f"No training row is labelled {quote(model.positive_class)}: the highest probability is {highest:.3g}, and the "
        f"threshold is {model.threshold:.3g}. A `threshold` of {rate:.3g}, the share of that class, would label the "
        "rows that are riskier than average."
    )
    return [Notice(code=THRESHOLD_TOO_HIGH, message=message)] if highest > rate * 1.001 else []


def _population(model: Model, cases: Cases, dropped: dict[str, float], predictions: Predictions) -> Population:
    """`dropped` has the share of blanks in each column, if their rows were dropped."""
    encoder = model.encoder

    def distribution(index: int) -> Distribution:
        feature = cases.features[index]
        values, levels = as_binned(feature, encoder.chains[index], cases.values[:, index])
        missing = dropped.get(feature.name) or float(np.average(np.isnan(values), weights=cases.weights))
        return Distribution.of(values, levels, missing, feature.special, cases.weights)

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
        probabilities=[
            Distribution.of(round_for_binning(column), weights=cases.weights) for column in predictions.probabilities.T
        ],
        is_weighted=cases.weights is not None,
        positive_share=None if cases.positive is None else float(shares @ (cases.y == cases.positive)),
    )
