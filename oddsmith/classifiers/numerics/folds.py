"""The one way rows are dealt into folds: for evaluation, for tuning, for boosting and for an SVM's sigmoid."""

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.classifiers.design import Design

FOLDS = 5
MANY_ROWS, MANY_OF_A_CLASS = 50_000, 2000  # from here on, one held-out tenth tells as much as all the folds

Split = tuple[Ints, Ints]


def assign_folds(y: Ints, folds: int, seed: int | np.random.Generator, groups: Ints | None = None) -> Ints:
    """Each row's fold (n,), from 0, with every class spread as evenly as the groups allow.

    Rows that share a value in `groups` (n,) share a fold. No fold is empty unless there are fewer rows, or
    groups, than folds. The caller decides whether a class is too small to be split.
    """
    random = np.random.default_rng(seed)
    if groups is None:
        return _deal(y, folds, random)
    _, group = np.unique(groups, return_inverse=True)
    classes = int(y.max()) + 1
    counts = np.bincount(group * classes + y, minlength=(group.max() + 1) * classes).reshape(-1, classes)
    if len(counts) < 200 * folds or counts.sum(axis=1).max() * 50 * folds > len(y):
        return _pack(counts, folds, random)[group]
    # Many small groups even out when dealt by their rarest class and their size, with no loop over them.
    rarest = np.where(counts > 0, counts.sum(axis=0), len(y) + 1).argmin(axis=1)
    return _deal(rarest * (len(y) + 1) + counts[np.arange(len(counts)), rarest], folds, random)[group]


def inner_splits(design: Design) -> list[Split]:
    """Return pairs of rows to boost on, and rows to stop by. There are none if all rows are in one group."""
    many = len(design.y) >= MANY_ROWS and design.counts.min() >= MANY_OF_A_CLASS
    fold = assign_folds(design.y, 2 * FOLDS if many else FOLDS, design.seed, design.groups)
    if len(folds := np.unique(fold)) < 2:
        return []
    return [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in folds[: 1 if many else None]]


def _deal(strata: Ints, folds: int, random: np.random.Generator) -> Ints:
    """Shuffles, sorts by stratum, and deals round the folds like cards."""
    shuffled = random.permutation(len(strata))
    fold = np.empty(len(strata), dtype=np.int64)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % folds
    return fold


def _pack(counts: Ints, folds: int, random: np.random.Generator) -> Ints:
    """Gives each group (a row of class counts), roughly largest first, to the fold that holds least of its classes."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    # The jitter lets repeats differ even when no two groups are of one size.
    order = np.argsort(-shares.max(axis=1) * random.uniform(0.5, 1, len(counts)))
    held = np.zeros((folds, counts.shape[1]))
    fold = np.empty(len(counts), dtype=np.int64)
    for group in order:
        fold[group] = np.argmin(held @ (shares[group] + 1e-12))
        held[fold[group]] += shares[group]
    return fold
