"""Exact Shapley values of a forest (TreeSHAP). A feature that is left out follows the training rows down each split.

Take a leaf of value v. For each feature j on its path, let zⱼ be the share of rows that the splits on j let through,
and oⱼ be 1 if they let this row through. The bits o are the row's way to the leaf. Feature i then gets
(oᵢ / zᵢ − 1)·U(o, with oᵢ set to 0), where U(o) = v·∫₀¹ Πⱼ (zⱼ + t·(oⱼ − zⱼ)) / (1 − t) dt.
The integrand is a polynomial of low degree, so a few Gauss–Legendre points give the integral exactly.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.numerics.arithmetic import BLOCK_CELLS, slices
from oddsmith.classifiers.trees.forest import Bits, Forest
from oddsmith.parallel import parallel_map

FEW_ROWS = 32
MOST_ROWS_AT_ONCE = 1024
MOST_CELLS_AT_ONCE = 2**24  # rows times features times trees
MOST_TABLED_WAYS = 2**22  # 32 MiB a model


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
    """

    def __init__(self, forest: Forest, leaves: Ints, features: Ints, z: Floats) -> None:
        nodes, self.length = forest.leaves[leaves], features.shape[1]
        self.features, self.z, self.ways = features, z, len(leaves) << self.length
        self.sources, self.bits = len(forest.outputs) * features + forest.places[0][nodes, None], forest.bits[nodes]
        points, weights = np.polynomial.legendre.leggauss((self.length + 1) // 2)
        t = (points + 1) / 2
        stopped = z[:, :, None] * (1 - t)  # each factor (leaves, d, points) where oⱼ is 0; where it is 1, t more
        gains, scale = 1 + t / stopped, forest.values[leaves, None] * weights / 2 / (1 - t)
        self._log_gains = np.log(gains).transpose(0, 2, 1).copy()
        self._all_stopped = scale[:, None] * stopped.prod(axis=1, keepdims=True)
        self._if_through = self._all_stopped * (1 + (1 / z[:, :, None] - 1) / gains)

    def integrals(self) -> Floats:
        """(leaves, 2ᵈ): U of every way."""
        integrands = self._all_stopped.transpose(0, 2, 1)
        for gains in np.exp(self._log_gains).transpose(2, 0, 1):
            integrands = np.concatenate([integrands, integrands * gains[:, :, None]], axis=2)
        integrals: Floats = integrands.sum(axis=1)
        return integrals

    def values(self, reachable: Bits, features: int) -> Floats:
        """(features, n): what these leaves give n rows, from their `reachable` (features × trees, n)."""
        length, rows = self.length, reachable.shape[1]
        powers, totals = (1 << np.arange(length)).astype(np.min_scalar_type(2**length - 1)), np.zeros((features, rows))
        # With more rows than ways, work out each way once.
        ways = (np.arange(2**length) & powers[:, None]).astype(bool) if 2**length < rows else None
        for block in slices(len(self.bits), max(1, BLOCK_CELLS // (length * rows))):
            through = (reachable.take(self.sources[block], axis=0) & self.bits[block, None, None]) != 0
            if ways is None:
                found = self._values(block, through.astype(np.float64))
            else:
                way = np.einsum("ldn,d->nl", through.view(np.uint8), powers)
                table = self._values(block, ways.astype(np.float64)).transpose(0, 2, 1).reshape(-1, length)
                found = table.take(way + 2**length * np.arange(len(through)), axis=0).reshape(rows, -1).T
            on_path = self.features[block].ravel()
            columns = np.flatnonzero(np.bincount(on_path))
            totals[columns] += (columns[:, None] == on_path) @ found.reshape(-1, rows)
        return totals

    def _values(self, block: slice, through: Floats) -> Floats:
        """(leaves, d, n), from the ways (d, n) or (leaves, d, n)."""
        products = np.exp(self._log_gains[block] @ through)
        found: Floats = self._if_through[block] @ products
        found *= through
        found -= self._all_stopped[block] @ products
        return found


class _Table:
    """U of every way to some leaves, so that one row's values are looked up in a few operations on long arrays.

    The leaves come longest path first, so those that have a k-th feature are the first so many.
    """

    def __init__(self, groups: Sequence[_Leaves]) -> None:
        self._integrals = np.concatenate([group.integrals().ravel() for group in groups])
        sizes = np.concatenate([np.full(len(group.bits), 2**group.length) for group in groups])
        self._starts = np.cumsum(sizes) - sizes
        # One step for each feature of each leaf: all the first ones, then all the second ones, and so on.
        steps = [(group, place) for place in range(groups[0].length) for group in groups if place < group.length]
        self._sources = np.concatenate([group.sources[:, place] for group, place in steps])
        self._bits = np.concatenate([group.bits for group, _ in steps])
        counts = [int((sizes > 1 << place).sum()) for place in range(groups[0].length)]
        self._powers = np.repeat(1 << np.arange(len(counts)), counts).astype(np.uint16)
        self._places = [slice(end - count, end) for count, end in zip(counts, np.cumsum(counts), strict=True)]
        # The same steps by feature, for adding up.
        features = np.concatenate([group.features[:, place] for group, place in steps])
        order = np.argsort(features, kind="stable")
        self._columns, self._firsts = np.unique(features[order], return_index=True)
        self._leaves = np.concatenate(list(map(np.arange, counts)))[order]
        self._without = ~self._powers[order].astype(np.int64)
        self._inverse_z = 1 / np.concatenate([group.z[:, place] for group, place in steps])[order]

    def add(self, totals: Floats, reachable: Bits) -> None:
        """Add one row's values to `totals` (features,), from its `reachable` (features, trees)."""
        marks = ((reachable.take(self._sources) & self._bits) != 0) * self._powers
        ways = np.zeros(len(self._starts), dtype=np.uint16)
        for place in self._places:
            ways[: place.stop - place.start] += marks[place]
        cells = (ways + self._starts).take(self._leaves)
        without = cells & self._without
        found = (cells != without) * self._inverse_z
        found -= 1
        found *= self._integrals.take(without)
        totals[self._columns] += np.add.reduceat(found, self._firsts)


class Explainer:
    def __init__(self, forest: Forest) -> None:
        features, through = _paths(forest)
        lengths, self._groups = (features >= 0).sum(axis=1), []
        for length in np.unique(lengths[lengths > 0]):
            leaves = np.flatnonzero(lengths == length)
            self._groups.append(_Leaves(forest, leaves, features[leaves, :length], through[leaves, :length]))

    @cached_property
    def _tabled(self) -> tuple[_Table | None, list[_Leaves]]:
        """The table of as many of the shortest paths as fit in it, and the other leaves."""
        fit = int(np.cumsum([group.ways for group in self._groups]).searchsorted(MOST_TABLED_WAYS, "right"))
        return _Table(self._groups[:fit][::-1]) if fit else None, self._groups[fit:]

    def __call__(self, reachable: Bits) -> Floats:
        """Return the values (n, features), from `LeafFinder.reachable` (n, features, trees)."""
        (rows, features, _), totals = reachable.shape, np.zeros(reachable.shape[:2])
        table, others = self._tabled if rows <= FEW_ROWS else (None, self._groups)
        if table:
            for own, row in zip(totals, reachable, strict=True):
                table.add(own, row)
        if others:
            by_source = reachable.reshape(rows, -1).T.copy()
            each = parallel_map if rows > FEW_ROWS else map
            totals += sum(each(lambda group: group.values(by_source, features).T, others))
        return totals
