"""Designs for the classifiers that take features whole, and a way to run a fitted form's SQL."""

import sqlite3
from contextlib import closing

import numpy as np
from scipy.special import expit

from oddsmith.classifiers.design import UNSEEN, Design, Predictor
from oddsmith.sql import Query

HOMES = ("own", "rent", "parents", "other", "boat")
LOAN_PREDICTORS = (
    Predictor("income"),
    Predictor("age"),
    Predictor("months", special=(-7.0, -8.0, -9.0)),
    Predictor("home", HOMES),
    Predictor("noise"),
)


def design(x, y, predictors=None, **fields):
    x, y = np.array(x, dtype=float).reshape(len(y), -1), np.array(y, dtype=np.int64)
    predictors = tuple(predictors or (Predictor(f"x{index}") for index in range(x.shape[1])))
    classes = tuple(map(str, range(y.max() + 1)))
    fields = {"positive": 1 if len(classes) == 2 else None} | fields
    return Design(x, y, classes, tuple(it.name for it in predictors), predictors=predictors, **fields)


def loans(rows=3000, seed=0):
    """x, y and the true log-odds, for `LOAN_PREDICTORS`. No row has the code -9, or lives on a boat."""
    random = np.random.default_rng(seed)
    income, age = random.lognormal(10, 1, rows).round(), random.integers(18, 80, rows)
    months, home = random.integers(0, 60, rows), random.choice(4, rows, p=[0.4, 0.35, 0.2, 0.05])
    log_odds = -1.8 - 0.7 * (np.log(income) - 10) + ((age - 48) / 22) ** 2 + np.array([-0.5, 0.5, 0, 0.5])[home]
    code = random.choice([0, -7, -8], rows, p=[0.8, 0.1, 0.1])
    log_odds += np.select([code == -7, code == -8], [-1.5, 1], (30 - months) / 40)
    x = np.column_stack([income, age, np.where(code, code, months), home, random.normal(size=rows)])
    for column in (0, 3):
        blank = random.random(rows) < 0.06
        x[blank, column], log_odds = np.nan, log_odds + 1.2 * blank
    return x, (random.random(rows) < expit(log_odds)) * 1, log_odds


def awkward_loans(cuts=()):
    """Rows with every kind of value in every column, and each of `cuts`, which are pairs of a column and a number."""
    odd = [(column, value) for column in (0, 1, 2, 4) for value in (np.nan, -7, -8, -9, 0, 1e300, -1e300)]
    changes = [*odd, (3, np.nan), (3, UNSEEN), (3, 4), *cuts]
    x = loans(len(changes) + 100, seed=9)[0]
    for row, (column, value) in enumerate(changes):
        x[row, column] = value
    return x


def changed(predictors, name, **fields):
    return tuple(it._replace(**fields) if it.name == name else it for it in predictors)


def by_sql(fitted, x):
    """The log-odds that SQLite computes, or None for a form without SQL."""
    query, names = Query("sqlite"), [f"x{index}" for index in range(x.shape[1])]
    if (score := fitted.sql(names, query)) is None:
        return None
    source = "cases"
    for layer in query.layers:
        source = f"(SELECT *, {', '.join(f'{value} AS {name}' for name, value in layer.items())} FROM {source})"
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE cases ({', '.join(names)})")
        database.executemany(f"INSERT INTO cases VALUES ({', '.join('?' * len(names))})", x.tolist())  # NaN is NULL
        return np.ravel(database.execute(f"SELECT {score.log_odds} FROM {source}").fetchall())
