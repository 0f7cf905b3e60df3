"""A model's answer for one row, as SQL expressions."""

from collections.abc import Sequence

import numpy as np

from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import InvalidError
from oddsmith.export.sql.dialects import literal
from oddsmith.export.sql.inputs import read_inputs
from oddsmith.metrics.calibration import logit
from oddsmith.scoring.answers import OFFER_PREFIX
from oddsmith.scoring.calibration import Recalibration
from oddsmith.scoring.decider import DOUBTFUL
from oddsmith.scoring.decision import DECISIONS
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.model import Model
from oddsmith.sql import Query, SqlScore, case, total

_LEAST_LOG_ODDS = -745.14  # Below this the service's probability is exactly 0.


def answer_columns(model: Model, query: Query) -> dict[str, str]:
    """Gives an expression for each column to add. All are NULL for a row that the service would refuse."""
    if model.positive is None or model.threshold is None:
        raise InvalidError(
            "no_sql", f"SQL is for two classes, and this {model.classifier.type} has {len(model.classes)}."
        )
    inputs, faults = read_inputs(model.schema, query)
    values = model.lineage.sql(inputs, query)
    if refusals := _refusals(model, inputs, values, query):
        faults = query.define("faults", total([faults, *map(_as_count, refusals)]))
    score = _score(model, values, query)
    log_odds = query.define("log_odds", score.log_odds if model.positive else f"-({score.log_odds})")
    if model.recalibration:
        log_odds = _calibrated(log_odds, model.recalibration, query)
    probability = query.define("probability", case([(f"{faults} = 0", query.logistic(log_odds))]))

    def band(*bounds: float) -> str:
        return query.define(
            "band", case((f"{probability} <= {query.number(most)}", str(j)) for j, most in enumerate(bounds))
        )

    def named(code: str, names: Sequence[str]) -> str:
        return case((f"{faults} = 0 AND {code} = {j}", literal(name, query.dialect)) for j, name in enumerate(names))

    labels = model.classes[1 - model.positive], model.classes[model.positive]
    answers, grade = {"probability": probability, "label": named(band(model.threshold, 1), labels)}, "0"
    if score.points:
        answers["points"] = case([(f"{faults} = 0", f"CAST({score.points} AS BIGINT)")])
    if model.grades:
        grade = band(*(it.max_probability for it in model.grades))
        answers["grade"] = named(grade, [it.name for it in model.grades])
    if decider := model.decider:
        points = query.define("points", f"{query.number(1)} * {score.points}") if score.points else "0"
        doubtful = _doubtful(model.features, values, query) if DOUBTFUL in decider.reads else "0"
        decision, offers = decider.sql(inputs, [probability, points, grade, doubtful], query)
        answers["decision"] = named(decision, DECISIONS)
        for name, levels in decider.offer_levels.items():
            offer = case([(f"{faults} = 0", offers[name])]) if levels is None else named(offers[name], levels)
            answers[OFFER_PREFIX + name] = offer
    return answers


def _refusals(model: Model, inputs: list[str], values: list[str], query: Query) -> list[str]:
    """Gives the conditions on which a row is refused although each cell is sound."""
    refusals, schema = [], model.schema
    if schema.not_all_blank:
        blanks = total([_as_count(f"{value} IS NULL") for value in inputs[: schema.not_all_blank]])
        refusals.append(f"{blanks} = {schema.not_all_blank}")
    for index, feature in schema.derived_features:
        if not feature.accepts_missing:
            refusals.append(f"{values[index]} IS NULL")
        if feature.levels and not feature.accepts_unseen:
            refusals.append(f"{values[index]} = {query.number(UNSEEN)}")
    return refusals


def _doubtful(features: Sequence[Feature], values: list[str], query: Query) -> str:
    """1 where the row has a flag, and otherwise 0."""
    are_ordinary = []
    for feature, value in zip(features, values, strict=True):
        if feature.min is None or feature.max is None:
            are_ordinary.append(f"{value} >= 0")
        else:
            special = "".join(f" OR {value} = {query.number(code)}" for code in feature.special)
            are_ordinary.append(f"{value} BETWEEN {query.number(feature.min)} AND {query.number(feature.max)}{special}")
    return query.define("doubtful", _as_count(f"{total(list(map(_as_count, are_ordinary)))} < {len(features)}"))


def _as_count(condition: str) -> str:
    return case([(condition, "1")], "0")


def _score(model: Model, values: list[str], query: Query) -> SqlScore:
    columns = model.encoder.sql(values, query, bounded=not model.classifier.takes_features)
    if score := model.fitted.sql(columns, query):
        return score
    raise InvalidError(
        "no_sql",
        f"This {model.classifier.type} model measures each row against stored rows or clusters, which is not written "
        "as SQL. Use logistic, lda, qda, a linear kernel, additive, scorecard or boosted_trees.",
    )


def _calibrated(log_odds: str, recalibration: Recalibration, query: Query) -> str:
    """The recalibrated log-odds. As in the service, a probability that has rounded to 0 or 1 is first moved in."""
    probability, (at_zero, at_one) = query.define("uncalibrated", query.logistic(log_odds)), logit(np.array([0.0, 1.0]))
    branches = [
        (f"{log_odds} < {query.number(_LEAST_LOG_ODDS)}", query.number(at_zero)),
        (f"{log_odds} < 0", log_odds),
        (f"{probability} = 1", query.number(at_one)),
    ]
    intercept, slope = recalibration.line
    moved_in = case(branches, f"ln({probability} / (1 - {probability}))")
    return query.define("calibrated", query.linear(intercept, [slope], [moved_in]))
