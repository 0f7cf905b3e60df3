"""The training request that would make a version again, with all that was decided after its fit."""

from contextlib import suppress
from typing import Any

from app.schemas.common import Paging
from app.schemas.models import ModelVersion
from app.services.analysis import evaluations
from app.services.context import Context
from app.services.registry import datasets, models
from oddsmith.errors import NotFoundError
from oddsmith.scoring.calibration import ModelCalibration


def request_like(context: Context, version: ModelVersion) -> dict[str, Any]:
    fit = _as_fitted(context, version)
    was_chosen = version.calibration or version.threshold != fit.threshold or version.recipe["threshold"] is not None
    was_assumed = any(it.code == "positive_class_assumed" for it in version.warnings)
    return (
        version.recipe
        | version.model_dump(mode="json", include={"name", "grades", "policy", "purpose", "limitations"})
        | {
            "positive_class": None if was_assumed else version.positive_class,
            "threshold": version.threshold if was_chosen or fit.derived_from else None,
            "calibrate": version.calibration and _calibration(context, version.calibration),
            "validate": _validation(context, fit),
            "refit": version.held_out is None,
        }
    )


def _as_fitted(context: Context, version: ModelVersion) -> ModelVersion:
    """Find the version that was trained, or the nearest to it that has not been deleted."""
    with suppress(NotFoundError):
        while version.derived_from:
            version = models.get(context, version.derived_from.reference)
    return version


def _validation(context: Context, fit: ModelVersion) -> dict[str, Any]:
    """Validate as before, so that the next version's figures can be set beside these."""
    if fit.held_out:
        return fit.held_out.model_dump(mode="json")
    with suppress(NotFoundError):
        return evaluations.REPORTS.get(context, fit.evaluation or "").method.model_dump(mode="json")
    return {"type": "cross_validation", "group_column": (fit.recipe["tune"] or {}).get("group_column")}


def _calibration(context: Context, calibration: ModelCalibration) -> dict[str, Any]:
    """Calibrate to the same outcomes, or to the rate that they had if their dataset is gone."""
    for dataset in datasets.list_datasets(context, Paging(limit=1000)).items if calibration.dataset else ():
        if dataset.sha256 == calibration.dataset_sha256:
            return {"type": calibration.method, "dataset": dataset.id}
    return {"type": "base_rate", "rate": calibration.rate}
