from dataclasses import dataclass
from math import isnan
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.levels import number_label
from oddsmith.scoring.transforms.base import Basis, Levels, Options, TrainingColumn
from oddsmith.sql import Query, case


@dataclass(frozen=True)
class Indicators(Basis):
    """A 0/1 column for a number that is blank, and one for each special code. It sees the values before any step."""

    blank: bool
    codes: tuple[float, ...]
    step: Literal["indicators"] = "indicators"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        blank, codes = options.missing == "indicate" and column.has_blanks, options.transform.special or ()
        if column.levels is not None or options.takes_features or not (blank or codes):
            return None
        return cls(blank, codes)

    def suits(self, levels: Levels) -> bool:
        return levels is None

    def names(self, feature: str, label: str, levels: Levels) -> list[str]:
        return [f"{label}[missing]"] * self.blank + [f"{label}[={number_label(code)}]" for code in self.codes]

    def write(self, values: Floats, out: Floats) -> None:
        if self.blank:
            out[0] = np.isnan(values)
        out[int(self.blank) :] = values == np.array(self.codes)[:, None]

    def of_one(self, value: float) -> list[float]:
        return [float(isnan(value))] * self.blank + [float(value == code) for code in self.codes]

    def sql(self, value: str, query: Query) -> list[str]:
        conditions = [f"{value} IS NULL"] * self.blank + [f"{value} = {query.number(code)}" for code in self.codes]
        return [case([(condition, query.number(1))], query.number(0)) for condition in conditions]
