"""Array arithmetic that the classifiers share: blocks, scaling, and probabilities from logarithms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self, TypeVar

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.base import overflow
from oddsmith.classifiers.fitted import Plain
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.parallel import parallel_map
from oddsmith.sql import Query

Rows = TypeVar("Rows", Floats, Ints)

BLOCK_CELLS = 2**17  # 1 MiB, so that a block stays in the processor's cache from one operation to the next
BLOCKS_PER_TASK = 8
FAR = 1e100  # its square, summed over columns, is still a float


def slices(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]


def block_rows(width: int) -> int:
    """How many rows to take at a time when each needs `width` cells of working space."""
    return max(16, BLOCK_CELLS // width)


def in_blocks(function: Callable[[Rows], Floats], x: Rows, width: int) -> Floats:
    """`function(x)`, for a function of each row alone that needs `width` cells of working space a row."""
    size = block_rows(width)
    if len(x) <= size:
        return function(x)

    def task(part: slice) -> Floats:
        rows = x[part]
        return np.concatenate([function(rows[block]) for block in slices(len(rows), size)])

    return np.concatenate(list(parallel_map(task, slices(len(x), size * BLOCKS_PER_TASK))))


def pull_in(x: Floats, reach: float = FAR) -> Floats:
    """Moves rows (n, p) beyond `reach` in along their ray. Every answer has long stopped changing by there."""
    if np.abs(x).max(initial=0) <= reach:
        return x
    x = np.nan_to_num(x)
    size = np.abs(x).max(axis=1, keepdims=True)
    return np.where(size > reach, x / np.maximum(size, reach) * reach, x)


def softmax(logs: Floats) -> Floats:
    """Probabilities (n, J) from their logarithms, known up to a constant in each row."""
    by_class = np.array(logs.T, order="C")  # reducing along a short last axis is slow
    by_class -= by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return by_class.T


def second_against_first(logs: Callable[[Floats], Floats], x: Floats, width: int) -> Floats:
    """Log-odds (n,), from a function that gives rows' log-probabilities (n, 2) up to a constant."""
    both = in_blocks(logs, x, width)
    return both[:, 1] - both[:, 0]


def sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    return probabilities


def norms(matrix: Floats) -> Floats:
    """The length of each row, with no square to overflow."""
    lengths: Floats = np.hypot.reduce(matrix, axis=-1, initial=0)
    return lengths


def thinned(x: Floats, most: int = 1000) -> Floats:
    """Evenly spaced rows: enough to tell where the data lies."""
    return x[:: -(-len(x) // most)]


def middle(x: Floats) -> Floats:
    """A central value of each column, and one that occurs in it, so that dummies and whole numbers centre exactly."""
    sample = thinned(x)
    central: Floats = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2].copy()
    return central


@dataclass(frozen=True, eq=False)
class Scaling(Plain):
    """Working coordinates z = (x − centre) / scale, which keep the data's units and offsets out of the rounding."""

    centre: Annotated[Floats, "columns"]
    scale: Annotated[Floats, "columns"]

    @classmethod
    def of(cls, x: Floats) -> Self:
        """A scaling by medians, so that an outlier does not flatten the other rows."""
        centre = middle(x)
        scale = middle(np.abs(thinned(x) - centre))
        for column in np.flatnonzero(scale == 0):
            deviations = np.abs(x[:, column] - centre[column])
            scale[column] = middle(deviations[deviations > 0]) if deviations.any() else 1
        return cls(centre, scale)

    def among_dummies(self, matrix: CodedMatrix) -> Self:
        """From a scaling of a matrix's dense columns, one of all its columns that leaves the dummies as they are."""
        centre, scale = np.zeros(matrix.columns), np.ones(matrix.columns)
        centre[matrix.dense_columns], scale[matrix.dense_columns] = self.centre, self.scale
        return type(self)(centre, scale)

    def of_dense(self, matrix: CodedMatrix) -> Self:
        """The reverse."""
        return type(self)(self.centre[matrix.dense_columns], self.scale[matrix.dense_columns])

    def is_sound(self) -> bool:
        return bool((self.scale > 0).all())

    def apply(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return pull_in((x - self.centre) / self.scale)

    def apply_to_training(self, x: Floats) -> Floats:
        """Training rows cannot be pulled in without changing the fit."""
        z = (x - self.centre) / self.scale
        if not max(z.max(), -z.min()) <= FAR:
            raise overflow()
        return z

    def centred_sql(self, columns: Sequence[str], query: Query) -> list[str]:
        """Expressions for x − centre."""
        pairs = zip(columns, self.centre, strict=True)
        return [f"({column} - {query.number(centre)})" if centre else column for column, centre in pairs]

    def unscale(self, coefficients: Floats) -> Floats:
        """Coefficients (p + 1, k) on [1, z], as coefficients on [1, x]."""
        weights = coefficients[1:] / self.scale[:, None]
        return np.vstack([coefficients[0] - self.centre @ weights, weights])
