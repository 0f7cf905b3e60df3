from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.levels import number_label
from oddsmith.scoring.transforms.base import Basis, Levels, Options, TrainingColumn
from oddsmith.sql import Query, case


@dataclass(frozen=True)
class Cuts(Basis):
    """A 0/1 column for each bin but the first. Bins are closed on the right."""

    cuts: tuple[float, ...]
    step: Literal["cuts"] = "cuts"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        return cls(options.transform.cuts) if options.transform.cuts and not options.takes_features else None

    def suits(self, levels: Levels) -> bool:
        return levels is None and bool(self.cuts) and all(low < high for low, high in pairwise(self.cuts))

    def names(self, feature: str, label: str, levels: Levels) -> list[str]:
        ends = list(map(number_label, self.cuts))
        return [*(f"{label}[{low} to {high}]" for low, high in pairwise(ends)), f"{label}[over {ends[-1]}]"]

    def write(self, values: Floats, out: Floats) -> None:
        out[:] = np.searchsorted(self.cuts, values) == np.arange(1, len(self.cuts) + 1)[:, None]

    def of_one(self, value: float) -> list[float]:
        dummies = [0.0] * (len(self.cuts) + 1)
        dummies[bisect_left(self.cuts, value)] = 1.0
        return dummies[1:]

    def sql(self, value: str, query: Query) -> list[str]:
        ends = list(map(query.number, self.cuts))
        inside = [*(f"{value} > {low} AND {value} <= {high}" for low, high in pairwise(ends)), f"{value} > {ends[-1]}"]
        return [case([(condition, query.number(1))], query.number(0)) for condition in inside]
