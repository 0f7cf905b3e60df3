"""Decision trees as arrays, and finding every tree's leaf at once.

A tree has at most 64 leaves, so a set of them is one integer. For each slot of each feature, a table holds the leaves
that a row with that value could reach in each tree. The bitwise AND over a row's features leaves one bit: its leaf.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.fitted import Plain
from oddsmith.classifiers.numerics.arithmetic import block_rows, slices
from oddsmith.classifiers.whole_features import MAX_LOG_ODDS

LEAF = -1
MAX_LEAVES = 64
MAX_DEPTH = 12
MAX_TREES = 10_000
MAX_TABLE_CELLS = 2**25  # slots times trees

Bits = NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True, eq=False)
class Forest(Plain):
    """The nodes of all T trees, a depth at a time: roots first, and the k-th split's children at T + 2k and the next.

    A split sends left the slots of feature `columns` up to its threshold, and any that `also_left` pairs with it.
    A leaf has the column `LEAF`; it adds its value to the log-odds of its tree's entry in `outputs`, and `shares` of
    the training rows reach it.
    """

    outputs: Annotated[Ints, "trees"]
    columns: Annotated[Ints, "nodes"]
    thresholds: Annotated[Ints, "splits"]
    also_left: Annotated[Ints, "pairs pair"] | None
    values: Annotated[Floats, "leaves"]
    shares: Annotated[Floats, "leaves"]

    def is_sound(self) -> bool:
        trees, splits, nodes = len(self.outputs), len(self.splits), len(self.columns)
        counted = (splits, splits + trees, 2 * splits + trees) == (len(self.thresholds), len(self.values), nodes)
        if not (counted and trees <= MAX_TREES and self.columns.min() == LEAF and (self.left > self.splits).all()):
            return False
        if self.pairs.shape[1] != 2 or not ((self.pairs >= 0).all() and (self.pairs[:, 0] < splits).all()):
            return False
        if len(self.depths) > MAX_DEPTH or self.total(np.ones(len(self.values)))[:trees].max() > MAX_LEAVES:
            return False
        in_range = np.abs(self.values).max() <= MAX_LOG_ODDS and 1e-100 < self.shares.min() <= self.shares.max() <= 1
        return bool(in_range and np.allclose(self.total(self.shares)[:trees], 1, rtol=0, atol=1e-9))

    @cached_property
    def splits(self) -> Ints:
        """The node of each split."""
        return np.flatnonzero(self.columns != LEAF)

    @cached_property
    def leaves(self) -> Ints:
        """The node of each leaf."""
        return np.flatnonzero(self.columns == LEAF)

    @cached_property
    def left(self) -> Ints:
        """The node of each split's left child."""
        return len(self.outputs) + 2 * np.arange(len(self.splits))

    @cached_property
    def pairs(self) -> Ints:
        """(pairs, 2): a split, and a slot."""
        return np.empty((0, 2), dtype=np.int64) if self.also_left is None else self.also_left

    @cached_property
    def depths(self) -> list[slice]:
        """The splits at each depth. It stops one past `MAX_DEPTH`."""
        depths: list[slice] = []
        start = 0
        while start < len(self.splits) and len(depths) <= MAX_DEPTH:
            depths.append(slice(start, end := int(self.splits.searchsorted(len(self.outputs) + 2 * start))))
            start = end
        return depths

    def total(self, of_leaves: NDArray[Any]) -> NDArray[Any]:
        """For each node, the sum over the leaves under it."""
        totals = np.zeros(len(self.columns), dtype=of_leaves.dtype)
        totals[self.leaves] = of_leaves
        for depth in reversed(self.depths):
            totals[self.splits[depth]] = totals[self.left[depth]] + totals[self.left[depth] + 1]
        return totals

    @cached_property
    def places(self) -> tuple[Ints, Ints]:
        """Each node's tree, and the position in it, from the left, of the node's first leaf."""
        sizes = self.total(np.ones(len(self.leaves), dtype=np.int64))
        tree, first = np.arange(len(self.columns)), np.zeros(len(self.columns), dtype=np.int64)
        for depth in self.depths:
            parent, left = self.splits[depth], self.left[depth]
            tree[left] = tree[left + 1] = tree[parent]
            first[left], first[left + 1] = first[parent], first[parent] + sizes[left]
        return tree, first

    @cached_property
    def bits(self) -> Bits:
        """For each node, the leaves under it."""
        positions = self.places[1][self.leaves].astype(np.uint64)
        return self.total((1 << positions).astype(np.min_scalar_type(1 << int(positions.max()))))

    def goes_left(self, splits: Ints, slots: int) -> Mask:
        """(splits, slots), for rising splits on one feature."""
        left: Mask = np.arange(slots) <= self.thresholds[splits, None]
        split, slot = self.pairs[np.isin(self.pairs[:, 0], splits, kind="table")].T
        left[splits.searchsorted(split), slot] = True
        return left


class LeafFinder:
    """For a forest whose features have `sizes` slots. A row is given as its slots (p,)."""

    def __init__(self, forest: Forest, sizes: Sequence[int]) -> None:
        tree, position = forest.places
        self._starts = np.cumsum(sizes) - sizes
        self._table = np.tile(forest.bits[: len(forest.outputs)], (sum(sizes), 1))
        split_columns = forest.columns[forest.splits]
        for column, (start, size) in enumerate(zip(self._starts, sizes, strict=True)):
            on_column = np.flatnonzero(split_columns == column)
            for block in slices(len(on_column), 8 * block_rows(size)):
                splits = on_column[block]
                order = np.argsort(tree[forest.splits[splits]])
                left = forest.left[splits[order], None]
                ruled_out = np.where(forest.goes_left(splits, size)[order], forest.bits[left + 1], forest.bits[left])
                trees, firsts = np.unique(tree[left], return_index=True)
                self._table[start : start + size, trees] &= ~np.bitwise_or.reduceat(ruled_out, firsts).T
        width = int(position.max()) + 1
        self._offsets = width * np.arange(len(forest.outputs))
        self.cells: Ints = (width * tree + position)[forest.leaves]
        """Where each leaf lies in a flat array of `size` entries, which is what `find` indexes."""
        self.size = width * len(forest.outputs)

    def reachable(self, slots: Ints) -> Bits:
        """(..., p, trees): the leaves that each feature's value allows."""
        leaves: Bits = self._table.take(slots + self._starts, axis=0)
        return leaves

    def find(self, slots: Ints) -> Ints:
        """(..., trees): each tree's leaf, as one of `cells`."""
        found: Ints = np.bitwise_count(np.bitwise_and.reduce(self.reachable(slots), axis=-2) - 1) + self._offsets
        return found
