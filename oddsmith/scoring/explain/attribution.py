"""Why a row got its answer: a baseline, plus one contribution per feature."""

from math import inf, isfinite
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import TooLargeError
from oddsmith.limits import Limits
from oddsmith.parallel import parallel_map
from oddsmith.scoring.decider import MOST_REASONS, NEGLIGIBLE
from oddsmith.scoring.explain.shapley import game
from oddsmith.scoring.plan import Plan

Scale = Literal["log_odds", "probability"]

_BLOCK_CELLS = 2**18


class Explanation(BaseModel, defer_build=True):
    """The baseline plus the contributions is the row's output."""

    scale: Scale = Field(description="`log_odds` where the model's own terms add up to them, else `probability`.")
    explained_class: str = Field(description="Whose output this is: the positive class, or above two, the label.")
    baseline: float = Field(description="The mean output over the training rows, or over their stored summary.")
    reasons: list[str] = Field(description="Up to four features that raise the class's probability, largest first.")
    contributions: dict[str, float] = Field(description="What each feature adds to the baseline.")


class Attribution(NamedTuple):
    """Explanations as arrays."""

    classes: Ints
    """(n,) the class explained."""
    baselines: Floats
    """(n,)"""
    contributions: Floats
    """(n, features). Not finite where a row's numbers overflow."""

    def reasons(self) -> Ints:
        """(n, at most 4) indices of the features that raise the output, largest first, padded with -1."""
        order = np.argsort(-self.contributions, axis=1, kind="stable")[:, :MOST_REASONS]
        return np.where(np.take_along_axis(self.contributions, order, axis=1) > NEGLIGIBLE, order, -1)


def explain(model: Plan, values: Floats) -> list[dict[str, Any]]:
    """Gives each row's `Explanation`, as plain data."""
    attribution = attribute(model, values)
    overflowed = ~np.isfinite(attribution.contributions.sum(axis=1))
    if overflowed.any():
        raise model.schema.overflow_error(values, overflowed)
    rows = zip(*(part.tolist() for part in (*attribution, attribution.reasons())), strict=True)
    scale = scale_of(model)
    return [_explanation(model, scale, *row) for row in rows]


def explain_one(model: Plan, values: list[float]) -> dict[str, Any]:
    """`explain` for one row of a model that `scores_one_row`."""
    baseline, parts = attribute_one(model, values, model.encoder.encode_one(values))
    if model.positive is None or not isfinite(sum(parts)):
        return explain(model, np.array([values]))[0]
    order = sorted(range(len(parts)), key=parts.__getitem__, reverse=True)[:MOST_REASONS]
    return _explanation(
        model, scale_of(model), model.positive, baseline, parts, [j for j in order if parts[j] > NEGLIGIBLE]
    )


def attribute_one(model: Plan, values: list[float], x: list[float]) -> tuple[float, list[float]]:
    """Gives one row's baseline and contributions, from its features' values and their encoding."""
    own = model.fitted.contributions_one(x) if model.classifier.takes_features else None
    if own is None:
        attribution = attribute(model, np.array([values]))
        return float(attribution.baselines[0]), attribution.contributions[0].tolist()
    if model.recalibration is None:
        return own
    intercept, slope = model.recalibration.line
    return intercept + slope * own[0], [slope * part for part in own[1]]


def _explanation(
    model: Plan, scale: Scale, explained: int, baseline: float, contributions: list[float], reasons: list[int]
) -> dict[str, Any]:
    names = model.feature_names
    return {
        "scale": scale,
        "explained_class": model.classes[explained],
        "baseline": baseline,
        "reasons": [names[index] for index in reasons if index >= 0],
        "contributions": dict(zip(names, contributions, strict=True)),
    }


@np.errstate(all="ignore")
def attribute(model: Plan, values: Floats) -> Attribution:
    positive = model.positive
    classes = model.predict_unchecked(values).labels if positive is None else np.full(len(values), positive)
    if scale_of(model) == "probability":
        return _by_shapley(model, values, classes)
    size = model.encoder.block_rows
    blocks = [_in_log_odds(model, values[start : start + size]) for start in range(0, len(values), size)]
    baseline = blocks[0][0] if blocks else 0.0
    contributions = np.concatenate([np.empty((0, values.shape[1])), *(parts for _, parts in blocks)])
    intercept, slope = model.recalibration.line if model.recalibration else (0.0, 1.0)
    return Attribution(classes, np.full(len(values), intercept + slope * baseline), slope * contributions)


