"""Scoring a stored dataset. The answers are kept as Parquet."""

from pathlib import Path
from typing import BinaryIO

import anyio

from app.schemas.scorings import Scoring, ScoringPayload, ScoringRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import datasets, loading
from app.services.reports import Reports
from oddsmith.errors import InvalidError
from oddsmith.scoring.explain import attribution
from oddsmith.scoring.plan import check_threshold_applies
from oddsmith.training.checks import require_columns

REPORTS = Reports("scoring", Scoring)


def start(context: Context, caller: Caller, request: ScoringRequest) -> AnyJob:
    served = loading.resolve(context, request.model)
    model, dataset = served.model, datasets.get(context, request.dataset)
    require_columns(request.columns_read(model), dataset.column_names)
    if request.threshold is not None:
        check_threshold_applies(len(model.classes))
    if request.top and model.positive is None:
        raise InvalidError(
            "top_needs_two_classes",
            f"`top` ranks by the positive class, and {served.name} has {len(model.classes)} classes. "
            "Leave it out: the download has a column for each class to sort by.",
        )
    rows = min(dataset.rows, request.top or dataset.rows)
    attribution.check_row_limit(model, rows, context.settings, asked=request.explain, in_batch=True)
    payload = ScoringPayload(
        version_id=served.id, dataset=datasets.identify(dataset), rows=dataset.rows, request=request
    )
    return submission.submit(context, caller, TASK, request, payload)


async def open_csv(context: Context, scoring_id: str) -> BinaryIO:
    """The rows as CSV, in a file that is gone once it is closed."""
    source = await anyio.to_thread.run_sync(REPORTS.file, context, scoring_id)
    with context.store.files.scratch() as scratch:
        await context.helpers.run(_write_csv, source, scratch / "csv")
        return (scratch / "csv").open("rb")


def _write_csv(source: Path, destination: Path) -> None:
    from app.services.serving.scored_rows import write_csv

    write_csv(source, destination)


def _score(work: Work, payload: ScoringPayload) -> Save:
    from app.services.serving.scored_rows import score

    file = work.scratch / "rows"
    return REPORTS.saver(work, score(work, payload, file), payload.version_id, file)


TASK = Task(REPORTS.kind, ScoringPayload, _score)
