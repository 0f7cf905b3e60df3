from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn


@dataclass(frozen=True)
class Clip(Step):
    """Holds numbers between two quantiles (R's type 7) of the ordinary values. The `spared` codes stay as they are."""

    low: float
    high: float
    spared: tuple[float, ...]
    step: Literal["clip"] = "clip"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        transform = options.transform
        if not transform.clip or not len(column.ordinary) or (options.takes_features and transform.cuts):
            return None
        low, high = np.quantile(column.ordinary, transform.clip).tolist()
        return cls(low, high, (transform.special or ()) if options.takes_features else ())

    def suits(self, levels: Levels) -> bool:
        return levels is None and self.low <= self.high

    def add_to(self, program: Program, value: int) -> int:
        raised = program.add(ops.EXTREMES["GREATEST"], value, program.constant(self.low))
        clipped = program.add(ops.EXTREMES["LEAST"], raised, program.constant(self.high))
        if not self.spared:
            return clipped
        return program.add(ops.CHOOSE, program.add(ops.is_among(self.spared), value), value, clipped)
