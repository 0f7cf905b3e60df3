import numpy as np
import polars as pl
from pydantic import TypeAdapter

from app.evaluation.estimates import evaluate
from app.evaluation.methods import AnyMethod
from app.evaluation.resampling import Entrant, Trial
from app.limits import Limits
from app.metrics.predictions import Predictions
from app.metrics.tally import Tally
from tests.modelling.training import read, train


def table_of(frame):
    return read(frame.write_csv())


def entrant(table, classifier, **fields):
    return Entrant(*train(table, classifier, **fields)[:2])


def trial(entrants, kind, table=None, **settings):
    method = TypeAdapter(AnyMethod).validate_python({"type": kind, **settings})
    return Trial(entrants, method, Limits(), table.labels(method.column) if method.column else None)


def judge(one, kind, table=None, **settings):
    return evaluate(trial([one], kind, table, **settings))[0]


def simulated(rows, columns=2, signal=1.5, classes=2, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    x = random.standard_normal((rows, columns))
    x[:, 0] += signal * y
    return pl.DataFrame(x, schema=[f"x{j}" for j in range(columns)]).with_columns(y=y)


def tally_of(y, probability, threshold=0.5):
    predictions = Predictions.by_threshold(np.column_stack([1 - probability, probability]), 1, threshold)
    return Tally.of(("No", "Yes"), 1, y, predictions)


def tied_predictions(seed, rows=300):
    """Rounded, so that many rows tie within and across the classes."""
    random = np.random.default_rng(seed)
    probability = random.beta(1, 3, rows).round(seed % 3 + 1)
    return (random.random(rows) < 0.05 + 0.9 * probability).astype(np.int64), probability
