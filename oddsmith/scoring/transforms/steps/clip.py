from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn
from oddsmith.sql import Query, case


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

    def apply(self, values: Floats) -> Floats:
        clipped = values.clip(self.low, self.high)
        return np.where(np.isin(values, self.spared), values, clipped) if self.spared else clipped

    def apply_one(self, value: float) -> float:
        if value in self.spared:
            return value
        return self.low if value < self.low else self.high if value > self.high else value

    def sql(self, value: str, query: Query) -> str:
        spared = ((f"{value} = {query.number(code)}", value) for code in self.spared)
        return case(spared, query.clamp(value, self.low, self.high))