def scale_of(model: Plan) -> Scale:
    explains_itself = model.classifier.takes_features and model.positive is not None
    return "log_odds" if explains_itself or is_additive(model) else "probability"


def is_additive(model: Plan) -> bool:
    """Whether the log-odds are a sum of one function of each feature."""
    if model.positive is None or model.encoder.expands:
        return False
    return model.fitted.is_additive or model.fitted.log_odds_weights() is not None


def explains_cheaply(model: Plan) -> bool:
    """Whether a row's contributions are read off the model's own terms, with no Shapley values."""
    return model.fitted.explains_cheaply or is_additive(model)


def cost_of_explaining(model: Plan) -> float:
    """Roughly, the multiply-adds that explaining one row takes. Sampled Shapley values are never quick."""
    if explains_cheaply(model):
        return 2 * model.cost_per_row + 100 * len(model.features)
    return 20 * model.cost_per_row if scale_of(model) == "log_odds" else inf


def check_row_limit(model: Plan, rows: int, limits: Limits, *, asked: bool = True, in_batch: bool = False) -> None:
    """Only Shapley values are costly enough to limit. Unless they were `asked` for, only sampled ones are."""
    limit = limits.max_prediction_rows if in_batch else limits.max_explained_rows
    for_reasons = model.decider and model.decider.gives_score_reasons and scale_of(model) == "probability"
    if rows > limit and (for_reasons or (asked and not explains_cheaply(model))):
        way_out = "Set `top`, or split the dataset." if in_batch else "Split them, or score them as a dataset."
        raise TooLargeError(
            "too_many_explanations",
            f"Explaining this model takes Shapley values, which are limited to {limit:,} rows at once, "
            f"and there are {rows:,}. {way_out}",
            topic=None if in_batch else "explained_rows",
        )


def _in_log_odds(model: Plan, values: Floats) -> tuple[float, Floats]:
    """The baseline and the contributions (n, features) of the fit, before any calibration."""
    x = model.encoder.encode(values)
    if (linear := model.fitted.log_odds_weights()) is None:
        own = model.fitted.contributions(x)
        assert own is not None, "a classifier that takes whole features explains them"
        return own
    (intercept, weights), means = linear, np.array(model.population.term_means)
    features, first_terms = np.unique([term[0].feature for term in model.encoder.terms], return_index=True)
    contributions = np.zeros(values.shape)
    contributions[:, features] = np.add.reduceat((x - means) * weights, first_terms, axis=1)
    return float(intercept + means @ weights), contributions


def _by_shapley(model: Plan, values: Floats, classes: Ints) -> Attribution:
    """A coalition's worth is the mean probability when its features are the row's and the rest the background's."""
    background, shares = np.array(model.population.background), np.array(model.population.background_weights)
    coalitions, weights = game(len(model.features), model.seed)
    partial = coalitions[1:-1]
    worth_of_none = shares @ model.predict_unchecked(background).probabilities
    worth_of_all = model.predict_unchecked(values).probabilities[np.arange(len(values)), classes]
    baselines = worth_of_none[classes]
    contributions = np.outer(baselines, weights[0]) + np.outer(worth_of_all, weights[-1])

    pairs_at_once = max(1, _BLOCK_CELLS // (len(background) * max(background.shape[1], len(model.classes))))
    rows_at_once = max(1, pairs_at_once // max(1, len(partial)))

    def add_partial_coalitions(start: int) -> None:
        rows = slice(start, start + rows_at_once)
        for first in range(0, len(partial), pairs_at_once):
            some = slice(first, first + pairs_at_once)
            mixed = np.where(partial[None, some, None], values[rows, None, None], background)
            probabilities = model.predict_unchecked(mixed.reshape(-1, mixed.shape[-1])).probabilities
            by_row = probabilities.reshape(*mixed.shape[:-1], -1)
            worth = by_row[np.arange(len(mixed)), :, :, classes[rows]] @ shares
            contributions[rows] += worth @ weights[1:-1][some]

    list(parallel_map(add_partial_coalitions, range(0, len(values), rows_at_once)))
    return Attribution(classes, baselines, contributions)
