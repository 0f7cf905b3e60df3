from typing import Annotated

from fastapi import Body, Path, Query

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.schemas.evaluations import Curve, Evaluation, EvaluationRequest
from app.services.analysis import evaluations
from app.services.jobs.submission import AnyJob
from app.services.registry import example
from oddsmith.evaluation.curves import CurveName
from oddsmith.evaluation.thresholds import Choice, Goal

router = new_router("Evaluations", "/v1/evaluations")
EvaluationId = Annotated[str, Path(description="The `id` of an evaluation: its job's `result.id`.")]
TheCurve = Annotated[
    CurveName,
    Path(description="Which curve. `lift` includes gains; `approval` sets the approval rate against the bad rate."),
]
ClassName = Annotated[
    str | None, Query(alias="class", description="Above two classes, the one to set against the rest.")
]
_EXAMPLE = {"model": example.MODEL, "method": {"type": "cross_validation", "folds": 10}}


@router.post("", **starts_job(Evaluation))
async def evaluate_model(
    start: StartJob, body: Annotated[EvaluationRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Judges a model on its training rows, on another dataset, or by refitting its whole recipe on resamples.

    `out_of_time` refits on earlier rows and judges later ones. `by` adds the figures of segments and periods.
    """
    return await start(evaluations.start, body)


@router.get("")
def list_evaluations(
    context: TheContext,
    paging: ThePaging,
    model: Annotated[str | None, Query(description="Only those of this name, or of one version: `name@3`.")] = None,
) -> Page[Evaluation]:
    """Evaluations, newest first."""
    return evaluations.REPORTS.page(context, paging, model)


@router.get("/{evaluation_id}")
def get_evaluation(context: TheContext, evaluation_id: EvaluationId) -> Evaluation:
    """The confusion table, the metrics with their intervals, the calibration and grade tests, and the segments."""
    return evaluations.REPORTS.get(context, evaluation_id)


@router.get("/{evaluation_id}/curves/{curve}")
async def get_curve(
    context: TheContext, evaluation_id: EvaluationId, curve: TheCurve, class_name: ClassName = None
) -> Curve:
    """A curve's points. Long curves are thinned; the evaluation's areas are taken over every prediction."""
    return await evaluations.curve(context, evaluation_id, curve, class_name)


@router.get("/{evaluation_id}/threshold")
async def choose_threshold(context: TheContext, evaluation_id: EvaluationId, goal: Annotated[Goal, Query()]) -> Choice:
    """The best threshold for two costs, or for a required sensitivity, specificity or approval rate.

    To keep it, post it to `/v1/models/{ref}/versions`.
    """
    return await evaluations.best_threshold(context, evaluation_id, goal)


@router.delete("/{evaluation_id}", status_code=204)
def delete_evaluation(context: TheContext, caller: TheCaller, evaluation_id: EvaluationId) -> None:
    """Removes an evaluation and its curves."""
    evaluations.REPORTS.delete(context, caller, evaluation_id)
