from dataclasses import dataclass
from math import isnan
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.features import typical_value
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn
from oddsmith.sql import Query


@dataclass(frozen=True)
class Fill(Step):
    """Puts one value in place of every blank."""

    fill: float

    def apply(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.fill, values)

    def apply_one(self, value: float) -> float:
        return self.fill if isnan(value) else value

    def sql(self, value: str, query: Query) -> str:
        return f"COALESCE({value}, {query.number(self.fill)})"


@dataclass(frozen=True)
class Impute(Fill):
    """Fills a blank with the median of the ordinary values, or with the commonest level."""

    step: Literal["impute"] = "impute"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        if options.missing not in ("impute", "indicate"):
            return None
        is_categorical = column.levels is not None
        if options.missing == "indicate" and column.has_blanks and (is_categorical or options.takes_features):
            return None  # Blanks get a level or a bin of their own.
        return cls(typical_value(column.ordinary, categorical=is_categorical))

    def suits(self, levels: Levels) -> bool:
        return levels is None or self.fill in range(len(levels))
