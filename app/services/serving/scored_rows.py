"""Scoring a stored dataset block by block, and writing the answers out. It brings polars into memory."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from app.schemas.common import ModelId
from app.schemas.scorings import ScoringFindings, ScoringPayload
from app.services.jobs.submission import Work
from app.services.registry import datasets, loading
from oddsmith.arrays import Ints
from oddsmith.errors import Notice
from oddsmith.export.batch import ScoredBlock, likeliest
from oddsmith.scoring.explain import attribution
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.scoring.model import Model
from oddsmith.tabular.export import spreadsheet_safe

_BLOCK_CELLS = 2_000_000
_BLOCK_ROWS = 100_000
_SHAPLEY_BLOCK_ROWS = 2000


def score(work: Work, payload: ScoringPayload, file: Path) -> ScoringFindings:
    served, request = loading.load(work.context, payload.version_id), payload.request
    model, keep = served.model, list(dict.fromkeys(request.keep))
    top = _top_rows(work, model, payload, request.top) if request.top else None
    counts: Counter[str] = Counter()
    losses: dict[Notice, None] = {}
    parts: list[Path] = []
    for block in _blocks(work, model, payload, done=0.0 if top is None else 0.5, share=1.0 if top is None else 0.5):
        rows = np.arange(len(block.table))
        if top is not None:
            rows = rows[np.isin(rows + block.offset, top)]
        parts.append(work.scratch / f"part-{len(parts)}")
        block.frame(rows, keep, with_reasons=request.explain).write_parquet(parts[-1], compression="lz4")
        flagged = {
            flag: int(cells.any(axis=1).sum()) for flag, cells in model.schema.flags(block.answers.values[rows]).items()
        }
        counts.update(flagged, rows=len(rows), faulty=len(block.errors))
        losses |= dict.fromkeys(reading_warnings(model.schema, block.table))

    whole = pl.scan_parquet(parts, glob=False, hive_partitioning=False)
    if top is None:
        whole.sink_parquet(file)
    else:
        whole.collect()[np.searchsorted(np.sort(top), top)].write_parquet(file)
    return ScoringFindings(
        model=ModelId(name=served.name, version=served.version),
        dataset=payload.dataset,
        positive_class=model.positive_class,
        threshold=model.threshold if request.threshold is None else request.threshold,
        top=request.top,
        rows=counts["rows"],
        faulty_rows=counts["faulty"],
        columns=whole.collect_schema().names(),
        explanation_scale=attribution.scale_of(model) if request.explain else None,
        warnings=[*losses, *_warnings(counts, ranked=top is not None)],
    )


def _top_rows(work: Work, model: Model, payload: ScoringPayload, count: int) -> Ints:
    blocks = _blocks(work, model, payload, done=0.0, share=0.5)
    return likeliest(np.concatenate([block.ranking() for block in blocks]), count)


def _blocks(work: Work, model: Model, payload: ScoringPayload, *, done: float, share: float) -> Iterator[ScoredBlock]:
    """One pass over the dataset, which is `share` of the job."""
    request = payload.request
    names = request.columns_read(model)
    all_by_shapley = request.explain and not request.top and not attribution.explains_cheaply(model)
    size = min(_SHAPLEY_BLOCK_ROWS if all_by_shapley else _BLOCK_ROWS, _BLOCK_CELLS // len(names))
    for offset in range(0, payload.rows, size):
        table = datasets.open_table(work.context, payload.dataset.id, names, offset, size)
        yield ScoredBlock.of(model, table, offset, request.threshold)
        work.progress(done + share * (offset + len(table)) / payload.rows)


def _warnings(counts: Counter[str], *, ranked: bool) -> list[Notice]:
    where = "They are not ranked; score without `top` to see why." if ranked else "The `error` column says why."
    findings = [
        ("faulty", "rows_not_scored", f"could not be scored. {where}"),
        (
            "outside_range",
            "outside_range",
            "have a number outside the training range, where the model is extrapolating.",
        ),
        ("unseen", "unseen_levels", "have a level that training never had. The `unseen` column says which."),
    ]
    return [Notice(code=code, message=f"{counts[key]:,} rows {what}") for key, code, what in findings if counts[key]]


def write_csv(source: Path, destination: Path) -> None:
    rows = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    size = _BLOCK_CELLS // len(rows.collect_schema())
    with destination.open("wb") as file:
        for offset in range(0, rows.select(pl.len()).collect().item() or 1, size):
            spreadsheet_safe(rows.slice(offset, size).collect()).write_csv(file, include_header=offset == 0)
