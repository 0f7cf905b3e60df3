"""Exact Shapley values of a forest (TreeSHAP). A feature that is left out follows the training rows down each split.

Take a leaf of value v. For each feature j on its path, let zⱼ be the share of rows that the splits on j let through,
and oⱼ be 1 if they let this row through. Feature i then gets v·(oᵢ − zᵢ)·∫₀¹ Πⱼ≠ᵢ (zⱼ + t·(oⱼ − zⱼ)) dt.
The integrand is a polynomial of low degree, so a few Gauss–Legendre points give the integral exactly.
"""

from itertools import product

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.numerics.arithmetic import slices
from oddsmith.classifiers.trees.forest import Bits, Forest

FEW_ROWS = 8
ROWS_AT_ONCE = 512  # so that the ways of a leaf that is worth tabling fit in a byte
CELLS_AT_ONCE = 2**16  # leaves times their features times rows, so that the work stays in the processor's cache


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
    """The leaves with d features on their paths, with all that does not depend on the row.

    At each point t, the integrand is its value for a row that every feature stops, times a gain for each that does not.
    Arrays have the leaves last, so that one row's arithmetic runs along them.
    """

    def __init__(self, forest: Forest, leaves: Ints, features: Ints, through: Floats) -> None:
        nodes, z = forest.leaves[leaves], through.T[:, None]
        self._features = features.T.copy()
        self._sources, self._bits = len(forest.outputs) * self._features + forest.places[0][nodes], forest.bits[nodes]
        points, weights = np.polynomial.legendre.leggauss((len(z) + 1) // 2)
        t = (points[:, None] + 1) / 2
        stopped = z * (1 - t)  # each factor (d, points, leaves) where oⱼ is 0; where it is 1, t more
        scale = forest.values[leaves] * weights[:, None] / 2 * stopped.prod(axis=0)
        self._gains = np.ascontiguousarray(t / stopped)
        self._if_stopped = np.ascontiguousarray(-scale / (1 - t))
        self._if_through = np.ascontiguousarray(scale * (1 - z) / (stopped + t) - self._if_stopped)

    def add_one(self, totals: Floats, reachable: Bits) -> None:
        """Add one row's values to `totals` (p,), from its `reachable` (p × trees,)."""
        through = ((reachable.take(self._sources) & self._bits) != 0).astype(np.float64)
        factors = self._gains * through[:, None]
        factors += 1
        products = factors.prod(axis=0)
        through *= np.einsum("dtl,tl->dl", self._if_through, products)
        through += np.einsum("tl,tl->l", self._if_stopped, products)
        totals += np.bincount(self._features.ravel(), through.ravel(), len(totals))

    def add(self, totals: Floats, reachable: Bits) -> None:
        """Add n rows' values to `totals` (p, n), from their `reachable` (p × trees, n)."""
        (length, leaves), rows = self._features.shape, totals.shape[1]
        log_gains = np.log1p(self._gains).T.copy()
        if_through, if_stopped = self._if_through.transpose(2, 0, 1).copy(), self._if_stopped.T[:, None].copy()
        # With more rows than ways to be stopped or let through, work out each way once.
        ways = (np.arange(2**length) >> np.arange(length)[:, None] & 1) * 1.0 if 2**length < rows else None

        def values(block: slice, through: Floats) -> Floats:
            products = np.exp(log_gains[block] @ through)
            found: Floats = if_through[block] @ products
            found *= through
            found += if_stopped[block] @ products
            return found

        for block in slices(leaves, max(1, CELLS_AT_ONCE // (length * rows))):
            through = (reachable.take(self._sources[:, block].T, axis=0) & self._bits[block, None, None]) != 0
            features = self._features[:, block].T
            if ways is None:
                found = values(block, through.astype(np.float64))
            else:
                way = np.einsum("ldn,d->ln", through.view(np.uint8), 1 << np.arange(length, dtype=np.uint8))
                table = values(block, ways).transpose(0, 2, 1).reshape(-1, length)
                found = table.take(way.T + 2**length * np.arange(len(way)), axis=0).reshape(rows, -1).T
            columns = np.unique(features)
            totals[columns] += (columns[:, None] == features.ravel()) @ found.reshape(-1, rows)


class Explainer:
    def __init__(self, forest: Forest) -> None:
        features, through = _paths(forest)
        lengths, self._groups = (features >= 0).sum(axis=1), []
        for length in np.unique(lengths[lengths > 0]):
            leaves = np.flatnonzero(lengths == length)
            self._groups.append(_Leaves(forest, leaves, features[leaves, :length], through[leaves, :length]))

    def __call__(self, reachable: Bits) -> Floats:
        """Return the values (n, p), from `LeafFinder.reachable` (n, p, trees) for up to `ROWS_AT_ONCE` rows."""
        totals = np.zeros(reachable.shape[:2])
        if len(reachable) <= FEW_ROWS:
            for (own, row), group in product(zip(totals, reachable, strict=True), self._groups):
                group.add_one(own, row.ravel())
            return totals
        by_source, by_feature = reachable.reshape(len(reachable), -1).T.copy(), totals.T.copy()
        for group in self._groups:
            group.add(by_feature, by_source)
        return by_feature.T
