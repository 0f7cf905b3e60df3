"""The exponent of a normal bump, −gamma·‖x − v‖², for the radial kernel and for kernel densities."""

from operator import mul

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.numerics.arithmetic import FAR, pull_in

# The matrix product's error in an exponent is about 1e-16 of the largest squared length.
MAX_QUICK_SQUARE = 1e6


class Distances:
    """From any rows to fixed, centred `vectors` (m, p)."""

    def __init__(self, vectors: Floats, gamma: float) -> None:
        self._vectors, self._gamma = vectors, gamma
        scaled = vectors * np.sqrt(gamma)
        squares = np.einsum("mp,mp->m", scaled, scaled)
        self._quick = bool(squares.max() < MAX_QUICK_SQUARE)
        self._factors: Floats = np.ascontiguousarray(
            np.vstack([2 * gamma * vectors.T, -squares, np.full(len(vectors), -gamma)])
        )

    def exponents_of_one(self, row: list[float]) -> Floats | None:
        """(m,), with few calls to NumPy. None for a row, or vectors, that need the care of `exponents`."""
        square = sum(map(mul, row, row))
        if not (self._quick and square * max(1, self._gamma) < FAR):
            return None
        exponents: Floats = np.dot([*row, 1, square], self._factors)
        return exponents

    def exponents(self, x: Floats) -> Floats:
        """(n, m), for centred rows (n, p)."""
        x = pull_in(x, FAR / max(1, self._gamma**0.5))
        if self._quick:
            extended = np.empty((len(x), x.shape[1] + 2))
            extended[:, :-2], extended[:, -2], extended[:, -1] = x, 1, np.einsum("np,np->n", x, x)
            return extended @ self._factors
        squares = np.zeros((len(x), len(self._vectors)))
        for column, stored in zip(x.T, self._vectors.T, strict=True):
            squares += np.square(column[:, None] - stored)
        return -self._gamma * squares
