"""The tables that are measured on. Each has the target `default`."""

from pathlib import Path

import numpy as np
import polars as pl

DEFAULT_CSV = Path(__file__).parents[1] / "app" / "example" / "Default.csv"
COLUMNS = 20


def accounts(rows: int) -> pl.DataFrame:
    """The features of Default, repeated as far as needed."""
    features = pl.read_csv(DEFAULT_CSV).drop("default")
    return features[np.arange(rows) % len(features)]


def write_simulated(path: Path, rows: int) -> None:
    """Normal columns, neighbours correlated by 0.5, to six decimals; about one row in seven defaults."""
    random = np.random.default_rng(0)
    lags = np.abs(np.subtract.outer(np.arange(COLUMNS), np.arange(COLUMNS)))
    weights = random.normal(scale=0.3, size=COLUMNS)
    x = random.standard_normal((rows, COLUMNS)) @ np.linalg.cholesky(0.5**lags).T
    defaults = random.logistic(size=rows) < x @ weights - 2.2
    table = pl.DataFrame(x, schema=[f"x{index}" for index in range(COLUMNS)])
    table.with_columns(default=pl.Series(["No", "Yes"]).gather(defaults.astype(int))).write_csv(path, float_precision=6)
