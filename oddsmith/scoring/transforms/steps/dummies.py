from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.scoring.transforms.base import Basis, Levels, Options, TrainingColumn
from oddsmith.sql import Query, case


@dataclass(frozen=True)
class Dummies(Basis):
    """A 0/1 column for each level in `codes` but the first.

    With `shares`, the training mean of each column, any other level is scored as that average.
    """

    codes: tuple[int, ...]
    shares: tuple[float, ...] | None = None
    step: Literal["dummies"] = "dummies"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        if column.levels is None or options.takes_features:
            return None
        if not options.averages_unseen:
            return cls(tuple(range(len(column.levels))))
        # A refit's rows may lack a level, which is then as new to it as any other.
        present = np.flatnonzero(column.level_counts)
        return cls(tuple(present.tolist()), tuple((column.level_counts[present[1:]] / len(column.values)).tolist()))

    def suits(self, levels: Levels) -> bool:
        return (
            levels is not None
            and all(code in range(len(levels)) for code in self.codes)
            and 0 < len(self.codes) == len(set(self.codes))
            and (self.shares is None or len(self.shares) == len(self.codes) - 1)
            and all(0 <= share <= 1 for share in self.shares or ())
        )

    def names(self, feature: str, label: str, levels: Levels) -> list[str]:
        return [f"{label}[{(levels or ())[code]}]" for code in self.codes[1:]]

    def write(self, values: Floats, out: Floats) -> None:
        out[:] = values == self._compared
        if self.shares:
            out[:, ~np.isin(values, self.codes)] = np.array(self.shares)[:, None]

    def of_one(self, value: float) -> list[float]:
        position = self._positions.get(value)
        if position is None and self.shares:
            return list(self.shares)
        dummies = [0.0] * (len(self.codes) - 1)
        if position:
            dummies[position - 1] = 1.0
        return dummies

    def columns_of(self, values: Floats) -> Ints | None:
        """(n,) the column that has each row's 1, or -1 if none has. None if some row is scored as the average."""
        # The last entry serves the levels beyond the last of `codes`, and also `UNSEEN`, which is -1.
        table = np.full(max(self.codes) + 2, -1 if self.shares is None else -2)
        table[list(self.codes)] = range(-1, len(self.codes) - 1)
        columns: Ints = table[np.minimum(values, len(table) - 1).astype(np.int64)]
        return None if (columns == -2).any() else columns

    def sql(self, value: str, query: Query) -> list[str]:
        zero, one = query.number(0), query.number(1)
        if not self.shares:
            return [case([(f"{value} = {code}", one)], zero) for code in self.codes[1:]]
        is_known = query.define("known", f"{value} IN ({', '.join(map(str, self.codes))})")
        return [
            case([(f"{value} = {code}", one), (is_known, zero)], query.number(share))
            for code, share in zip(self.codes[1:], self.shares, strict=True)
        ]

    @property
    def is_identity(self) -> bool:
        return self.codes == (0, 1) and self.shares is None

    @cached_property
    def _compared(self) -> Floats:
        return np.array(self.codes[1:], dtype=np.float64)[:, None]

    @cached_property
    def _positions(self) -> dict[float, int]:
        return {code: position for position, code in enumerate(self.codes)}
