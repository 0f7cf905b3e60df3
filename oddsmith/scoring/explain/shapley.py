"""Shapley values as one linear map of a model's mean output over coalitions of features."""

from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Mask

MOST_EXACT_FEATURES = 8
_SAMPLED_COALITIONS = 512


class Game(NamedTuple):
    """Contributions are `worth @ weights`, where `worth` is the mean output for each coalition."""

    coalitions: Mask
    """(coalitions, features): which features take the row's own value. The first is empty and the last is full."""
    weights: Floats
    """(coalitions, features)"""


@lru_cache(maxsize=16)
def game(features: int, seed: int) -> Game:
    return _every_coalition(features) if features <= MOST_EXACT_FEATURES else _sampled_orders(features, seed)


def _every_coalition(features: int) -> Game:
    coalitions = (np.arange(2**features)[:, None] >> np.arange(features) & 1).astype(bool)
    # The chance that, in a random order, exactly a given set of this size comes before a feature.
    chance = np.array([1 / (features * comb(features - 1, size)) for size in range(features)] + [0])
    size = coalitions.sum(axis=1, keepdims=True)
    return Game(coalitions, np.where(coalitions, chance[size - 1], -chance[size]))


def _sampled_orders(features: int, seed: int) -> Game:
    """Each order's gains add up to the whole. Paired with its reverse, an order is exact for pairwise effects."""
    random = np.random.default_rng(seed)
    ranks = np.array([random.permutation(features) for _ in range(max(1, _SAMPLED_COALITIONS // (2 * features)))])
    ranks = np.concatenate([ranks, features - 1 - ranks])[:, None, :]
    steps = np.arange(features + 1)[None, :, None]
    weights = ((ranks == steps - 1).astype(np.float64) - (ranks == steps)) / len(ranks)
    coalitions, merged = np.unique((ranks < steps).reshape(-1, features), axis=0, return_inverse=True)
    summed = np.zeros(coalitions.shape)
    np.add.at(summed, merged.ravel(), weights.reshape(-1, features))
    return Game(coalitions, summed)
