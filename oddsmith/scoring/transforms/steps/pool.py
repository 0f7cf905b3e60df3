from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn, with_level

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

    def add_to(self, program: Program, value: int) -> int:
        codes = {float(old): float(new) for new, old in enumerate(self.kept)}
        return program.add(ops.recode(codes, otherwise=float(len(codes))), value)

    def levels_after(self, levels: Levels) -> Levels:
        return with_level([(levels or ())[code] for code in self.kept], OTHER)
