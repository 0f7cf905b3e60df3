from dataclasses import dataclass
from math import copysign, log1p
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn
from oddsmith.sql import Query


@dataclass(frozen=True)
class Log(Step):
    """sign(x)·ln(1 + |x|), which tames a long tail and also takes zero and negative numbers."""

    step: Literal["log"] = "log"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        return cls() if options.transform.log and not options.takes_features else None

    def suits(self, levels: Levels) -> bool:
        return levels is None

    def apply(self, values: Floats) -> Floats:
        logs: Floats = np.copysign(np.log1p(np.abs(values)), values)
        return logs

    def apply_one(self, value: float) -> float:
        return copysign(log1p(abs(value)), value)

    def sql(self, value: str, query: Query) -> str:
        return f"sign({value}) * ln(1 + abs({value}))"

    def label_after(self, label: str) -> str:
        return f"log({label})"
