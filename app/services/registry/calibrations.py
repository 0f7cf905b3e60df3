"""Making a version whose probabilities are calibrated to a base rate, or to a dataset's outcomes."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.schemas.calibrations import CalibrationRequest, ToBaseRate, ToOutcomes
from app.schemas.common import DatasetId
from app.schemas.models import ModelVersion
from app.services.access import callers
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import additions, aliases, datasets, loading, models, versions
from app.services.registry.additions import NewVersion
from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.evaluation import outcome_bias
from oddsmith.evaluation.judgement import Assessment
from oddsmith.metrics.calibration import fit_intercept, fit_line, logit
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.decider import GRADE, PROBABILITY
from oddsmith.scoring.model import Model
from oddsmith.scoring.plan import require_two_classes
from oddsmith.training.checks import require_columns
from oddsmith.training.policies import DECISIONS_CHANGE, approval_rate, judgeable_rules
from oddsmith.training.preparation import cases_to_judge


class CalibrationPayload(BaseModel):
    version_id: str
    method: ToBaseRate | ToOutcomes
    dataset: DatasetId | None
    promote: bool


def start(context: Context, caller: Caller, request: CalibrationRequest) -> AnyJob:
    method, dataset = request.method, None
    with context.store.read() as session:
        row = models.find(session, request.model)
        version = models.as_reply(session, row)
        promote = aliases.may_promote(session, caller, row.name, asked=request.promote)
        if isinstance(method, ToOutcomes):
            dataset = datasets.as_reply(datasets.find(session, method.dataset))
            require_columns(version.columns_to_judge(dataset.column_names), dataset.column_names)
    require_two_classes(len(version.classes), "calibration")
    payload = CalibrationPayload(
        version_id=row.id, method=method, dataset=datasets.identify(dataset) if dataset else None, promote=promote
    )
    return submission.submit(context, caller, TASK, request, payload)


def _calibrate(work: Work, payload: CalibrationPayload) -> Save:
    context, served = work.context, loading.load(work.context, payload.version_id)
    source = models.get(context, f"{served.name}@{served.version}")
    model = calibrated(context, served.model, payload.method, payload.dataset, source.training)
    changes = _changed_decisions(context, served.model, model, payload.dataset or source.dataset)
    document = versions.derived_document(context, source, replace(model, warnings=(*model.warnings, *changes)))
    new = NewVersion(served.name, "model.calibrated", document, served.id)

    def save(session: Session) -> ModelVersion:
        row, changes = additions.add_version(context, session, new, actor=work.actor, promote=payload.promote)
        return models.as_reply(session, row, changes)

    return save


TASK = Task("calibration", CalibrationPayload, _calibrate)


def calibrated(
    context: Context,
    model: Model,
    method: ToBaseRate | ToOutcomes,
    dataset: DatasetId | None,
    training: Assessment | None = None,
) -> Model:
    """For child processes. `dataset` is the method's, and `training` the model's figures on its own rows."""
    warnings: list[Notice] = []
    if isinstance(method, ToBaseRate):
        calibration = _to_base_rate(method.rate, _assumed_rate(model, training))
    else:
        assert dataset is not None, "the method's dataset was found when it was asked for"
        calibration, warnings = _to_outcomes(context, model, method, dataset)
    model = model.with_calibration(calibration).without_warnings(DECISIONS_CHANGE)
    return replace(model, warnings=(*model.warnings, *warnings))


def _changed_decisions(context: Context, before: Model, after: Model, dataset: DatasetId | None) -> list[Notice]:
    """A threshold moves with a calibration, but a policy's numbers stay as they were written."""
    if not after.decider or after.decider.reads.isdisjoint({PROBABILITY, GRADE}):
        return []
    message = "The policy reads the calibrated probability or grade, so its decisions change."
    if dataset:
        with callers.acting_as(callers.OPERATOR):
            table = datasets.open_table(context, dataset.id)
        old, new = (approval_rate(model, table) for model in (before, after))
        message += f" On {quote(dataset.name)} it approved {old:.1%} of the rows, and now approves {new:.1%}."
        if not judgeable_rules(after, table).all():
            message += " That leaves out the rules which read columns that it lacks."
    return [
        Notice(code=DECISIONS_CHANGE, message=f"{message} Replay this version against the last before promoting it.")
    ]


def _to_base_rate(rate: float, assumed: float) -> ModelCalibration:
    new, old = logit(np.array([rate, assumed])).tolist()
    return ModelCalibration(intercept=new - old, slope=1, method="base_rate", rate=rate)


def _assumed_rate(model: Model, training: Assessment | None) -> float:
    """The positive share that the version's probabilities take for granted."""
    if model.calibration:
        return model.calibration.rate
    if priors := getattr(model.classifier, "priors", None):
        return float(priors[model.positive_class])
    if model.population.positive_share is not None:
        return model.population.positive_share
    if training and model.positive_class is not None:
        return sum(training.confusion[model.positive_class].values()) / training.rows
    raise InvalidError(
        "unknown_base_rate",
        "The version was imported from a file that does not record its training share. "
        "Calibrate it on a dataset's outcomes instead, with the method `intercept`.",
    )


def _to_outcomes(
    context: Context, model: Model, method: ToOutcomes, dataset: DatasetId
) -> tuple[ModelCalibration, list[Notice]]:
    rows, notices = cases_to_judge(datasets.open_table(context, dataset.id), model)
    notices += outcome_bias.inherited(datasets.get(context, dataset.id).warnings)
    is_positive = rows.y == model.positive
    if is_positive.all() or not is_positive.any():
        raise InvalidError("one_class", f"Calibrating needs rows of both classes, and {quote(dataset.name)} has one.")
    log_odds = logit(model.predict(rows.values).probabilities[:, model.positive])
    if method.type == "intercept":
        line: tuple[float, float] | None = fit_intercept(log_odds, is_positive, rows.weights), 1.0
    else:
        line = fit_line(log_odds, is_positive, rows.weights)
    if line is None:
        raise InvalidError(
            "no_calibration_slope",
            f"No slope can be fitted on {quote(dataset.name)}: the model gives its rows one probability, or parts the "
            "classes completely. Use more rows, or the method `intercept`.",
        )
    if line[1] <= 0:
        raise InvalidError(
            "calibration_reverses_order",
            f"On {quote(dataset.name)} the slope is {line[1]:.3g}: the model ranks these rows backwards or not at all, "
            "which calibration cannot mend. Check the dataset's target, or train again.",
        )
    rate = float(np.average(is_positive, weights=rows.weights))
    calibration = ModelCalibration(
        intercept=line[0],
        slope=line[1],
        method=method.type,
        rate=rate,
        dataset=dataset.name,
        dataset_sha256=dataset.sha256,
    )
    return calibration, [Notice(code=it.code, message=f"In the rows calibrated on: {it.message}") for it in notices]
