"""Exact Shapley values of a forest (TreeSHAP). A feature that is left out follows the training rows down each split.

Take a leaf of value v. For each feature j on its path, let zⱼ be the share of rows that the splits on j let through,
and oⱼ be 1 if they let this row through. Feature i then gets v·(oᵢ − zᵢ)·∫₀¹ Πⱼ≠ᵢ (zⱼ + t·(oⱼ − zⱼ)) dt.
The integrand is a polynomial of low degree, so a few Gauss–Legendre points give the integral exactly.
"""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.numerics.arithmetic import slices
from oddsmith.classifiers.trees.forest import Bits, Forest

ROWS_AT_ONCE = 64
LEAVES_AT_ONCE = 256


def _paths(forest: Forest) -> tuple[Ints, Floats]:
    """For each leaf (leaves, depth): the distinct features on its path, padded with −1, and their z."""
    shape, shares = (len(forest.columns), len(forest.depths)), forest.total(forest.shares)
    features, through = np.full(shape, -1), np.ones(shape)
    for depth in forest.depths:
        parent = forest.splits[depth]
        column = forest.columns[parent]
        place = ((features[parent] == column[:, None]) | (features[parent] < 0)).argmax(axis=1)
        for child in (forest.left[depth], forest.left[depth] + 1):
            features[child], through[child] = features[parent], through[parent]
            features[child, place] = column
            through[child, place] *= shares[child] / shares[parent]
    return features[forest.leaves], through[forest.leaves]


class _Leaves:
    """Some leaves with d features on their paths, with all that does not depend on the row."""

    def __init__(self, forest: Forest, leaves: Ints, features: Ints, through: Floats) -> None:
        nodes, values = forest.leaves[leaves], forest.values[leaves, None, None]
        self._features, self._trees, self._bits = (
            features,
            forest.places[0][nodes, None],
            forest.bits[nodes, None, None],
        )
        points, weights = np.polynomial.legendre.leggauss((features.shape[1] + 1) // 2)
        t, weights = (points + 1) / 2, weights / 2
        stopped = through[..., None] * (1 - t)  # each factor (leaves, d, points) where oⱼ is 0; where it is 1, t more
        self._log_product = np.log(stopped).sum(axis=1)[..., None]
        self._log_gains = np.log1p(t / stopped).transpose(0, 2, 1).copy()
        self._if_stopped = -values * weights / (1 - t)
        self._if_through = values * weights * (1 - through[..., None]) / (stopped + t) - self._if_stopped
        self._columns, column = np.unique(features, return_inverse=True)
        self._order = np.argsort(column.ravel(), kind="stable")
        self._firsts = column.ravel()[self._order].searchsorted(np.arange(len(self._columns)))

    def add_to(self, totals: Floats, reachable: Bits) -> None:
        """`totals` is (p, n), and `reachable` (p, trees, n)."""
        through = ((reachable[self._features, self._trees] & self._bits) != 0).astype(np.float64)
        products = np.exp(self._log_gains @ through + self._log_product)
        through *= self._if_through @ products
        through += self._if_stopped @ products
        totals[self._columns] += np.add.reduceat(through.reshape(-1, totals.shape[1])[self._order], self._firsts)


class Explainer:
    def __init__(self, forest: Forest) -> None:
        features, through = _paths(forest)
        lengths, self._groups = (features >= 0).sum(axis=1), []
        for length in np.unique(lengths[lengths > 0]):
            alike = np.flatnonzero(lengths == length)
            for leaves in (alike[block] for block in slices(len(alike), LEAVES_AT_ONCE)):
                self._groups.append(_Leaves(forest, leaves, features[leaves, :length], through[leaves, :length]))

    def __call__(self, reachable: Bits) -> Floats:
        """The values (n, p), from `LeafFinder.reachable` (n, p, trees) for about `ROWS_AT_ONCE` rows."""
        by_feature, totals = reachable.transpose(1, 2, 0).copy(), np.zeros(reachable.shape[1::-1])
        for group in self._groups:
            group.add_to(totals, by_feature)
        return totals.T
