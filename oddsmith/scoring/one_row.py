"""`Answers` for a single row, in plain floats. Arrays would take most of a request's time. Tests hold the two equal."""

from bisect import bisect_left
from functools import partial
from math import isfinite, nan
from typing import Any, NamedTuple

from oddsmith.scoring.answers import Record, basic_record
from oddsmith.scoring.explain.attribution import attribute_one
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.scoring.plan import Plan


class OneAnswer(NamedTuple):
    """`record` is the whole answer, and `details` its `Decision`."""

    inputs: list[float]
    values: list[float]
    label: int
    shares: list[float]
    threshold: float
    details: Record
    record: Record


def answer_one(model: Plan, schema: InputSchema, sent: Any, threshold: float | None) -> OneAnswer | None:
    """Answers a row as JSON gives it, or leaves it to `Answers`, which also reports any fault.

    `schema` is the model's, as the row's sender has described it.
    """
    positive, threshold = model.positive, model.threshold if threshold is None else threshold
    if positive is None or threshold is None or not model.scores_one_row or not (read := schema.read_one(sent)):
        return None
    inputs, values, flags = read
    x = model.encoder.encode_one(values)
    score = model.fitted.score_one(x)
    if score is None or not isfinite(score.probabilities[0]):
        return None
    shares = (
        model.recalibration.apply_one(score.probabilities, positive) if model.recalibration else score.probabilities
    )
    probability, grade = shares[positive], nan
    details: Record = {} if score.points is None else {"points": score.points}
    if model.grades:
        grade = bisect_left(model.grade_bounds, probability)
        details["grade"] = model.grades[grade].name
    if model.decider:
        of_model = [probability, float(score.points or 0), float(grade), float(bool(flags))]
        details |= model.decider.decide_one(inputs, of_model, partial(_contributions, model, values, x))
    label = positive if probability > threshold else 1 - positive
    record = basic_record(model, label, shares)
    if score.score is not None:
        record["score"] = score.score
    record.update(details, **flags)
    return OneAnswer(inputs, values, label, shares, threshold, details, record)


def _contributions(model: Plan, values: list[float], x: list[float]) -> list[float]:
    return attribute_one(model, values, x)[1]
