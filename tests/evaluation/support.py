import numpy as np
import polars as pl
from pydantic import TypeAdapter

from oddsmith.evaluation.estimates import evaluate
from oddsmith.evaluation.methods import AnyMethod
from oddsmith.evaluation.preparation import set_up
from oddsmith.evaluation.resampling import Candidate, Resampler
from oddsmith.limits import Limits
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Tally
from tests.scoring.training import read, train


def table_of(frame):
    return read(frame.write_csv())


def candidate(table, classifier, **fields):
    return Candidate(*train(table, classifier, **fields)[:2])


def trial(candidates, kind, table=None, **settings):
    method = TypeAdapter(AnyMethod).validate_python({"type": kind, **settings})
    return Resampler(candidates, method, Limits(), table)


def judge(one, kind, table=None, **settings):
    return evaluate(trial([one], kind, table, **settings))[0]


def study(table, models, kind, by=(), **settings):
    method = TypeAdapter(AnyMethod).validate_python({"type": kind, **settings})
    return set_up(table, models, method, by, Limits())


def result_of(table, model, kind, by=(), **settings):
    found = study(table, [model], kind, by, **settings)
    return evaluate(found.resampler, found.warnings, segmentations=found.segmentations)


def loans(rows=1200, seed=0):
    """Two years of accounts. `weight` is what undoes keeping one good account in three."""
    random = np.random.default_rng(seed)
    x0, x1 = random.standard_normal((2, rows)).round(4)
    y = (random.logistic(size=rows) < 1.2 * x0 - 1) * 1
    return pl.DataFrame(
        {
            "x0": x0,
            "x1": x1,
            "region": random.choice(["north", "south", "west"], rows),
            "opened": np.datetime64("2017-01-01") + random.integers(730, size=rows),
            "weight": 3 - 2 * y,
            "y": y,
        }
    )


def simulated(rows, columns=2, signal=1.5, classes=2, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    x = random.standard_normal((rows, columns))
    x[:, 0] += signal * y
    return pl.DataFrame(x, schema=[f"x{j}" for j in range(columns)]).with_columns(y=y)


def tally_of(y, probability, threshold=0.5, weights=None):
    predictions = Predictions.by_threshold(np.column_stack([1 - probability, probability]), 1, threshold)
    return Tally.of(("No", "Yes"), 1, y, predictions, weights)


def tied_predictions(seed, rows=300):
    """Rounded, so that many rows tie within and across the classes."""
    random = np.random.default_rng(seed)
    probability = random.beta(1, 3, rows).round(seed % 3 + 1)
    return (random.random(rows) < 0.05 + 0.9 * probability).astype(np.int64), probability
