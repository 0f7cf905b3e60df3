"""Scoring a file of any size with no service."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from oddsmith.errors import InvalidError, listing
from oddsmith.export.batch import ScoredBlock, unclashing
from oddsmith.scoring.plan import Plan
from oddsmith.tabular.export import spreadsheet_safe
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers.blocks import read_blocks
from oddsmith.tabular.readers.header import no_table


class Scored(NamedTuple):
    """A block's answers, how many of its rows are `faulty` or have each flag, and the share of the file done."""

    frame: pl.DataFrame
    counts: Counter[str]
    share: float


def score_file(
    model: Plan,
    path: Path,
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] = (),
    threshold: float | None = None,
    explain: bool = False,
) -> Iterator[Scored]:
    """Yields the columns of a scoring's download for CSV or Parquet, a block at a time. A faulty row has an `error`."""
    wanted = {column.name: () if column.type == "date" else column.levels for column in model.inputs}
    keep, offset = list(dict.fromkeys(keep)), 0
    for table, kept, share in read_blocks(path, wanted, keep, options or ReadOptions(), model.reading.column_order):
        if absent := [name for name in keep if name not in (it.name for it in kept)]:
            raise InvalidError("unknown_column", f"The file has no column {listing(absent)} to keep.")
        block = ScoredBlock.of(model, table, offset, threshold)
        frame = block.frame(np.arange(len(table)), (), with_reasons=explain)
        names = unclashing([column.name for column in kept], frame.columns)
        frame = pl.DataFrame([*map(pl.Series.alias, kept, names), *frame])
        counts = Counter(
            {flag: int(it.any(axis=1).sum()) for flag, it in model.schema.flags(block.answers.values).items()}
        )
        counts.update(rows=len(table), faulty=len(block.errors))
        yield Scored(frame, counts, share)
        offset += len(table)
    if not offset:
        raise no_table()


def write_csv(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for number, frame in enumerate(frames):
        spreadsheet_safe(frame).write_csv(file, include_header=number == 0)


def write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    with TemporaryDirectory() as folder:
        parts: list[Path] = []
        for frame in frames:
            parts.append(Path(folder, str(len(parts))))
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(file)
