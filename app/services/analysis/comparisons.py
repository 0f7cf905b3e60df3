"""Comparing models on identical rows and folds."""

from pydantic import TypeAdapter

from app.schemas.evaluations import Comparison, ComparisonFindings, ComparisonRequest, RankedModel
from app.services.access.callers import Caller
from app.services.analysis import judging
from app.services.analysis.judging import JudgingPayload
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.reports import Reports
from oddsmith.errors import Notice
from oddsmith.evaluation.comparison import RankingMetric, compare
from oddsmith.evaluation.curves import RocLine, roc_line
from oddsmith.evaluation.methods import OnTraining
from oddsmith.evaluation.outcome_bias import APPROVED_ONLY

REPORTS = Reports("comparison", Comparison)
_ROC_LINES = TypeAdapter(list[RocLine])
_RANKED_IN_SAMPLE = Notice(
    code="judged_on_training_rows",
    message="On the training rows, the model that memorises most wins. Compare by `cross_validation`.",
)


class ComparisonPayload(JudgingPayload):
    metric: RankingMetric


def start(context: Context, caller: Caller, request: ComparisonRequest) -> AnyJob:
    payload, first = judging.payload(context, request.models, request.method, request.by)
    if isinstance(request.method, OnTraining):
        payload.warnings.append(_RANKED_IN_SAMPLE)
    metric = request.metric or ("auc" if len(first.classes) == 2 else "error")
    return submission.submit(context, caller, TASK, request, ComparisonPayload(**dict(payload), metric=metric))


def _compare(work: Work, payload: ComparisonPayload) -> Save:
    entered = list(payload.models.values())
    labels = [model.reference for model in entered]
    judged = judging.judged_models(work.context, payload)
    setup = judging.set_up(work.context, payload, judged)
    approved_only = any(warning.code == APPROVED_ONLY for warning in setup.warnings)
    results = compare(
        setup.resampler, labels, payload.metric, work.progress, setup.segmentations, approved_only=approved_only
    )
    ranking = [
        RankedModel(**dict(standing), model=entered[candidate], type=judged[candidate].model.classifier.type)
        for candidate, standing, _ in results
    ]
    findings = ComparisonFindings(
        dataset=payload.dataset,
        method=payload.method,
        usage=setup.usage(ranking[0].rows),
        metric=payload.metric,
        rows=ranking[0].rows,
        positive_class=ranking[0].positive_class,
        ranking=ranking,
        warnings=setup.warnings,
    )
    lines = [
        roc_line(labels[candidate], tally, tally.positive)
        for candidate, standing, tally in results
        if tally.positive is not None and standing.metrics.auc is not None
    ]
    file = work.scratch / "roc"
    file.write_bytes(_ROC_LINES.dump_json(lines))
    return REPORTS.saver(work, findings, None, file)


TASK = Task("comparison", ComparisonPayload, _compare)


def roc_lines(context: Context, comparison_id: str) -> list[RocLine]:
    """Best model first. There are none above two classes."""
    return _ROC_LINES.validate_json(REPORTS.file(context, comparison_id).read_bytes())
