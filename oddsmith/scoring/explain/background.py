"""A few weighted rows that stand for the training rows in Shapley values, without being any of them."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.scoring.inputs.features import Feature, typical_value
from oddsmith.scoring.population import MOST_BACKGROUND_ROWS

_SAMPLE_ROWS = 20_000
_LEAST_GROUP = 5


def summarise(features: Sequence[Feature], values: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Group averages (groups, features) and their shares (groups,), from values (n, features).

    Starting from the classes, so that a rare one is represented, the most scattered group is split in two until
    there are enough. No split leaves fewer than five rows.
    """
    if len(y) > _SAMPLE_ROWS:
        sample = np.random.default_rng(0).choice(len(y), _SAMPLE_ROWS, replace=False)
        values, y = values[sample], y[sample]
    values = values.copy(order="F")
    for feature, column in zip(features, values.T, strict=True):
        column[np.isnan(column) | np.isin(column, feature.special)] = feature.typical_code
    categorical = np.array([feature.levels is not None for feature in features])
    deviation = np.where(categorical, 1, values.std(axis=0))
    scaled = values / np.where(deviation > 0, deviation, 1)
    groups = [np.flatnonzero(y == label) for label in np.unique(y)]
    if len(groups) > MOST_BACKGROUND_ROWS or min(map(len, groups)) < _LEAST_GROUP:
        groups = [np.arange(len(y))]
    splits = [_best_split(scaled[group], categorical) for group in groups]
    while len(groups) < MOST_BACKGROUND_ROWS:
        best = max(range(len(groups)), key=lambda index: splits[index][0])
        if splits[best][0] == 0:
            break
        group, (_, side) = groups.pop(best), splits.pop(best)
        for half in group[side], group[~side]:
            groups.append(half)
            splits.append(_best_split(scaled[half], categorical))
    rows = [
        [
            typical_value(column, categorical=True) if is_categorical else column.mean()
            for column, is_categorical in zip(values[group].T, categorical, strict=True)
        ]
        for group in groups
    ]
    return np.array(rows), np.array([len(group) for group in groups]) / len(y)


def _best_split(scaled: Floats, categorical: Mask) -> tuple[float, Mask]:
    """The scatter that the best one-column split removes, and the rows on one side of it."""
    best = 0.0, np.zeros(len(scaled), dtype=bool)
    for column, is_categorical in zip(scaled.T, categorical, strict=True):
        side = column == typical_value(column, categorical=True) if is_categorical else column > column.mean()
        size = int(side.sum())
        if min(size, len(side) - size) < _LEAST_GROUP:
            continue
        # Two levels count as two standard deviations apart, as the values of a balanced dummy are.
        gap = 2.0 if is_categorical else float(column[side].mean() - column[~side].mean())
        gain = gap**2 * size * (len(side) - size) / len(side)
        if gain > best[0]:
            best = gain, side
    return best
