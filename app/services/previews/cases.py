"""Answering one row without logging it, and saying what each feature adds."""

from math import isnan
from typing import Any, NamedTuple

from app.schemas.predictions import Prediction
from app.services.registry.served import ServedModel
from app.services.serving.prediction import predict_rows
from oddsmith.classifiers.scorecard.card import FittedScorecard
from oddsmith.limits import Limits
from oddsmith.scoring.inputs.features import Feature


class Points(NamedTuple):
    """What one feature of a card gives a row."""

    bin: str
    points: int
    most: int


class Case(NamedTuple):
    answer: Prediction
    values: dict[str, float | str | None]
    """By feature, derived ones included."""
    points: dict[str, Points]
    """By feature, if the model is a card."""


def explain(served: ServedModel, limits: Limits, row: dict[str, Any]) -> Case:
    (answer,) = predict_rows(served, limits, {"rows": [row], "explain": True})["predictions"]
    model, points = served.model, {}
    values = model.schema.read_records([row]).values
    if isinstance(model.fitted, FittedScorecard):
        for it, column in zip(model.fitted.characteristics, model.encoder.encode(values).T, strict=True):
            if not it.left_out:
                (slot,) = it.slots.find(column).tolist()
                label = it.summary()["bins"][it.bin_of[slot]]["label"]
                points[it.slots.name] = Points(label, it.points[slot], max(it.points))
    shown = {it.name: _as_shown(it, value) for it, value in zip(model.features, values[0].tolist(), strict=True)}
    return Case(Prediction.model_validate(answer), shown, points)


def _as_shown(feature: Feature, value: float) -> float | str | None:
    if isnan(value):
        return None
    if feature.levels is None:
        return value
    return feature.levels[int(value)] if value >= 0 else "a new level"
