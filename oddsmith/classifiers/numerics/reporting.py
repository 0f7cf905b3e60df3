"""Pieces of summaries: in the data's own units, and with nothing that JSON cannot hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.fitted import Summary

INTERCEPT = "(intercept)"
MAX_MATRIX_TERMS = 50


def finite(values: Floats | float) -> Any:
    """A number or nested lists, with None for what overflowed."""
    array = np.asarray(values)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def named(names: Sequence[str], values: Floats) -> Summary:
    return dict(zip(names, finite(values), strict=True))


def own_coefficients(coefficients: Floats, units: Floats | None) -> Floats:
    """Coefficients (p + 1, ...) on [1, x], in the data's own units."""
    return coefficients if units is None else units @ coefficients


def own_points(points: Floats, units: Floats | None) -> Floats:
    """Encoded rows (n, p), in the data's own units."""
    return points if units is None else own_directions(points - units[0, 1:], units)


def own_directions(directions: Floats, units: Floats | None) -> Floats:
    """Differences between encoded rows (n, p), in the data's own units."""
    if units is None:
        return directions
    try:
        return np.linalg.solve(units[1:, 1:].T, directions.T).T.astype(np.float64)
    except np.linalg.LinAlgError:
        return np.full_like(directions, np.nan)


def covariance_table(root: Floats, units: Floats | None) -> Any:
    """rootᵀ·root as rows of numbers, in the order of the terms; None when too large to read."""
    if len(root) > MAX_MATRIX_TERMS:
        return None
    own = own_directions(root, units)
    with np.errstate(all="ignore"):
        return finite(own.T @ own)
