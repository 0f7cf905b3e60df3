"""Which evaluations and checks speak for a version, and which of them is the strongest."""

from collections.abc import Sequence
from typing import TypeVar

from app.schemas.common import ModelId, Paging, Resource
from app.schemas.datasets import Dataset
from app.schemas.decisions import MonitoringReport
from app.schemas.evaluations import Evaluation
from app.schemas.models import ModelBrief, ModelVersion
from app.services.analysis import evaluations
from app.services.context import Context
from app.services.decisions import monitoring
from app.services.reports import Reports
from oddsmith.evaluation.outcome_bias import APPROVED_ONLY, inherited

Found = TypeVar("Found", bound=Resource)

LISTED = 50
# Later business tests more than other rows do, and those more than rows held back from the same table.
_STRONGEST_FIRST = ("out_of_time", "test", "cross_validation", "bootstrap", "holdout", "leave_one_out", "training")
_SEEN_ROWS = ("judged_on_training_rows", "overlaps_training")


def newest(context: Context, reports: Reports[Found], versions: Sequence[ModelId]) -> list[Found]:
    """Returns the reports on any of these versions, newest first."""
    found = [it for each in versions for it in reports.page(context, Paging(limit=LISTED), each.reference).items]
    return sorted(found, key=lambda it: it.created_at, reverse=True)[:LISTED]


def monitoring_reports(context: Context, versions: Sequence[ModelId]) -> list[MonitoringReport]:
    """Returns those that hold answers of any of these versions, newest first. A log holds other versions' too."""
    numbers = {it.version for it in versions}
    of_name = monitoring.REPORTS.page(context, Paging(limit=LISTED), versions[0].name)
    return [it for it in of_name.items if any(numbers.intersection(period.versions) for period in it.periods)]


def evaluations_of(
    context: Context, versions: Sequence[ModelId], model: ModelVersion, same_policy: Sequence[ModelId] = ()
) -> list[Evaluation]:
    """Returns the fairest first; then by kind, the rows judged and the newest. How well the model did plays no part."""
    return sorted(
        newest(context, evaluations.REPORTS, versions),
        key=lambda it: (
            not is_out_of_sample(it),
            warns(it, APPROVED_ONLY),
            it.metrics.auc is None,
            has_intended_gap(it, model),
            not (it.decisions and it.model in same_policy),
            _STRONGEST_FIRST.index(it.method.type),
            -it.rows,
        ),
    )


def fairest_first(datasets: Sequence[Dataset], versions: Sequence[ModelVersion | ModelBrief]) -> list[Dataset]:
    """Orders test datasets so that a form starts on one that none of the versions was trained on."""
    trained_on = {it.dataset.sha256 for it in versions if it.dataset}
    return sorted(datasets, key=lambda it: (it.sha256 in trained_on, bool(inherited(it.warnings))))


def is_out_of_sample(evaluation: Evaluation) -> bool:
    return evaluation.method.type != "training" and not warns(evaluation, *_SEEN_ROWS)


def has_intended_gap(evaluation: Evaluation, model: ModelVersion) -> bool:
    """Says whether the rows are the training table, which the version was calibrated away from."""
    if model.calibration is None or model.dataset is None:
        return False
    return evaluation.dataset.sha256 == model.dataset.sha256 != model.calibration.dataset_sha256


def warns(evaluation: Evaluation, *codes: str) -> bool:
    return any(it.code in codes for it in evaluation.warnings)
