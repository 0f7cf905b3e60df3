from dataclasses import dataclass
from typing import Literal, Self

from oddsmith.scoring.transforms.base import Levels, Options, TrainingColumn, with_level
from oddsmith.scoring.transforms.steps.impute import Fill

MISSING = "(missing)"


@dataclass(frozen=True)
class MissingLevel(Fill):
    """Gives blanks a last level, `(missing)`."""

    step: Literal["missing_level"] = "missing_level"

    @classmethod
    def fit(cls, column: TrainingColumn, options: Options) -> Self | None:
        if column.levels is None or options.missing != "indicate" or options.takes_features or not column.has_blanks:
            return None
        return cls(float(len(column.levels)))

    def suits(self, levels: Levels) -> bool:
        return levels is not None and self.fill == len(levels)

    def levels_after(self, levels: Levels) -> Levels:
        return with_level(levels or (), MISSING)
