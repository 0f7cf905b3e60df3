from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.transforms.base import Basis, Levels, Options, TrainingColumn
from oddsmith.sql import Query, case

_Cubic = tuple[float, float, float, float]
_ORDER = 4


@dataclass(frozen=True)
class Spline(Basis):
    """The natural cubic spline of R's `ns(x, df)`: cubic between knots at quantiles, and straight beyond the data.

    `pieces[i][j]` is column j from `knots[i − 1]` on, as the rising powers of (x − that knot) / the knots' range.
    `pieces[0]`, for what lies before the first knot, is measured from the first knot too.
    """

    knots: tuple[float, ...]
    pieces: tuple[tuple[_Cubic, ...], ...]
    step: Literal["spline"] = "spline"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        columns = options.transform.spline
        if not columns or options.takes_features or not len(column.ordinary) or not np.ptp(column.ordinary):
            return None
        quantiles = np.quantile(column.ordinary, np.linspace(0, 1, columns + 1))
        knots, repeats = np.unique(quantiles, return_counts=True)
        # Ties can put a quantile on an end, where it adds nothing.
        repeats[[0, -1]] = _ORDER
        pieces = _pieces((knots - knots[0]) / np.ptp(knots), np.minimum(repeats, _ORDER).tolist())
        return cls(tuple(knots.tolist()), tuple(tuple(map(tuple, piece)) for piece in pieces.tolist()))

    def suits(self, levels: Levels) -> bool:
        return (
            levels is None
            and 2 < len(self.pieces) == len(self.knots) + 1
            and all(low < high for low, high in pairwise(self.knots))
            and all(0 < len(piece) == len(self.pieces[0]) for piece in self.pieces)
        )

    def names(self, feature: str, label: str, levels: Levels) -> list[str]:
        return [f"{feature}[spline {number}]" for number in range(1, len(self.pieces[0]) + 1)]

    def write(self, values: Floats, out: Floats) -> None:
        piece = np.searchsorted(self.knots, values, "right")
        t = (values - np.take(self._origins, piece)) / self._range
        for column, (a, b, c, d) in zip(out, self._by_column, strict=True):
            column[:] = a[piece] + t * (b[piece] + t * (c[piece] + t * d[piece]))

    def of_one(self, value: float) -> list[float]:
        piece = bisect_right(self.knots, value)
        t = (value - self._origins[piece]) / self._range
        return [a + t * (b + t * (c + t * d)) for a, b, c, d in self.pieces[piece]]

    def sql(self, value: str, query: Query) -> list[str]:
        def by_piece(expressions: list[str]) -> str:
            before = (f"{value} < {query.number(knot)}" for knot in self.knots)
            return case(zip(before, expressions, strict=False), expressions[-1])

        origin = by_piece(list(map(query.number, self._origins)))
        t = query.define("past_knot", f"({value} - {origin}) / {query.number(self._range)}")
        cubic = f"{{}} + {t} * ({{}} + {t} * ({{}} + {t} * {{}}))"
        return [
            by_piece([cubic.format(*map(query.number, powers)) for powers in column])
            for column in zip(*self.pieces, strict=True)
        ]

    @cached_property
    def _origins(self) -> tuple[float, ...]:
        return self.knots[0], *self.knots

    @cached_property
    def _range(self) -> float:
        return self.knots[-1] - self.knots[0]

    @cached_property
    def _by_column(self) -> Floats:
        return np.array(self.pieces).transpose(1, 2, 0).copy()


def _pieces(knots: Floats, repeats: list[int]) -> Floats:
    """(knots + 1, columns, 4), for knots from 0 to 1: the B-splines but the first, with no curvature at either end."""
    from scipy.interpolate import BSpline

    sequence = np.repeat(knots, repeats)
    splines = BSpline(sequence, np.eye(len(sequence) - _ORDER)[:, 1:], _ORDER - 1)
    natural = np.linalg.qr(splines([0, 1], nu=2).T, mode="complete").Q[:, 2:]
    origins = np.append(knots[0], knots)
    pieces = np.stack([splines(origins, nu=nu) @ natural / divisor for nu, divisor in enumerate((1, 1, 2, 6))], axis=2)
    pieces[[0, -1], :, 2:] = 0
    return pieces
