"""A log copied to scratch files, to be read by column or by page. For child processes: it brings polars into memory.

The database is read in short transactions, since a long one would keep SQLite from recycling its journal.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.services.decisions.selection import Selection
from app.services.jobs.submission import Work
from app.storage import decision_outcomes, decisions
from app.storage.decision_blocks import KEPT, Layout, details_of, unpack
from app.storage.decision_tables import BlockRow, LogRow
from oddsmith.arrays import Floats
from oddsmith.tabular.cells import Cells, nulls

# The prefixes keep users' names apart from ours, and stop polars from taking one for a pattern.
NUMBER, LEVEL, PROBABILITY = "number:", "level:", "probability:"
_KEPT_NUMBER, _KEPT_TEXT = "kept number:", "kept text:"
_READ = tuple(
    getattr(BlockRow, name) for name in ("version", "predicted_at", "rows", "ids", "numbers", "cells", "details")
)
_FIXED: dict[str, Any] = {
    "id": pl.String,
    "predicted_at": pl.Datetime("us"),
    "version": pl.Int64,
    "probability": pl.Float64,
    "label": pl.String,
    "decision": pl.String,
    "declined": pl.Boolean,
}


@dataclass(frozen=True)
class History:
    """Decisions, oldest first.

    Inputs are as each version read them: `$730` is 730, a missing code is null, and a date is its days since 1970.
    `decision` is a policy's. A row is `declined` by that or, without one, by being labelled positive.
    """

    layouts: dict[int, Layout]
    files: list[Path]
    _log: LogRow
    _work: Work

    @classmethod
    def of(cls, work: Work, selection: Selection) -> Self:
        store = work.context.store
        with store.read() as session:
            log, versions = selection.find(session)
            layouts = {version: decisions.layout(session, log, version) for version in versions}
        schema, files, start = _schema(layouts), [], 0
        while True:
            with store.read() as session:
                decisions.reread(session, log)
                page = decisions.page_from(session, log, start, *_READ)
            if not page:
                break
            start = page[-1].start + 1
            if blocks := [b for b in page if b.version in layouts and selection.covers(b.predicted_at)]:
                files.append(work.scratch / f"page-{start}")
                _frame(blocks, layouts, schema).write_parquet(files[-1], compression="lz4", statistics=False)
            work.progress(start / log.written / 2)
        if not files:
            raise selection.nothing_logged()
        return cls(layouts, files, log, work)

    @property
    def id_column(self) -> str:
        return self._log.id_column

    @property
    def inputs(self) -> list[str]:
        """List the inputs of all the versions."""
        return list(dict.fromkeys(name for layout in self.layouts.values() for name in layout.inputs))

    @property
    def kept_names(self) -> list[str]:
        """List the further columns that any row has."""
        names = (name for file in self.files for name in _scan(file).collect_schema() if name.startswith(_KEPT_TEXT))
        return [name.removeprefix(_KEPT_TEXT) for name in dict.fromkeys(names)]

    def column(self, name: str) -> pl.Series:
        return pl.concat(_scan(file).select(name) for file in self.files).collect().to_series()

    def kept(self, name: str) -> Cells:
        """Read one of the further columns, as it was sent."""
        parts = []
        for page in map(_scan, self.files):
            if _KEPT_TEXT + name in page.collect_schema():
                numbers, text = page.select(_KEPT_NUMBER + name, _KEPT_TEXT + name).collect()
                parts.append(Cells.of(len(text), numbers, text))
            else:
                parts.append(Cells(page.select(pl.len()).collect().item()))
        return Cells.join(parts)

    def days(self) -> NDArray[np.datetime64]:
        return self.column("predicted_at").dt.date().to_numpy()

    def pages(self) -> Iterator[tuple[slice, pl.DataFrame]]:
        """Each with its place among all the decisions."""
        offset = 0
        for number, file in enumerate(self.files, 1):
            page = pl.read_parquet(file, glob=False)
            yield slice(offset, offset := offset + len(page)), page
            self._work.progress((1 + number / len(self.files)) / 2)

    def outcomes_of(self, ids: pl.Series) -> pl.Series:
        """Null where an id has none."""
        schema: dict[str, Any] = {"id": pl.String, "outcome": pl.Categorical}
        pages, last_id = [pl.DataFrame(schema=schema)], ""
        while True:
            with self._work.context.store.read() as session:
                decisions.reread(session, self._log)
                page = decision_outcomes.page_after(session, self._log, last_id)
            if not page:
                break
            pages.append(pl.DataFrame(list(zip(*page, strict=True)), schema, orient="col"))
            last_id = page[-1].id
        return ids.to_frame("id").join(pl.concat(pages), on="id", how="left", maintain_order="left")["outcome"]


def feature_column(name: str, levels: Sequence[str] | None) -> str:
    return (NUMBER if levels is None else LEVEL) + name


def _scan(file: Path) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def _schema(layouts: Mapping[int, Layout]) -> dict[str, Any]:
    schema = dict(_FIXED)
    for layout in layouts.values():
        schema |= {PROBABILITY + name: pl.Float64 for name in layout.classes}
        for name, levels in layout.inputs.items():
            schema[feature_column(name, levels)] = pl.Float64 if levels is None else pl.String
    return schema


def _frame(blocks: Sequence[Any], layouts: Mapping[int, Layout], schema: dict[str, Any]) -> pl.DataFrame:
    by_version = groupby(sorted(blocks, key=attrgetter("version")), attrgetter("version"))
    frames = [_version_frame(list(its_blocks), version, layouts[version]) for version, its_blocks in by_version]
    whole = pl.concat([pl.DataFrame(schema=schema), *frames], how="diagonal")
    return whole.sort("start", maintain_order=True).drop("start")


def _version_frame(blocks: Sequence[Any], version: int, layout: Layout) -> pl.DataFrame:
    labels, probabilities, values = layout.split(b"".join(block.numbers for block in blocks))
    block_of_row = np.repeat(np.arange(len(blocks)), [block.rows for block in blocks])
    times: list[datetime] = [block.predicted_at for block in blocks]
    columns = {
        "start": pl.Series([block.start for block in blocks]).gather(block_of_row),
        "id": pl.Series(unpack(*(block.ids for block in blocks)), dtype=pl.String),
        "predicted_at": pl.Series(times).dt.replace_time_zone(None).gather(block_of_row),
        "version": pl.Series(np.full(len(labels), version)),
        "probability": pl.Series(layout.probability(labels, probabilities)),
        "label": pl.Series(layout.classes).gather(labels),
    }
    columns |= {PROBABILITY + name: pl.Series(probabilities[:, j]) for j, name in enumerate(layout.classes)}
    details = [own for block in blocks for own in details_of(block.details, block.rows)]
    decided = columns["decision"] = pl.Series([own.get("decision") for own in details], dtype=pl.String)
    columns["declined"] = (decided == "decline").zip_with(decided.is_not_null(), pl.Series(labels == layout.positive))
    columns |= _kept_columns([own.get(KEPT, {}) for own in details])
    sent = None
    for j, (name, levels) in enumerate(layout.inputs.items()):
        column = pl.Series(values[:, j], nan_to_null=True) if levels is None else _known_levels(values[:, j], levels)
        if levels is not None and len(new := np.flatnonzero(values[:, j] < 0)):
            sent = sent or unpack(*(block.cells for block in blocks))
            column.scatter(new, Cells.from_values([sent[row][j] for row in new]).spelled().str.strip_chars())
        columns[feature_column(name, levels)] = column
    return pl.DataFrame(columns)


def _kept_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, pl.Series]:
    columns = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        cells = Cells.from_values([row.get(name) for row in rows])
        columns[_KEPT_NUMBER + name] = nulls(cells.rows, pl.Float64) if cells.numbers is None else cells.numbers
        columns[_KEPT_TEXT + name] = nulls(cells.rows, pl.String) if cells.text is None else cells.text
    return columns


def _known_levels(codes: Floats, levels: Sequence[str]) -> pl.Series:
    """Null where the cell was blank, or a new level."""
    return pl.Series([*levels, None], dtype=pl.String).gather(np.where(codes >= 0, codes, len(levels)).astype(np.int64))
