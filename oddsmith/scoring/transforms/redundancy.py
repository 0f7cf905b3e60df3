"""Finding the columns of a design matrix that add nothing, whatever their units."""

import numpy as np

from oddsmith.arrays import Floats, Mask
from oddsmith.classifiers.numerics.coded import CodedMatrix, Matrix

_ROUNDING = 1e-13
_UNEXPLAINED_VARIANCE = 1e-10
_BLOCK_CELLS = 2**19


def is_constant(low: Floats, high: Floats) -> Mask:
    """Whether columns with these extremes vary by no more than rounding."""
    return high - low <= _ROUNDING * np.maximum(np.abs(low), np.abs(high))


def collinear_columns(x: Matrix, spread: Floats, skip: Mask) -> Mask:
    """Marks each column of x (n, p) that the intercept and the columns before it reproduce.

    `spread` (p,) is each column's range. Columns marked in `skip` are neither judged nor used.
    This is a Cholesky factorisation of the scatter matrix that passes over vanishing pivots.
    """
    scale = np.where(skip, 1, spread)
    scatter = x.scatter(scale) if isinstance(x, CodedMatrix) else _scatter(x, scale)
    if len(x) > len(scatter) and _has_full_rank(scatter[np.ix_(~skip, ~skip)]):
        return np.zeros(len(scatter), dtype=bool)
    lower = np.zeros_like(scatter)
    collinear = np.zeros(len(scatter), dtype=bool)
    rank = 0
    for column in np.flatnonzero(~skip):
        residual = scatter[column:, column] - lower[column:, :column] @ lower[column, :column]
        if rank == len(x) - 1 or residual[0] <= _UNEXPLAINED_VARIANCE * scatter[column, column]:
            collinear[column] = True
        else:
            lower[column:, column] = residual / np.sqrt(residual[0])
            rank += 1
    return collinear


def _has_full_rank(scatter: Floats) -> bool:
    """The same test by LAPACK, which is many times faster but stops at the first vanishing pivot."""
    try:
        pivots = np.linalg.cholesky(scatter).diagonal() ** 2
    except np.linalg.LinAlgError:
        return False
    return bool((pivots > _UNEXPLAINED_VARIANCE * scatter.diagonal()).all())


def _scatter(x: Floats, scale: Floats) -> Floats:
    mean = x.mean(axis=0)
    scatter = np.zeros((x.shape[1], x.shape[1]))
    rows = max(1024, _BLOCK_CELLS // x.shape[1])
    for start in range(0, len(x), rows):
        block = x[start : start + rows] - mean
        block /= scale
        scatter += block.T @ block
    return scatter
