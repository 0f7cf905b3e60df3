"""Giving the average effect to blanks, codes and levels that only a handful of rows have.

The trees take such a value for a common one, whose effect may be far from the average. One more split makes up the gap.
"""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.credibility import HANDFUL, slot_credibility
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.slots import Slots
from oddsmith.classifiers.trees.forest import LEAF, Forest, LeafFinder

SAMPLE_ROWS = 500


def with_rare_values_average(
    forest: Forest, features: Sequence[Slots], slots: Ints, design: Design, most_trees: int
) -> Forest:
    """Return the forest with a split for each feature that has rare values, from the training rows' `slots` (n, p)."""
    finder, outputs = LeafFinder(forest, list(map(len, features))), np.unique(forest.outputs)
    values = np.zeros(finder.size)
    values[finder.cells] = forest.values
    sample = np.random.default_rng(design.seed).permutation(len(slots))[:SAMPLE_ROWS]
    shares, tree_adds_to = (
        design.row_weights[sample] / design.row_weights[sample].sum(),
        forest.outputs[:, None] == outputs,
    )

    def mean_logs(rows: Ints) -> Floats:
        means: Floats = shares @ values.take(finder.find(rows)) @ tree_adds_to
        return means

    average = mean_logs(slots[sample])
    for column, feature in enumerate(features):
        found = np.ascontiguousarray(slots[:, column])
        is_rare = slot_credibility(found, len(feature), design) < HANDFUL
        is_rare[: feature.ordinary] &= feature.levels is not None
        if 0 < np.count_nonzero(is_rare[found]) < len(found) and len(forest.outputs) + len(outputs) <= most_trees:
            rare = np.flatnonzero(is_rare)
            gaps = average - mean_logs(np.where(np.arange(len(features)) == column, rare[0], slots[sample]))
            for output, gap in zip(outputs, gaps, strict=True):
                forest = _with_split(forest, output, column, rare, gap) if gap else forest
    return forest


def _with_split(forest: Forest, output: int, column: int, slots: Ints, value: float) -> Forest:
    """Add a first tree, whose one split gives `value` to these slots of a column. Every root must be a split."""
    trees, own = len(forest.outputs), np.column_stack([np.zeros_like(slots), slots])
    return Forest(
        outputs=np.append(output, forest.outputs),
        columns=np.insert(forest.columns, [0, trees, trees], [column, LEAF, LEAF]),
        thresholds=np.append(-1, forest.thresholds),
        also_left=np.vstack([own, forest.pairs + np.array([1, 0])]),
        values=np.append([value, 0], forest.values),
        shares=np.append([1, 1], forest.shares),
    )
