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
