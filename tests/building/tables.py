"""Cases made from plain arrays."""

import numpy as np

from oddsmith.scoring.inputs.features import Feature
from oddsmith.training.cases import Cases


def cases_of(bad, weights=None, groups=None, **columns):
    """A column of text is categorical."""
    features, values = [], []
    for name, column in columns.items():
        levels = None
        if np.asarray(column).dtype.kind == "U":
            found, column = np.unique(column, return_inverse=True)
            levels = tuple(found.tolist())
        values.append(np.asarray(column, dtype=float))
        features.append(Feature.of(name, values[-1], levels))
    y = np.asarray(bad).astype(np.int64)
    return Cases(tuple(features), np.array(values).T, y, ("good", "bad"), 1, np.arange(len(y)), groups, weights)


def draw(random, log_odds):
    return random.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def raw_export(seed=0, rows=3000, noise=12):
    """Risk lies in a ratio, a score and two flags together, among noise, a twin, a leak, an id and the sex."""
    random = np.random.default_rng(seed)
    income, burden, score = random.lognormal(8, 1, rows), random.uniform(0.2, 1, rows), random.normal(size=rows)
    young, rents = random.integers(0, 2, (2, rows))
    bad = draw(random, -3.4 + 2.2 * (burden > 0.7) - 0.8 * score + 1.5 * (young ^ rents))
    return {
        "loan_id": 7000 + np.arange(rows),
        "gender": random.choice(["F", "M"], rows),
        "income": income.round(),
        "debt": (income * burden).round(),
        "score": score.round(3),
        "score_again": (10 * score + random.normal(0, 0.1, rows)).round(2),
        "young": np.array(["N", "Y"])[young],
        "rents": np.array(["N", "Y"])[rents],
        "recoveries": bad * (random.random(rows) < 0.75) * random.integers(1, 999, rows),
        **{f"n{index}": random.random(rows).round(3) for index in range(noise)},
        "bad": bad * 1,
    }
