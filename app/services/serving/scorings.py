"""Scoring a stored dataset. The answers are kept as Parquet; only child processes bring polars into memory."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import anyio
import numpy as np
from pydantic import BaseModel

from app.arrays import Ints
from app.errors import InvalidError, Notice
from app.modelling.explain import attribution as explain
from app.modelling.model import Model, check_threshold_applies
from app.modelling.training.checks import require_columns
from app.schemas.common import DatasetId, ModelId
from app.schemas.scorings import Scoring, ScoringFindings, ScoringRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission as jobs
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import datasets, models
from app.services.reports import Reports

if TYPE_CHECKING:
    from app.modelling.batch import ScoredBlock

REPORTS = Reports("scoring", Scoring)

_BLOCK_CELLS = 2_000_000
_BLOCK_ROWS = 100_000
_SHAPLEY_BLOCK_ROWS = 2000


class ScoringOrder(BaseModel):
    version_id: str
    dataset: DatasetId
    rows: int
    request: ScoringRequest


def start(context: Context, caller: Caller, request: ScoringRequest) -> AnyJob:
    served = models.resolve(context, request.model)
    model, dataset = served.model, datasets.get(context, request.dataset)
    require_columns(_columns_read(model, request), [column.name for column in dataset.columns])
    if request.threshold is not None:
        check_threshold_applies(len(model.classes))
    if request.top and model.positive is None:
        raise InvalidError(
            "top_needs_two_classes",
            f"`top` ranks by the positive class, and {served.name} has {len(model.classes)} classes. "
            "Leave it out: the download has a column for each class to sort by.",
        )
    if request.explain:
        explain.check_row_limit(model, min(dataset.rows, request.top or dataset.rows), context.settings, in_batch=True)
    order = ScoringOrder(version_id=served.id, dataset=datasets.identify(dataset), rows=dataset.rows, request=request)
    return jobs.submit(context, caller, TASK, request, order)


async def open_csv(context: Context, scoring_id: str) -> BinaryIO:
    """The rows as CSV, in a file that is gone once it is closed."""
    source = await anyio.to_thread.run_sync(REPORTS.file, context, scoring_id)
    with context.store.files.scratch() as scratch:
        await context.helpers.run(_write_csv, source, scratch / "csv")
        return (scratch / "csv").open("rb")


def _score(work: Work, order: ScoringOrder) -> Save:
    import polars as pl

    served, request = models.load(work.context, order.version_id), order.request
    model, keep = served.model, list(dict.fromkeys(request.keep))
    top = _top_rows(work, model, order, request.top) if request.top else None
    counts: Counter[str] = Counter()
    parts: list[Path] = []
    for block in _blocks(work, model, order, done=0.0 if top is None else 0.5, share=1.0 if top is None else 0.5):
        rows = np.arange(len(block.values))
        if top is not None:
            rows = rows[np.isin(rows + block.offset, top)]
        parts.append(work.scratch / f"part-{len(parts)}")
        block.frame(rows, keep, with_reasons=request.explain).write_parquet(parts[-1], compression="lz4")
        outside = int(model.outside_range(block.values[rows]).any(axis=1).sum())
        counts.update(rows=len(rows), faulty=len(block.errors), outside=outside)

    whole, file = pl.scan_parquet(parts, glob=False, hive_partitioning=False), work.scratch / "rows"
    if top is None:
        whole.sink_parquet(file)
    else:
        whole.collect()[np.searchsorted(np.sort(top), top)].write_parquet(file)
    findings = ScoringFindings(
        model=ModelId(name=served.name, version=served.version),
        dataset=order.dataset,
        threshold=model.threshold if request.threshold is None else request.threshold,
        top=request.top,
        rows=counts["rows"],
        faulty_rows=counts["faulty"],
        columns=whole.collect_schema().names(),
        explanation_scale=explain.scale_of(model) if request.explain else None,
        warnings=_warnings(counts["faulty"], counts["outside"], ranked=top is not None),
    )
    return REPORTS.saver(work, findings, served.id, file)


TASK = Task(REPORTS.kind, ScoringOrder, _score)


def _top_rows(work: Work, model: Model, order: ScoringOrder, count: int) -> Ints:
    from app.modelling.batch import likeliest

    blocks = _blocks(work, model, order, done=0.0, share=0.5)
    return likeliest(np.concatenate([block.likelihood() for block in blocks]), count)


def _blocks(work: Work, model: Model, order: ScoringOrder, *, done: float, share: float) -> Iterator["ScoredBlock"]:
    """One pass over the dataset, which is `share` of the job."""
    from app.modelling.batch import ScoredBlock

    request = order.request
    names = _columns_read(model, request)
    all_by_shapley = request.explain and not request.top and explain.scale_of(model) == "probability"
    size = min(_SHAPLEY_BLOCK_ROWS if all_by_shapley else _BLOCK_ROWS, _BLOCK_CELLS // len(names))
    for offset in range(0, order.rows, size):
        table = datasets.open_table(work.context, order.dataset.id, names, offset, size)
        yield ScoredBlock.of(model, table, offset, request.threshold)
        work.progress(done + share * (offset + len(table)) / order.rows)


def _columns_read(model: Model, request: ScoringRequest) -> list[str]:
    return list(dict.fromkeys([*(feature.name for feature in model.features), *request.keep]))


def _warnings(faulty: int, outside: int, *, ranked: bool) -> list[Notice]:
    warnings = []
    if faulty:
        where = "They are not ranked; score without `top` to see why." if ranked else "The `error` column says why."
        warnings.append(Notice(code="rows_not_scored", message=f"{faulty:,} rows could not be scored. {where}"))
    if outside:
        message = f"{outside:,} rows have a number outside the training range, where the model is extrapolating."
        warnings.append(Notice(code="outside_range", message=message))
    return warnings


def _write_csv(source: Path, destination: Path) -> None:
    import polars as pl

    from app.tabular.export import spreadsheet_safe

    rows = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    size = _BLOCK_CELLS // len(rows.collect_schema())
    with destination.open("wb") as file:
        for offset in range(0, rows.select(pl.len()).collect().item() or 1, size):
            spreadsheet_safe(rows.slice(offset, size).collect()).write_csv(file, include_header=offset == 0)
