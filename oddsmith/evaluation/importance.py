"""Which numeric features move a model's answers most, whatever its type."""

import numpy as np

from oddsmith.scoring.model import Model


def by_importance(model: Model) -> list[str]:
    """The numeric features, most telling first.

    Each one runs through its training deciles in every row of the model's stored background, and is scored by the
    variance that this gives the probabilities. So no dataset is needed.
    """
    population = model.population
    background, shares = np.array(population.background), np.array(population.background_weights)
    variances = {}
    for index, (feature, spread) in enumerate(zip(model.features, population.features, strict=True)):
        if feature.levels is None:
            # The greatest value may be an outlier, so the last bin is stood for by its lower end, if others differ.
            ends = np.array([*spread.edges, spread.edges[-1] if len(spread.edges) > 2 else feature.max])
            rows = np.repeat(background, len(ends), axis=0)
            rows[:, index] = np.tile(ends, len(background))
            probabilities = model.predict_unchecked(rows).probabilities.reshape(len(background), len(ends), -1)
            weights = np.array(spread.shares)
            mean = np.average(probabilities, axis=1, weights=weights, keepdims=True)
            variances[feature.name] = np.nan_to_num(shares @ np.square(probabilities - mean).sum(axis=2) @ weights)
    return sorted(variances, key=lambda name: -variances[name])
