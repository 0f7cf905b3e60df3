"""One feature's way from its values to its columns of the design."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.transforms.base import Levels, Options, TrainingColumn
from oddsmith.scoring.transforms.catalogue import BASES, STEPS, AnyBasis, AnyStep
from oddsmith.scoring.transforms.steps.indicators import Indicators
from oddsmith.sql import Query


@dataclass(frozen=True)
class Chain:
    """The columns are those of `basis` on the values after `steps`, then those of `indicators` on the values before."""

    steps: tuple[AnyStep, ...]
    basis: AnyBasis
    indicators: Indicators | None = None

    @classmethod
    def fit(cls, feature: Feature, values: Floats, options: Options) -> Self:
        is_blank = np.isnan(values)
        is_ordinary = ~(is_blank | np.isin(values, feature.special)) if feature.special else ~is_blank
        column = TrainingColumn(values, feature.levels, is_ordinary, bool(is_blank.any()))
        indicators, steps = Indicators.fit(column, options), []
        for kind in STEPS:
            if step := kind.fit(column, options):
                steps.append(step)
                column = replace(column, values=step.apply(column.values), levels=step.levels_after(column.levels))
        basis = next(basis for kind in BASES if (basis := kind.fit(column, options)))
        return cls(tuple(steps), basis, indicators)

    def suits(self, feature: Feature) -> bool:
        levels = feature.levels
        for step in self.steps:
            if not step.suits(levels):
                return False
            levels = step.levels_after(levels)
        return self.basis.suits(levels) and (self.indicators is None or self.indicators.suits(feature.levels))

    @property
    def is_identity(self) -> bool:
        return not self.steps and self.indicators is None and self.basis.is_identity

    def levels(self, feature: Feature) -> Levels:
        """The levels after the steps."""
        return reduce(lambda levels, step: step.levels_after(levels), self.steps, feature.levels)

    def names(self, feature: Feature) -> list[str]:
        label = reduce(lambda label, step: step.label_after(label), self.steps, feature.name)
        names = self.basis.names(feature.name, label, self.levels(feature))
        return names + self.indicators.names(feature.name, feature.name, None) if self.indicators else names

    def apply(self, values: Floats) -> Floats:
        """The values (n,) after the steps."""
        return reduce(lambda values, step: step.apply(values), self.steps, values)

    def write(self, values: Floats, out: Floats) -> None:
        """From (n,) into (columns, n)."""
        if self.indicators:
            split = len(out) - self.indicators.blank - len(self.indicators.codes)
            self.indicators.write(values, out[split:])
            out = out[:split]
        self.basis.write(self.apply(values), out)

    def of_one(self, value: float) -> list[float]:
        changed = value
        for step in self.steps:
            changed = step.apply_one(changed)
        columns = self.basis.of_one(changed)
        return columns + self.indicators.of_one(value) if self.indicators else columns

    def sql(self, feature: Feature, value: str, query: Query, largest: float | None) -> list[str]:
        """After the steps, a number is held within ±`largest`."""
        changed = reduce(lambda name, step: query.define(feature.name, step.sql(name, query)), self.steps, value)
        if largest and feature.levels is None:
            changed = query.define(feature.name, query.clamp(changed, -largest, largest))
        return self.basis.sql(changed, query) + (self.indicators.sql(value, query) if self.indicators else [])
