"""Logistic regression over HTTP, on tables with blanks and many levels."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.data import with_levels
from benchmarks.figures import Figure, interleaved, milliseconds, require_same
from benchmarks.stage import Stage
from oddsmith.limits import MIB

_NUMBERS, _LEVELS = 40, (5, 8, 12, 20, 30, 50, 80, 100, 150, 200)
_TABLE = f"{_NUMBERS} numbers and {len(_LEVELS)} categories"


def beside_glum(stage: Stage) -> Iterator[Figure]:
    rows = 100_000
    glum = partial(stage.libraries.call, "logistic_on_levels", _upload(stage, "levels", rows, _NUMBERS, _LEVELS))
    train = partial(_train, stage, "levels")
    ours, theirs = {row["term"]: row for row in train()["summary"]["coefficients"]}, glum().answer
    found = [[ours[term]["estimate"], ours[term]["std_error"]] for term in theirs]
    require_same("Estimates and standard errors", found, list(theirs.values()), 1e-4)
    measures = {"ours": milliseconds(train), "glum": lambda: glum().milliseconds}
    times = interleaved(measures | {"folds": milliseconds(partial(_ten_folds, stage, "levels"))}, rounds=3)
    work, baseline = f"logistic over HTTP, {rows:,} rows of {_TABLE}", "glum's fit with standard errors"
    yield Figure(work, times["ours"], baseline, times["glum"], "ms", at_least=1, speedup=True)
    yield Figure(f"{work}: ten folds", times["folds"], "one training", times["ours"], "ms", at_most=4)


def memory(stage: Stage) -> Iterator[Figure]:
    rows, extra_mib = 300_000, stage.service.server.extra_mib
    _upload(stage, "many-levels", rows, _NUMBERS, _LEVELS)
    work, table = f"logistic, {rows:,} rows of {_TABLE}", rows * (_NUMBERS + len(_LEVELS)) * 8 / MIB
    for name, task, target in (("training", _train, 5), ("ten folds", _ten_folds, 8)):
        peak = extra_mib(partial(task, stage, "many-levels"))
        yield Figure(f"{work}: {name}", peak, "the data as float64", table, "MiB", at_most=target)
    rows = 265_000
    _upload(stage, "postcodes", rows, 0, [500] * 4)
    peak = extra_mib(partial(_train, stage, "postcodes"))
    yield Figure(f"logistic, {rows:,} rows of four 500-level categories", peak, "the limit", 1024, "MiB", at_most=1)


def _upload(stage: Stage, name: str, rows: int, numbers: int, levels: Sequence[int]) -> Path:
    path = stage.folder / f"{name}.csv"
    with_levels(rows, numbers, levels).write_csv(path)
    stage.service.upload(name, path)
    stage.service.server.wait_until_idle()
    return path


def _train(stage: Stage, name: str) -> Any:
    recipe = {"target": "default", "classifier": {"type": "logistic"}, "missing": "indicate"}
    return stage.service.run("/v1/models", name=name, dataset=name, **recipe)


def _ten_folds(stage: Stage, name: str) -> Any:
    return stage.service.run("/v1/evaluations", model=name, method={"type": "cross_validation", "folds": 10})
