from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.features import typical_value
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn
from oddsmith.sql import Query, case


@dataclass(frozen=True)
class ReplaceSpecial(Step):
    """Replaces each special code by the median of the ordinary values. `Indicators` keeps which code it was."""

    codes: tuple[float, ...]
    median: float
    step: Literal["special"] = "special"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        if not options.transform.special or options.takes_features:
            return None
        return cls(options.transform.special, typical_value(column.ordinary, categorical=False))

    def suits(self, levels: Levels) -> bool:
        return levels is None

    def apply(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.codes), self.median, values)

    def apply_one(self, value: float) -> float:
        return self.median if value in self.codes else value

    def sql(self, value: str, query: Query) -> str:
        return case(((f"{value} = {query.number(code)}", query.number(self.median)) for code in self.codes), value)
