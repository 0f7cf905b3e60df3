"""Checking whether new rows still resemble those that a model was trained on."""

from pydantic import BaseModel

from app.schemas.common import DatasetId, ModelId
from app.schemas.drift_checks import DriftCheck, DriftFindings, DriftRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import datasets, loading, models
from app.services.reports import Reports
from oddsmith.monitoring.drift import drift
from oddsmith.scoring.expressions.tree import columns_behind
from oddsmith.training.checks import require_columns

REPORTS = Reports("drift_check", DriftCheck)


class DriftPayload(BaseModel):
    version_id: str
    dataset: DatasetId


def start(context: Context, caller: Caller, request: DriftRequest) -> AnyJob:
    with context.store.read() as session:
        row = models.find(session, request.model)
        version = models.as_reply(session, row)
        dataset = datasets.as_reply(datasets.find(session, request.dataset))
    # Drift is of the features, so it needs neither the target nor what only a policy reads.
    needed = [name for name in version.columns_to_judge([version.target]) if name != version.target]
    require_columns(needed, dataset.column_names)
    payload = DriftPayload(version_id=row.id, dataset=datasets.identify(dataset))
    return submission.submit(context, caller, TASK, request, payload)


def _check(work: Work, payload: DriftPayload) -> Save:
    served = loading.load(work.context, payload.version_id)
    weights = columns_behind([served.model.recipe.weight_column or ""], served.model.derived)
    table = datasets.open_table(work.context, payload.dataset.id, [*served.model.schema.names, *weights])
    found = drift(served.model, table)
    model = ModelId(name=served.name, version=served.version)
    return REPORTS.saver(work, DriftFindings(**dict(found), model=model, dataset=payload.dataset), served.id)


TASK = Task(REPORTS.kind, DriftPayload, _check)
