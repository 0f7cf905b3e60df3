"""The contract of a feature's steps.

A feature's values are numbers, or level codes with `UNSEEN` for a new level; NaN is a blank. `Step`s change them, by
adding operations to a program. A `Basis` then turns them into columns of the design. It may make hundreds at once, so
it has its own code for a column, for one value and for SQL, which tests hold equal.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.transforms.settings import Transform
from oddsmith.sql import Query

Levels = tuple[str, ...] | None


@dataclass(frozen=True)
class Options:
    """What the recipe asks of one feature. With `takes_features`, the classifier bins or curves it by itself."""

    transform: Transform
    missing: str
    averages_unseen: bool
    standardizes: bool
    takes_features: bool


@dataclass(frozen=True, eq=False)
class TrainingColumn:
    """A feature's training values (n,) as they reach a step. `is_ordinary` marks those neither blank nor special."""

    values: Floats
    levels: Levels
    is_ordinary: Mask
    has_blanks: bool

    @cached_property
    def ordinary(self) -> Floats:
        return self.values if self.is_ordinary.all() else self.values[self.is_ordinary]

    @cached_property
    def level_counts(self) -> Ints:
        return np.bincount(self.values[self.values >= 0].astype(np.int64), minlength=len(self.levels or ()))


@dataclass(frozen=True)
class _Fitted(ABC):
    @classmethod
    @abstractmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        """None where the options do not call for it on this column."""

    @abstractmethod
    def suits(self, levels: Levels) -> bool:
        """Whether `fit` could have made it for values with these levels. A model file may come from anywhere."""


@dataclass(frozen=True)
class Step(_Fitted):
    """A change to a feature's values."""

    @abstractmethod
    def add_to(self, program: Program, value: int) -> int:
        """Adds the step's operations on the slot `value`, and gives the slot of the result."""

    def apply(self, values: Floats) -> Floats:
        """From (n,) to (n,)."""
        program = Program(1)
        return program.run(values[:, None], [self.add_to(program, 0)])[:, 0]

    def levels_after(self, levels: Levels) -> Levels:
        return levels

    def label_after(self, label: str) -> str:
        """What the values are called in the names of terms."""
        return label


@dataclass(frozen=True)
class Basis(_Fitted):
    """The k columns that a feature's values give to the design."""

    @abstractmethod
    def names(self, feature: str, label: str, levels: Levels) -> list[str]:
        """`label` is what the values are called after the steps, such as `log(income)`."""

    @abstractmethod
    def write(self, values: Floats, out: Floats) -> None:
        """From (n,) into (k, n)."""

    @abstractmethod
    def of_one(self, value: float) -> list[float]: ...

    @abstractmethod
    def sql(self, value: str, query: Query) -> list[str]:
        """A SQL expression for each column. `value` is a name."""

    @property
    def is_identity(self) -> bool:
        """Whether its one column is the values themselves."""
        return False


def with_level(levels: Sequence[str], added: str) -> tuple[str, ...]:
    """Adds a last level, with more brackets if the data has one of that name."""
    while added in levels:
        added = f"({added})"
    return *levels, added
