"""The tables that are measured on. Each has the target `default`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

DEFAULT_CSV = Path(__file__).parents[1] / "app" / "example" / "Default.csv"
COLUMNS = 20
# Each level's share of the rows, and its effect on the log-odds.
_LOAN_LEVELS = {
    "home": {
        "owner": (0.47, -0.4),
        "rent": (0.22, 0.4),
        "parents": (0.18, 0),
        "private": (0.06, 0.2),
        "other": (0.07, 0.5),
    },
    "marital": {"married": (0.72, 0), "single": (0.22, 0.1), "separated": (0.04, 0.7), "widowed": (0.02, 0)},
    "job": {"fixed": (0.63, -0.3), "freelance": (0.23, 0.2), "part time": (0.1, 1.2), "other": (0.04, 0.4)},
    "arrears": {"no": (0.83, 0), "yes": (0.17, 1.6)},
}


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


def loans(rows: int, seed: int = 0) -> pl.DataFrame:
    """Loans with nine numbers and four categories: skewed, tied, curved, interacting, and with telling blanks."""
    random = np.random.default_rng(seed)
    age = random.gamma(4, 5, rows).round() + 18
    seniority = np.minimum(random.exponential(8, rows), age - 18).round()
    income = (random.lognormal(4.6, 0.5, rows) * (1 + seniority / 40)).round()
    price = random.lognormal(7.2, 0.4, rows).round()
    amount = (price * random.beta(5, 2, rows)).round(-1)
    assets = (random.random(rows) < 0.6) * random.lognormal(8.5, 1, rows).round(-2)
    debt = (random.random(rows) < 0.2) * (assets * random.random(rows)).round(-1)
    months, expenses = random.choice([12, 24, 36, 48, 60], rows), random.choice([35, 45, 60, 75, 90], rows)
    undeclared = random.random(rows) < 0.08
    log_odds = (
        -0.4
        - 0.5 * np.log1p(seniority)
        - 1.1 * np.log(income / 120) * ~undeclared
        + 1.2 * undeclared
        + 2.5 * (amount / price - 1)
        + ((np.minimum(age, 70) - 40) / 25) ** 2
        - 0.5 * (assets > 0)
        + 0.6 * ((debt > 0) & (months >= 48))
        + expenses / 100
    )
    numbers = {"age": age, "seniority": seniority, "income": np.where(undeclared, np.nan, income), "price": price}
    numbers |= {"amount": amount, "assets": assets, "debt": debt, "months": months, "expenses": expenses}
    table = pl.DataFrame(numbers, nan_to_null=True)
    for name, levels in _LOAN_LEVELS.items():
        shares, effects = np.array(list(levels.values())).T
        codes = random.choice(len(levels), rows, p=shares)
        log_odds += effects[codes]
        table = table.with_columns(pl.Series(name, list(levels)).gather(codes))
    return table.with_columns(default=pl.Series(["No", "Yes"]).gather((random.logistic(size=rows) < log_odds) * 1))


def with_levels(rows: int, numbers: int, levels: Sequence[int]) -> pl.DataFrame:
    """Normal columns, each a tenth blank, and a category with each of these numbers of equally common levels."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, numbers)).round(4)
    log_odds = x @ random.normal(scale=0.15, size=numbers) - 1.5
    x[random.random(x.shape) < 0.1] = np.nan
    columns = [pl.Series(f"x{index}", column, nan_to_null=True) for index, column in enumerate(x.T)]
    for index, count in enumerate(levels):
        codes = random.integers(count, size=rows)
        log_odds += random.normal(scale=0.25, size=count)[codes]
        columns.append(pl.Series(f"c{index}", [f"k{level:03}" for level in range(count)]).gather(codes))
    defaults = pl.Series("default", ["No", "Yes"]).gather((random.logistic(size=rows) < log_odds) * 1)
    return pl.DataFrame([*columns, defaults])
