"""Reading the trees of LightGBM's text model into a `Forest`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.numerics.arithmetic import block_rows, slices
from oddsmith.classifiers.numerics.slots import Slots
from oddsmith.classifiers.trees.forest import LEAF, Forest
from oddsmith.classifiers.trees.views import View

# Of a split's `decision_type`.
_BLANKS_GO_LEFT = 2

Tree = dict[str, str]


def trees_in(model: str) -> list[Tree]:
    """Each tree's fields, whose values are numbers with spaces between."""
    blocks = model.partition("end of trees")[0].split("\nTree=")[1:]
    return [dict(line.split("=") for line in block.splitlines() if "=" in line) for block in blocks]


def numbers(trees: Sequence[Tree], field: str) -> Floats:
    """A field of all the trees, end to end."""
    return np.fromstring(" ".join(tree[field] for tree in trees), sep=" ")


class _Splits(NamedTuple):
    """Each (splits,). A categorical split's set of values is the bits of `words[first_word:end_word]`."""

    view: Ints
    threshold: Floats
    blanks_go_left: Mask
    first_word: Ints
    end_word: Ints
    words: Ints

    def send_left(self, splits: Ints, view: View) -> Mask:
        """(splits, slots)."""
        if not view.categorical:
            below = view.values <= self.threshold[splits, None]
            return np.where(np.isnan(view.values), self.blanks_go_left[splits, None], below)
        word, bit = np.divmod(view.values.astype(np.int64), 32)
        word = word + self.first_word[splits, None]
        left: Mask = (word < self.end_word[splits, None]) & (self.words.take(word, mode="clip") >> bit & 1 > 0)
        return left


def forest_of(trees: Sequence[Tree], outputs: Ints, views: Sequence[View], features: Sequence[Slots]) -> Forest:
    """From trees that each have a split. The leaves' shares are left at 1."""
    sizes = numbers(trees, "num_leaves").astype(np.int64) - 1
    order = _by_depth(trees, sizes)
    kept, splits = order[order >= 0], _splits(trees, sizes)
    thresholds, pairs = np.full(len(kept), -1), []
    for index, view in enumerate(views):
        slots, on_view = features[view.column], np.flatnonzero(splits.view[kept] == index)
        ordered = slots.ordinary if slots.levels is None else 0
        for some in (on_view[block] for block in slices(len(on_view), 8 * block_rows(len(slots)))):
            left = splits.send_left(kept[some], view)
            thresholds[some] = left[:, :ordered].sum(axis=1) - 1
            split, slot = np.nonzero(left[:, ordered:])
            pairs.append(np.column_stack([some[split], slot + ordered]))
    columns = np.full(len(order), LEAF)
    columns[order >= 0] = np.take([view.column for view in views], splits.view[kept])
    values, also_left = numbers(trees, "leaf_value")[~order[order < 0]], np.vstack(pairs)
    return Forest(outputs, columns, thresholds, also_left if len(also_left) else None, values, np.ones(len(values)))


def _by_depth(trees: Sequence[Tree], sizes: Ints) -> Ints:
    """All nodes in a forest's order. As in LightGBM, but counting through all trees, split k is k and leaf k is ~k."""
    roots = sizes.cumsum() - sizes
    children = np.column_stack([numbers(trees, "left_child"), numbers(trees, "right_child")]).astype(np.int64)
    first_split, first_leaf = roots.repeat(sizes)[:, None], (roots + np.arange(len(trees))).repeat(sizes)[:, None]
    children += np.where(children >= 0, first_split, -first_leaf)
    depths = [roots]
    while len(splits := depths[-1][depths[-1] >= 0]):
        depths.append(children[splits].ravel())
    return np.concatenate(depths)


def _splits(trees: Sequence[Tree], sizes: Ints) -> _Splits:
    threshold, with_sets = numbers(trees, "threshold"), [tree for tree in trees if "cat_threshold" in tree]
    # A categorical split's threshold numbers its set among its tree's, and the tree lists where each set's words end.
    sets = numbers(trees, "num_cat").astype(np.int64)
    lengths = np.diff(numbers(with_sets, "cat_boundaries")) if with_sets else np.zeros(0)
    bounds = np.append(0, lengths[lengths > 0].cumsum()).astype(np.int64)
    which = (sets.cumsum() - sets).repeat(sizes) + threshold.clip(0, sets.max()).astype(np.int64)
    return _Splits(
        view=numbers(trees, "split_feature").astype(np.int64),
        threshold=threshold,
        blanks_go_left=numbers(trees, "decision_type").astype(np.int64) & _BLANKS_GO_LEFT > 0,
        first_word=bounds.take(which, mode="clip"),
        end_word=bounds.take(which + 1, mode="clip"),
        words=numbers(with_sets, "cat_threshold").astype(np.int64) if with_sets else bounds,
    )
