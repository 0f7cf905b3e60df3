"""A design matrix whose dummies are kept as codes. Their products are then counts and grouped sums."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.parallel import parallel_map

_BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class CodedMatrix:
    """An (n, p) matrix x, with p `columns`. `dense` (n, d) holds `dense_columns` (d,); the rest are dummies.

    `codes[i, j]` (n, k) is the column in which row i has the 1 of coded feature j, or p if it has none.
    """

    dense: Floats
    dense_columns: Ints
    codes: NDArray[np.int32]
    columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.columns

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        """These rows in full, as indexing an array would give them."""
        return self.take(rows).to_dense()

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, dense=self.dense[rows], codes=self.codes[rows])

    def to_dense(self) -> Floats:
        x = np.zeros((len(self), self.columns + 1))
        np.put_along_axis(x, self.codes, 1, axis=1)
        x[:, self.dense_columns] = self.dense
        return x[:, :-1]

    def ranges(self) -> tuple[Floats, Floats]:
        """Each column's least and greatest value (p,)."""
        ones = self._dummy_sums(None)
        low, high = (ones == len(self)).astype(np.float64), (ones > 0).astype(np.float64)
        low[self.dense_columns], high[self.dense_columns] = self.dense.min(axis=0), self.dense.max(axis=0)
        return low, high

    def scatter(self, scale: Floats | None = None) -> Floats:
        """The cross-products (p, p) of (x − its means) / `scale`."""
        ones = np.ones(len(self))
        products = self.cross_products(ones, ones @ self.dense / len(self))
        scatter = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:] / len(self))
        return scatter if scale is None else scatter / scale / scale[:, None]

    def times(self, coefficients: Floats) -> Floats:
        """x @ `coefficients` (p,)."""
        padded, total = np.append(coefficients, 0), self.dense @ coefficients[self.dense_columns]
        for members, positions in self._features:
            total += padded[members].take(positions)
        return total

    def sums(self, weights: Floats) -> Floats:
        """`weights` (n,) @ x."""
        sums = self._dummy_sums(weights)
        sums[self.dense_columns] = weights @ self.dense
        return sums

    def cross_products(self, weights: Floats, centre: Floats) -> Floats:
        """zᵀ·diag(`weights`)·z, as (p + 1, p + 1), where z is [1, x] with `centre` (d,) off the dense columns.

        No weight may be negative.
        """
        # The last row and column gather the rows that have no dummy, and are cut off.
        products = np.zeros((self.columns + 2, self.columns + 2))
        for (first, in_first), (second, in_second) in combinations(self._features, 2):
            table = np.bincount(in_first * len(second) + in_second, weights, len(first) * len(second))
            products[np.ix_(first + 1, second + 1)] = table = table.reshape(len(first), len(second))
            products[np.ix_(second + 1, first + 1)] = table.T
        dense, every = np.append(0, self.dense_columns + 1), np.arange(1, self.columns + 2)
        size = max(16 * self._block_rows, len(self) // 8)
        parts = (slice(start, start + size) for start in range(0, len(self), size))
        with_dense = reduce(
            np.add, parallel_map(lambda rows: self.take(rows)._with_dense(weights[rows], centre), parts)
        )
        products[every, every] = with_dense[1:, 0]
        products[:, dense], products[dense] = with_dense, with_dense.T
        return products[:-1, :-1]

    def _with_dense(self, weights: Floats, centre: Floats) -> Floats:
        """The columns (p + 2, d + 1) of the cross-products that belong to the 1 and to the dense columns."""
        from scipy.sparse import csc_array  # only a fit needs it, and SciPy stays out of the API process

        among, grouped = np.zeros((len(centre) + 1, len(centre) + 1)), np.zeros((self.columns + 2, len(centre) + 1))
        for start in range(0, len(self), self._block_rows):
            rows = slice(start, start + self._block_rows)
            roots, codes = np.sqrt(weights[rows]), self.codes[rows]
            z = np.empty((len(roots), len(centre) + 1))
            z[:, 0], z[:, 1:] = 1, self.dense[rows]
            z -= np.append(0, centre)
            z *= roots[:, None]
            among += z.T @ z
            starts = np.arange(len(roots) + 1, dtype=np.int32) * codes.shape[1]
            grouped[1:] += (
                csc_array((roots.repeat(codes.shape[1]), codes.ravel(), starts), (self.columns + 1, len(roots))) @ z
            )
        grouped[np.append(0, self.dense_columns + 1)] = among
        return grouped

    def _dummy_sums(self, weights: Floats | None) -> Floats:
        sums = np.zeros(self.columns + 1)
        for members, positions in self._features:
            sums[members] = np.bincount(positions, weights, len(members))
        return sums[:-1]

    @property
    def _block_rows(self) -> int:
        return max(2048, _BLOCK_CELLS // (len(self.dense_columns) + 1))

    @cached_property
    def _features(self) -> list[tuple[Ints, Ints]]:
        """For each coded feature, the codes that occur in it, and each row's position (n,) among them."""
        features = []
        for codes in self.codes.T:
            occurs = np.bincount(codes) > 0
            features.append((np.flatnonzero(occurs), (occurs.cumsum() - 1).take(codes)))
        return features


Matrix = Floats | CodedMatrix
