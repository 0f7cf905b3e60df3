"""Trees as CASE expressions."""

from collections.abc import Sequence

import numpy as np

from oddsmith.classifiers.numerics.slots import Slots
from oddsmith.classifiers.trees.forest import Forest
from oddsmith.sql import Query, case

Case = tuple[list[tuple[str, str]], str]  # its branches, and its ELSE


def trees_as_sql(forest: Forest, features: Sequence[Slots], columns: Sequence[str], query: Query) -> list[str]:
    """One for each tree. The larger child of a split continues its parent's CASE, as SQLite parses few nested ones."""
    also_left: list[list[int]] = [[] for _ in forest.splits]
    for split, slot in forest.pairs.tolist():
        also_left[split].append(slot)
    sizes = forest.total(np.ones(len(forest.leaves)))
    nodes: dict[int, Case] = {
        leaf: ([], query.number(value)) for leaf, value in zip(forest.leaves.tolist(), forest.values, strict=True)
    }
    for split, node in reversed(list(enumerate(forest.splits.tolist()))):
        column, left = forest.columns[node], int(forest.left[split])
        test = features[column].sql_test(columns[column], forest.thresholds[split], also_left[split], query)
        smaller, larger = nodes.pop(left), nodes.pop(left + 1)
        if sizes[left] > sizes[left + 1]:
            test, smaller, larger = f"({test}) IS NOT TRUE", larger, smaller
        nodes[node] = [(test, case(*smaller)), *larger[0]], larger[1]
    return [case(*nodes[root]) for root in range(len(forest.outputs))]
