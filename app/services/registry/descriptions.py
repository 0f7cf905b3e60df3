"""What is stored of a version: its description, and its file or the parts that differ from a file it shares."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from app.schemas.common import DatasetId, ModelId
from app.schemas.models import ModelDescription
from oddsmith.errors import Notice
from oddsmith.evaluation.judgement import Assessment
from oddsmith.metrics.calibration import logit
from oddsmith.scoring.decision_settings import DecisionSettings
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.model import Model

_CARRIED_OVER = {"purpose", "limitations", "held_out"}


class OwnParts(BaseModel):
    """The parts of a model that its version's document holds, as versions made with no refit share one file."""

    decision_settings: DecisionSettings
    reading: ModelReading
    warnings: tuple[Notice, ...]

    def applied_to(self, model: Model) -> Model:
        return replace(model, **dict(self))


def describe(
    model: Model,
    dataset: DatasetId | None,
    training: Assessment | None,
    sources: Sequence[BaseModel] = (),
    derived_from: ModelId | None = None,
) -> dict[str, Any]:
    """Gives a version's stored document. What the model does not know of itself is from the last source that has it."""
    told = {name: value for source in sources for name, value in source if name in _CARRIED_OVER and value is not None}
    summary = model.summary()
    description = ModelDescription(
        dataset=dataset,
        derived_from=derived_from,
        target=model.recipe.target,
        classes=list(model.classes),
        positive_class=model.positive_class,
        threshold=model.threshold,
        threshold_points=_threshold_in_points(model, summary),
        grades=list(model.grades),
        calibration=model.calibration,
        rows=model.rows,
        classifier=model.classifier.model_dump(mode="json"),
        policy=model.policy,
        features=model.feature_names,
        inputs=list(model.inputs),
        derived={name: expression.text for name, expression in model.derived.items()},
        selection=None if model.selection is None else list(model.selection),
        leaderboard=None if model.leaderboard is None else list(model.leaderboard),
        reading=model.reading,
        recipe=model.recipe.model_dump(mode="json"),
        seed=model.recipe.seed,
        tuning=model.tuning,
        warnings=list(model.warnings),
        summary=summary,
        training=training,
        **told,
    )
    settings = model.decision_settings.model_dump(mode="json")
    return description.model_dump(mode="json") | {"decision_settings": settings}


def _threshold_in_points(model: Model, summary: dict[str, Any]) -> float | None:
    """Points are those of the fit, so any calibration is undone first."""
    if "factor" not in summary or model.threshold is None:
        return None
    intercept, slope = model.recalibration.line if model.recalibration else (0.0, 1.0)
    log_odds = (float(logit(np.array(model.threshold))) - intercept) / slope
    return round(float(summary["offset"] - summary["factor"] * log_odds), 6)
