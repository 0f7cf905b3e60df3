from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.transforms.base import Basis, Levels, Options, TrainingColumn
from oddsmith.scoring.transforms.redundancy import is_constant
from oddsmith.sql import Query


@dataclass(frozen=True)
class Number(Basis):
    """One column, (x − centre) / scale. To standardise, those are the mean and the n − 1 standard deviation."""

    centre: float = 0.0
    scale: float = 1.0
    step: Literal["number"] = "number"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self:
        values = column.values
        if not options.standardizes or options.takes_features or is_constant(low := values.min(), high := values.max()):
            return cls()
        mean = values.mean()
        scaled = (values - mean) / (high - low)  # Squares of tiny units would underflow.
        return cls(float(mean), float((high - low) * np.sqrt(scaled @ scaled / (len(values) - 1))))

    def suits(self, levels: Levels) -> bool:
        return self.scale > 0 and (levels is None or self.is_identity)

    def names(self, feature: str, label: str, levels: Levels) -> list[str]:
        return [label]

    def write(self, values: Floats, out: Floats) -> None:
        np.subtract(values, self.centre, out=out[0])
        if self.scale != 1:
            out[0] /= self.scale

    def of_one(self, value: float) -> list[float]:
        return [(value - self.centre) / self.scale]

    def sql(self, value: str, query: Query) -> list[str]:
        if self.is_identity:
            return [value]
        return [f"(({value} - {query.number(self.centre)}) / {query.number(self.scale)})"]

    @property
    def is_identity(self) -> bool:
        return self.centre == 0 and self.scale == 1
