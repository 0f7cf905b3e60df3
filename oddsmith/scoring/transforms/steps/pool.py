from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn, with_level
from oddsmith.sql import Query, case

OTHER = "(other)"


@dataclass(frozen=True)
class Pool(Step):
    """Keeps the common levels, and makes one last level, `(other)`, of the rare and the unseen."""

    kept: tuple[int, ...]
    step: Literal["pool"] = "pool"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        if options.transform.pool is None:
            return None
        is_common = column.level_counts / len(column.values) >= options.transform.pool
        return cls(tuple(np.flatnonzero(is_common).tolist())) if column.level_counts[~is_common].any() else None

    def suits(self, levels: Levels) -> bool:
        return levels is not None and all(code in range(len(levels)) for code in self.kept)

    def apply(self, values: Floats) -> Floats:
        size = max(self.kept, default=0) + 2
        # The last entry serves the levels beyond the last one kept, and also `UNSEEN`, which is -1.
        table = np.full(size, float(len(self.kept)))
        table[list(self.kept)] = range(len(self.kept))
        return np.where(np.isnan(values), np.nan, table[np.fmin(values, size - 1).astype(np.int64)])

    def apply_one(self, value: float) -> float:
        return value if isnan(value) else self._codes.get(value, float(len(self.kept)))

    def sql(self, value: str, query: Query) -> str:
        kept = ((f"{value} = {old}", query.number(new)) for new, old in enumerate(self.kept))
        return case([*kept, (f"{value} IS NOT NULL", query.number(len(self.kept)))])

    def levels_after(self, levels: Levels) -> Levels:
        return with_level([(levels or ())[code] for code in self.kept], OTHER)

    @cached_property
    def _codes(self) -> dict[float, float]:
        return {old: float(new) for new, old in enumerate(self.kept)}
