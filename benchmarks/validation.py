"""What segments and the calibration, grade and overlap tests add to an evaluation of a large table.

The tests cannot be switched off. So the baseline is a job with no `by`, less the time that they take on their own.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.figures import Figure, Measure, interleaved, milliseconds
from benchmarks.stage import LARGE_ROWS, Stage
from oddsmith.evaluation.calibration import check_calibration
from oddsmith.evaluation.estimates import evaluate
from oddsmith.evaluation.grades import backtest
from oddsmith.evaluation.methods import OnTraining
from oddsmith.evaluation.overlap import find_overlap
from oddsmith.evaluation.resampling import Candidate, Resampler
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.ingest import ingest
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.table import Table
from oddsmith.training.preparation import cases_to_judge
from oddsmith.training.training import train

_BY = ["region", "opened:quarter"]
_RECIPE = {
    "target": "default",
    "exclude": ["region"],
    "classifier": {"type": "logistic"},
    "grades": [{"name": name, "max_probability": most} for name, most in zip("ABCD", (0.02, 0.1, 0.3, 1), strict=True)],
}
_METHODS = {
    "training rows": {"type": "training"},
    "test dataset": {"type": "test", "dataset": "later"},
    "out of time": {"type": "out_of_time", "date_column": "opened", "from": "2018-01-01"},
    "5-fold": {"type": "cross_validation", "folds": 5},
}


def segments_and_tests(stage: Stage) -> Iterator[Figure]:
    service, (earlier, later) = stage.service, _write_tables(stage)
    service.upload("earlier", earlier)
    service.upload("later", later)
    service.run("/v1/models", name="large", dataset="earlier", **_RECIPE)
    tests = interleaved(_tests_alone(earlier, later), rounds=3)
    for name, method in _METHODS.items():
        job = partial(service.run, "/v1/evaluations", model="large", method=method)
        times = interleaved({"plain": milliseconds(job), "by": milliseconds(partial(job, by=_BY))}, rounds=3)
        judged = job()["rows"] / LARGE_ROWS
        bare = times["plain"] - judged * tests["calibration"] - (tests["overlap"] if method["type"] == "test" else 0)
        work = f"evaluation with tests and {len(_BY)} `by` columns, {name}, {LARGE_ROWS:,} rows"
        yield Figure(work, times["by"], "the same without them", bare, "ms", at_most=1.2)


def _write_tables(stage: Stage) -> list[Path]:
    """Two files with no row in common, each with 8 regions and 12 quarters."""
    random, simulated = np.random.default_rng(0), pl.read_csv(stage.simulated_csv())
    paths = [stage.folder / "earlier.parquet", stage.folder / "later.parquet"]
    for shift, path in enumerate(paths):
        simulated.with_columns(
            pl.col(pl.Float64) + shift / 1000,
            region=pl.Series(list("abcdefgh")).gather(random.integers(8, size=LARGE_ROWS)),
            opened=np.datetime64("2016-01-01") + random.integers(3 * 365, size=LARGE_ROWS),
        ).write_parquet(path)
    return paths


def _tests_alone(earlier: Path, later: Path) -> dict[str, Measure]:
    def stored(source: Path) -> partial[Table]:
        path = source.with_suffix(".table")
        return partial(Table.open, path, ingest(source, path, ReadOptions(), Limits()).columns)

    read_training, test = stored(earlier), stored(later)()
    training = read_training()
    model, cases, _ = train(training, Recipe.model_validate(_RECIPE), Limits())
    tally = evaluate(Resampler([Candidate(model, cases)], OnTraining(type="training"), Limits())).tally
    return {
        "calibration": milliseconds(lambda: (check_calibration(tally), backtest(tally, model.grades))),
        "overlap": milliseconds(
            partial(find_overlap, model, cases_to_judge(test, model)[0], test, training.columns, read_training)
        ),
    }
