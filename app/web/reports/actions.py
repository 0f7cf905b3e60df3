"""What can be done from a model's report."""

import anyio
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from app.routers.infrastructure.common import TheCaller, TheContext
from app.routers.infrastructure.route import Policy
from app.schemas.access import Role
from app.schemas.calibrations import CalibrationRequest
from app.schemas.decisions import MonitoringRequest
from app.schemas.drift_checks import DriftRequest
from app.schemas.evaluations import EvaluationRequest
from app.schemas.models import Documentation, Threshold, ThresholdRequest
from app.services.analysis import cutoffs, drift_checks, evaluations
from app.services.decisions import monitoring
from app.services.registry import aliases, calibrations, datasets, models, versions
from app.web import judging
from app.web.entries import typed_value
from app.web.forms import TheFields, TheSender, chosen_method, picked, validated
from app.web.grades import typed_grades
from app.web.jobs import watch
from app.web.rendering import redirect
from app.web.reports.contents import View
from app.web.reports.pages import report_page
from app.web.reports.slider import stop_of
from app.web.route import PageRoute, new_page_router
from oddsmith.errors import InvalidError, OddsmithError
from oddsmith.evaluation.thresholds import Goal


class ActionRoute(PageRoute):
    """A refused action comes back as the report, with the cause beside its form."""

    async def refusal(self, request: Request, error: OddsmithError) -> Response:
        view = View(**request.query_params)
        return await report_page(request.scope["context"], request, request.path_params["ref"], view, error)


class _Cutoff(BaseModel):
    threshold: Threshold


router = new_page_router("/models/{ref}", ActionRoute)


@router.post("/evaluations")
def evaluate(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    asked = validated(EvaluationRequest, {"model": ref} | judging.trial_of(fields))
    return watch(evaluations.start(context, caller, asked))


@router.post("/drift-checks")
def check_drift(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    asked = validated(DriftRequest, {"model": ref, "dataset": fields.get("dataset")})
    return watch(drift_checks.start(context, caller, asked))


@router.post("/monitoring-reports")
def monitor(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    """`source` is a dataset's id and the position of its date column, or nothing for the log of every version."""
    asked = {"model": ref.partition("@")[0], "period": fields.get("period")}
    if "source" in fields:
        dataset_id, _, position = fields["source"].partition(":")
        column = picked(datasets.get(context, dataset_id).columns, position, "date column")
        asked |= {"model": ref, "dataset": dataset_id, "date_column": column.name}
    return watch(monitoring.start(context, caller, validated(MonitoringRequest, asked)))


@router.get("/stop")
async def read_stop(context: TheContext, evaluation: str, threshold: str = "", approval_rate: str = "") -> Response:
    """For the slider's script: its figures at a threshold or an approval rate that was typed."""
    try:
        if approval_rate:
            goal = validated(Goal, {"approval_rate": typed_value(approval_rate)})
            exact = (await evaluations.best_threshold(context, evaluation, goal)).threshold
        else:
            exact = validated(_Cutoff, {"threshold": typed_value(threshold)}).threshold
        return JSONResponse(stop_of(await context.helpers.run(cutoffs.point_at, context, evaluation, exact)))
    except OddsmithError as error:
        return JSONResponse({"refusal": error.detail})


@router.post("/threshold")
async def keep_threshold(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    asked = validated(ThresholdRequest, {"threshold": typed_value(fields.get("threshold", ""))})
    return redirect(f"/models/{(await versions.derive(context, caller, ref, asked)).reference}#summary")


@router.post("/grades")
async def keep_grades(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    asked = validated(ThresholdRequest, {"grades": typed_grades(fields.get("grades", ""))})
    if list(asked.grades or ()) == (await anyio.to_thread.run_sync(models.get, context, ref)).grades:
        cause = "These are this version's grades already." if asked.grades else "Type some grades, as in A 2%."
        raise InvalidError("no_change", f"{cause} No version was made.")
    return redirect(f"/models/{(await versions.derive(context, caller, ref, asked)).reference}#calibration")


@router.post("/documentation")
async def keep_documentation(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    typed = {name: fields.get(name, "").replace("\r\n", "\n").strip() for name in Documentation.model_fields}
    version = await anyio.to_thread.run_sync(models.get, context, ref)
    if all(text == (getattr(version, name) or "") for name, text in typed.items()):
        raise InvalidError("no_change", "Neither text has been changed. No version was made.")
    made = await versions.derive(context, caller, ref, validated(ThresholdRequest, typed))
    return redirect(f"/models/{made.reference}#summary")


@router.post("/calibrations")
def calibrate(context: TheContext, caller: TheSender, ref: str, fields: TheFields) -> Response:
    asked = validated(CalibrationRequest, {"model": ref, "method": chosen_method(fields)})
    return watch(calibrations.start(context, caller, asked))


@router.post("/promote")
@Policy(Role.ADMIN)
def promote(context: TheContext, caller: TheCaller, ref: str) -> Response:
    version = models.get(context, ref)
    if version.version != version.live_version:
        aliases.set_alias(context, caller, version.name, models.LIVE, version.version)
    return redirect(f"/models/{version.reference}#history")
