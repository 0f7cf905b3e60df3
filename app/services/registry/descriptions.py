"""What is stored of a version: its description, and its file or the parts that differ from a file it shares."""

from dataclasses import replace
from typing import Any

import numpy as np
from oddsmith.scoring.calibration import Recalibration
from oddsmith.scoring.inputs.reading import ModelReading
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe

from app.schemas.common import DatasetId, ModelId
from app.schemas.models import ModelDescription
from oddsmith.errors import Notice
from oddsmith.evaluation.judgement import Assessment
from oddsmith.metrics.calibration import logit

OVERRIDES = ("recipe", "reading", "recalibration", "warnings")


def describe(
    model: Model, dataset: DatasetId | None, training: Assessment | None, derived_from: ModelId | None = None
) -> dict[str, Any]:
    """A version's stored document."""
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
        features=model.schema.names,
        inputs=list(model.features),
        reading=model.reading,
        recipe=model.recipe.model_dump(mode="json"),
        seed=model.recipe.seed,
        tuning=model.tuning,
        warnings=list(model.warnings),
        summary=summary,
        training=training,
    )
    recalibration = model.recalibration.model_dump(mode="json") if model.recalibration else None
    return description.model_dump(mode="json") | {"recalibration": recalibration}


def with_overrides(model: Model, overrides: dict[str, Any]) -> Model:
    recalibration = overrides["recalibration"]
    return replace(
        model,
        recipe=Recipe.model_validate(overrides["recipe"]),
        reading=ModelReading.model_validate(overrides["reading"]),
        warnings=tuple(map(Notice.model_validate, overrides["warnings"])),
        recalibration=recalibration and Recalibration.model_validate(recalibration),
    )


def _threshold_in_points(model: Model, summary: dict[str, Any]) -> float | None:
    """Points are those of the fit, so any calibration is undone first."""
    if "factor" not in summary or model.threshold is None:
        return None
    intercept, slope = model.recalibration.line if model.recalibration else (0.0, 1.0)
    log_odds = (float(logit(np.array(model.threshold))) - intercept) / slope
    return round(float(summary["offset"] - summary["factor"] * log_odds), 6)
