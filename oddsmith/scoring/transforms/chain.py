"""One feature's way from its values to its columns of the design."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.transforms.base import Levels, Options, TrainingColumn
from oddsmith.scoring.transforms.catalogue import BASES, STEPS, AnyBasis, AnyStep
from oddsmith.scoring.transforms.steps.indicators import Indicators
from oddsmith.scoring.transforms.steps.missing_level import MissingLevel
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
    def passes_values_on(self) -> bool:
        """Whether its one column is the values after the steps."""
        return self.indicators is None and self.basis.is_identity

    def levels(self, feature: Feature) -> Levels:
        """The levels after the steps."""
        return reduce(lambda levels, step: step.levels_after(levels), self.steps, feature.levels)

    def names(self, feature: Feature) -> list[str]:
        label = reduce(lambda label, step: step.label_after(label), self.steps, feature.name)
        names = self.basis.names(feature.name, label, self.levels(feature))
        return names + self.indicators.names(feature.name, feature.name, None) if self.indicators else names

    def blank_column(self, feature: Feature) -> int | None:
        """The one of its columns that marks a blank, if any does."""
        count = len(self.names(feature))
        if self.indicators and self.indicators.blank:
            return count - 1 - len(self.indicators.codes)
        return count - 1 if any(isinstance(step, MissingLevel) for step in self.steps) else None

    def add_steps(self, program: Program, value: int) -> int:
        """Adds the steps on the slot `value`, and gives the slot of the result."""
        return reduce(lambda slot, step: step.add_to(program, slot), self.steps, value)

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

    def of_one(self, value: float, changed: float) -> list[float]:
        """One row's columns, from its value before and after the steps."""
        columns = self.basis.of_one(changed)
        return columns + self.indicators.of_one(value) if self.indicators else columns

    def sql(self, value: str, changed: str, query: Query) -> list[str]:
        return self.basis.sql(changed, query) + (self.indicators.sql(value, query) if self.indicators else [])
