from dataclasses import dataclass
from typing import Literal, Self

from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.inputs.features import typical_value
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn


@dataclass(frozen=True)
class Fill(Step):
    """Puts one value in place of every blank."""

    fill: float

    def add_to(self, program: Program, value: int) -> int:
        return program.add(ops.FILL, value, program.constant(self.fill))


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
