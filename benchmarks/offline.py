"""The memory that `oddsmith score` takes, as the file grows."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.data import accounts
from benchmarks.figures import Figure
from benchmarks.fits import trained
from benchmarks.stage import Stage
from oddsmith.scoring.model_file import archive

_SMALL_ROWS = 2_000_000
_GROWTH = 10
# A child's `ru_maxrss` would include its parent's memory.
_SCORE_AND_REPORT = """
from app.cli.score import score
score(standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def memory(stage: Stage) -> Iterator[Figure]:
    model = stage.folder / "offline.oddsmith"
    model.write_bytes(archive.dump(trained(stage, "scorecard").model))
    rows = accounts(_SMALL_ROWS).lazy()
    for kind in "csv", "parquet":
        book, peaks = stage.folder / f"book.{kind}", []
        for copies in 1, _GROWTH:
            getattr(pl.concat([rows] * copies), f"sink_{kind}")(book)
            peaks.append(_peak_mib(model, book))
        work = f"peak memory of `oddsmith score`, {_GROWTH * _SMALL_ROWS:,} rows of {kind}"
        yield Figure(work, peaks[1], f"{_SMALL_ROWS:,} rows", peaks[0], "MiB", at_most=1.5)


def _peak_mib(model: Path, book: Path) -> float:
    answers = book.with_stem("answers")
    peak = subprocess.check_output([sys.executable, "-c", _SCORE_AND_REPORT, model, book, "--output", answers])
    book.unlink()
    answers.unlink()
    return int(peak) / 1024
