from dataclasses import dataclass
from typing import Literal, Self

from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.transforms.base import Levels, Options, Step, TrainingColumn


@dataclass(frozen=True)
class Log(Step):
    """sign(x)·ln(1 + |x|), which tames a long tail and also takes zero and negative numbers."""

    step: Literal["log"] = "log"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        return cls() if options.transform.log and not options.takes_features else None

    def suits(self, levels: Levels) -> bool:
        return levels is None

    def add_to(self, program: Program, value: int) -> int:
        return program.add(ops.SIGNED_LOG, value)

    def label_after(self, label: str) -> str:
        return f"log({label})"
