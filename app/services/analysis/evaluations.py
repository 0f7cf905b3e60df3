"""Evaluating a model, and reading curves and thresholds off an evaluation."""

from app.errors import Notice
from app.evaluation.curves import CURVES, CurveName, class_in_question
from app.evaluation.estimates import evaluate
from app.evaluation.methods import OnTraining
from app.evaluation.thresholds import Choice, Goal, choose_threshold
from app.metrics.tally import Tally
from app.modelling.model import check_threshold_applies
from app.schemas.evaluations import Curve, Evaluation, EvaluationFindings, EvaluationRequest
from app.services.access.callers import Caller
from app.services.analysis import trials
from app.services.analysis.trials import TrialOrder
from app.services.context import Context
from app.services.jobs import submission as jobs
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.reports import Reports

REPORTS = Reports("evaluation", Evaluation)
_CHOSEN_IN_SAMPLE = Notice(
    code="judged_on_training_rows",
    message="This threshold was chosen on the training rows, where a flexible model looks better than it is. "
    "Choose it from a `cross_validation`.",
)


class EvaluationOrder(TrialOrder):
    threshold: float | None


def start(context: Context, caller: Caller, request: EvaluationRequest) -> AnyJob:
    order, version = trials.order(context, [request.model], request.method)
    if request.threshold is not None:
        check_threshold_applies(len(version.classes))
    return jobs.submit(context, caller, TASK, request, EvaluationOrder(**dict(order), threshold=request.threshold))


def _evaluate(work: Work, order: EvaluationOrder) -> Save:
    ((version_id, model),) = order.models.items()
    trial, warnings = trials.set_up(work.context, order, order.threshold)
    estimate, tally = evaluate(trial, warnings, work.progress)
    findings = EvaluationFindings(**dict(estimate), model=model, dataset=order.dataset, method=order.method)
    tally.save(file := work.scratch / "tally")
    return REPORTS.saver(work, findings, version_id, file)


TASK = Task("evaluation", EvaluationOrder, _evaluate)


async def curve(context: Context, evaluation_id: str, name: CurveName, class_name: str | None = None) -> Curve:
    return await context.helpers.run(_curve, context, evaluation_id, name, class_name)


async def best_threshold(context: Context, evaluation_id: str, goal: Goal) -> Choice:
    return await context.helpers.run(_best_threshold, context, evaluation_id, goal)


def load(context: Context, evaluation_id: str) -> tuple[Evaluation, Tally]:
    """For child processes: a tally holds every prediction judged."""
    evaluation = REPORTS.get(context, evaluation_id)
    return evaluation, Tally.load(REPORTS.file(context, evaluation_id), evaluation.classes)


def _curve(context: Context, evaluation_id: str, name: CurveName, class_name: str | None) -> Curve:
    _, tally = load(context, evaluation_id)
    j = class_in_question(tally, class_name)
    return Curve(positive_class=tally.classes[j], points=list(CURVES[name](tally, j)))


def _best_threshold(context: Context, evaluation_id: str, goal: Goal) -> Choice:
    evaluation, tally = load(context, evaluation_id)
    choice = choose_threshold(tally, goal)
    if isinstance(evaluation.method, OnTraining):
        choice.warnings.append(_CHOSEN_IN_SAMPLE)
    return choice
