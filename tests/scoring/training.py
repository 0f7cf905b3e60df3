"""Tables and models made in process, by the path that an upload takes."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.training import training
from tests.harness import DEFAULT_CSV
from tests.tabular import support


def read(content, **options):
    return support.read(content, **options).table


def table(**columns):
    """None and NaN are missing values."""
    return read(pl.DataFrame(columns).write_csv(null_value="NA"))


def matrix_table(x, y):
    return table(**{f"x{index}": column for index, column in enumerate(x.T)}, y=y)


@cache
def default():
    return read(DEFAULT_CSV.read_text())


@cache
def iris():
    flowers = load_iris()
    return matrix_table(flowers.data, flowers.target_names[flowers.target])


def clouds(rows=120, columns=3, classes=2, seed=0, gap=1.5):
    """Overlapping normal classes of unequal sizes and spreads: x (rows, columns) and y (rows,)."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % (classes + 1) % classes)
    means = gap * np.eye(max(classes, columns))[:classes, :columns]
    return means[y] + random.normal(size=(rows, columns)) * (1 + y[:, None] / (2 * classes)), y


def standardised(x, like=None):
    like = x if like is None else like
    return (x - like.mean(axis=0)) / like.std(axis=0, ddof=1)


def recipe(classifier="logistic", target="y", **fields):
    settings = {"type": classifier} if isinstance(classifier, str) else classifier
    return Recipe(target=target, classifier=settings, **fields)


def train(data, classifier="logistic", limits=None, **fields):
    return training.train(data, recipe(classifier, **fields), limits or Limits())


def fit(x, y, classifier="logistic", **fields):
    return train(matrix_table(x, y), classifier, **fields).model


def probabilities(model, x):
    return model.predict(x).probabilities


def confusion(y, labels):
    counts = np.zeros((y.max() + 1,) * 2, dtype=int)
    np.add.at(counts, (y, labels), 1)
    return counts.tolist()


def coefficients(model, figure="estimate"):
    return {row["term"]: row[figure] for row in model.summary()["coefficients"]}


def warned(model):
    return {notice.code: notice.message for notice in model.warnings}


def refusal(*arguments, **fields):
    with pytest.raises(InvalidError) as raised:
        train(*arguments, **fields)
    return raised.value


@cache
def messy_loans(rows=900, age="age"):
    """Blanks, a missing code, special codes, rare levels and a level named NA, all of which bear on `y`."""
    random = np.random.default_rng(1)
    income = random.lognormal(10.3, 0.6, rows).round()
    ages = random.integers(19, 70, rows)
    delays = random.choice([-8, -7, 0, 1, 2, 3, 6, 12], rows)
    towns = ["Oslo", "New York", "Zürich", "St John's", "NA", "unknown", *(f"T{number}" for number in range(8))]
    town = random.choice(towns, rows, p=[0.15] * 6 + [0.0125] * 8)
    is_blank = random.random(rows) < 0.1
    log_odds = 10 - np.log(income) - 0.03 * ages + 0.12 * np.abs(delays) + (town == "NA") + 1.5 * is_blank
    columns = {
        "income": np.where(is_blank, -999, income),
        age: ages,
        "delays": delays,
        "town": town,
        "branch": random.choice([1, 2, 10], rows),
        "y": np.where(random.logistic(size=rows) < log_odds, "bad", "good"),
    }
    return read(pl.DataFrame(columns).write_csv(), missing_values=["unknown", "-999"])
