"""Evaluating a model, and reading curves and thresholds off an evaluation."""

from collections.abc import Callable

from app.schemas.common import ModelId
from app.schemas.evaluations import Curve, Evaluation, EvaluationFindings, EvaluationRequest
from app.services.access.callers import Caller
from app.services.analysis import judging
from app.services.analysis.judging import JudgedModel, JudgingPayload, JudgingPlan
from app.services.analysis.lineage import Lineage
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import loading, models
from app.services.reports import Reports
from oddsmith.errors import Notice
from oddsmith.evaluation.curves import CURVES, CurveName, class_in_question
from oddsmith.evaluation.estimates import evaluate, has_chosen_threshold
from oddsmith.evaluation.methods import OnTraining
from oddsmith.evaluation.outcome_bias import APPROVED_ONLY
from oddsmith.evaluation.relabelling import regraded, relabelled
from oddsmith.evaluation.thresholds import Choice, Goal, choose_threshold
from oddsmith.metrics import tally_file
from oddsmith.metrics.tally import Tally
from oddsmith.parallel import Progress
from oddsmith.scoring.plan import check_threshold_applies

REPORTS = Reports("evaluation", Evaluation)
_CHOSEN_IN_SAMPLE = Notice(
    code="judged_on_training_rows",
    message="This threshold was chosen on the training rows, where a flexible model looks better than it is. "
    "Choose it from a `cross_validation`.",
)
_MOVES_NO_DECISION = Notice(
    code="policy_decides",
    message="This version has a policy, and a threshold moves only its `label`. These rates are of the cut-off alone: "
    "to decline by it, put it in a rule, where the other rules may turn more away.",
)
_BEAR_ON_A_THRESHOLD = (_CHOSEN_IN_SAMPLE.code, "overlaps_training", APPROVED_ONLY)


class EvaluationPayload(JudgingPayload):
    threshold: float | None


def start(context: Context, caller: Caller, request: EvaluationRequest) -> AnyJob:
    payload, version = judging.payload(context, [request.model], request.method, request.by)
    if request.threshold is not None:
        check_threshold_applies(len(version.classes))
    return submission.submit(
        context, caller, TASK, request, EvaluationPayload(**dict(payload), threshold=request.threshold)
    )


def _evaluate(work: Work, payload: EvaluationPayload) -> Save:
    ((version_id, model),) = payload.models.items()
    (judged,) = judging.judged_models(work.context, payload)
    if payload.threshold is not None:
        judged = judged._replace(model=judged.model.with_threshold(payload.threshold))
    return judge(work, payload, judged, work.progress)(version_id, model)


def judge(work: Work, plan: JudgingPlan, judged: JudgedModel, progress: Progress) -> Callable[[str, ModelId], Save]:
    """Judges a model. The function returned stores the evaluation, for a version that need not exist until then."""
    setup = judging.set_up(work.context, plan, [judged])
    estimate, tally, segment_tallies = evaluate(setup.resampler, setup.warnings, progress, setup.segmentations)
    tally_file.save(file := work.scratch / "tally", [tally, *segment_tallies])
    sealed, usage = work.context.store.files.seal(file), setup.usage(estimate.rows)

    def saver(version_id: str, model: ModelId) -> Save:
        findings = EvaluationFindings(
            **dict(estimate), model=model, dataset=plan.dataset, method=plan.method, usage=usage
        )
        return REPORTS.saver(work, findings, version_id, sealed)

    return saver


TASK = Task("evaluation", EvaluationPayload, _evaluate)


async def curve(context: Context, evaluation_id: str, name: CurveName, class_name: str | None = None) -> Curve:
    return await context.helpers.run(_curve, context, evaluation_id, name, class_name)


async def best_threshold(context: Context, evaluation_id: str, goal: Goal) -> Choice:
    return await context.helpers.run(_best_threshold, context, evaluation_id, goal)


def load(context: Context, evaluation_id: str) -> tuple[Evaluation, Tally]:
    """Loads an evaluation and its tally. For child processes: a tally holds every prediction judged."""
    evaluation = REPORTS.get(context, evaluation_id)
    return evaluation, tally_file.load(REPORTS.file(context, evaluation_id), evaluation.classes)[0]


def restated(context: Context, evaluation_id: str, reference: str) -> Evaluation:
    """An evaluation at the threshold and grades of another version, which must give the same probabilities.

    For child processes. Nothing is stored, and `model` still names the version that was judged.
    """
    evaluation, model = REPORTS.get(context, evaluation_id), loading.resolve(context, reference).model
    if model.threshold is None:
        return evaluation
    tallies = tally_file.load(REPORTS.file(context, evaluation_id), evaluation.classes, len(evaluation.segments))
    labelled_by_score = evaluation.threshold is None and not has_chosen_threshold(model)
    had_policy = evaluation.decisions is not None
    if model.policy is None:
        evaluation.decisions = None
    elif evaluation.model not in Lineage.of(context, models.get(context, reference)).same_policy:
        evaluation = evaluation.without_decisions()
    if (evaluation.threshold != model.threshold and not labelled_by_score) or (had_policy and model.policy is None):
        evaluation = relabelled(evaluation, tallies, model.threshold)
    return regraded(evaluation, tallies[0], model.grades)


def _curve(context: Context, evaluation_id: str, name: CurveName, class_name: str | None) -> Curve:
    _, tally = load(context, evaluation_id)
    j = class_in_question(tally, class_name)
    return Curve(positive_class=tally.classes[j], points=list(CURVES[name](tally, j)))


def _best_threshold(context: Context, evaluation_id: str, goal: Goal) -> Choice:
    evaluation, tally = load(context, evaluation_id)
    if goal.approval_rate is not None and tally.positive is not None:
        loading.resolve(context, evaluation.model.reference).model.require_bad_positive("An approval rate")
    choice = choose_threshold(tally, goal)
    if isinstance(evaluation.method, OnTraining):
        choice.warnings.append(_CHOSEN_IN_SAMPLE)
    if evaluation.decisions is not None:
        choice.warnings.append(_MOVES_NO_DECISION)
    choice.warnings += [it for it in evaluation.warnings if it.code in _BEAR_ON_A_THRESHOLD]
    return choice
