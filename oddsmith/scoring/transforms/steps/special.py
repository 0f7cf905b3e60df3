from dataclasses import dataclass
from typing import Literal, Self

from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.inputs.features import typical_value
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn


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

    def add_to(self, program: Program, value: int) -> int:
        return program.add(ops.recode(dict.fromkeys(self.codes, self.median)), value)
