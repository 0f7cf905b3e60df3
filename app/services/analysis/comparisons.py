"""Comparing models on identical rows and folds."""

from pydantic import TypeAdapter

from app.errors import Notice
from app.evaluation.comparison import RankingMetric, compare
from app.evaluation.curves import RocLine, roc_line
from app.evaluation.methods import OnTraining
from app.schemas.evaluations import Comparison, ComparisonFindings, ComparisonRequest, RankedModel
from app.services.access.callers import Caller
from app.services.analysis import trials
from app.services.analysis.trials import TrialOrder
from app.services.context import Context
from app.services.jobs import submission as jobs
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.reports import Reports

REPORTS = Reports("comparison", Comparison)
_ROC_LINES = TypeAdapter(list[RocLine])
_RANKED_IN_SAMPLE = Notice(
    code="judged_on_training_rows",
    message="On the training rows, the model that memorises most wins. Compare by `cross_validation`.",
)


class ComparisonOrder(TrialOrder):
    metric: RankingMetric


def start(context: Context, caller: Caller, request: ComparisonRequest) -> AnyJob:
    order, first = trials.order(context, request.models, request.method)
    if isinstance(request.method, OnTraining):
        order.warnings.append(_RANKED_IN_SAMPLE)
    metric = request.metric or ("auc" if len(first.classes) == 2 else "error")
    return jobs.submit(context, caller, TASK, request, ComparisonOrder(**dict(order), metric=metric))


def _compare(work: Work, order: ComparisonOrder) -> Save:
    entered = list(order.models.values())
    labels = [model.reference for model in entered]
    trial, warnings = trials.set_up(work.context, order)
    results = compare(trial, labels, order.metric, work.progress)
    ranking = [RankedModel(**dict(standing), model=entered[entrant]) for entrant, standing, _ in results]
    findings = ComparisonFindings(
        dataset=order.dataset,
        method=order.method,
        metric=order.metric,
        rows=ranking[0].rows,
        positive_class=ranking[0].positive_class,
        ranking=ranking,
        warnings=warnings,
    )
    lines = [
        roc_line(labels[entrant], tally, tally.positive)
        for entrant, standing, tally in results
        if tally.positive is not None and standing.metrics.auc is not None
    ]
    file = work.scratch / "roc"
    file.write_bytes(_ROC_LINES.dump_json(lines))
    return REPORTS.saver(work, findings, None, file)


TASK = Task("comparison", ComparisonOrder, _compare)


def roc_lines(context: Context, comparison_id: str) -> list[RocLine]:
    """Best model first. There are none above two classes."""
    return _ROC_LINES.validate_json(REPORTS.file(context, comparison_id).read_bytes())
