"""Class probabilities whose logarithms are linear in the row: the fitted form of logistic regression and LDA."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from app.arrays import Floats
from app.classifiers.base import Fitted, Scores
from app.classifiers.numerics import Scaling, in_blocks, softmax


@dataclass(frozen=True, eq=False)
class LinearFitted(Fitted):
    """log P(class j) = [1, z] @ coefficients[:, j], up to a constant, where z is the scaled row."""

    scaling: Scaling
    coefficients: Annotated[Floats, "columns+1 classes"]
    positive: int | None

    def is_sound(self) -> bool:
        return self.positive in ((0, 1) if self.coefficients.shape[1] == 2 else (None,))

    def score(self, x: Floats) -> Scores:
        return Scores(in_blocks(self._probabilities, x, sum(self.coefficients.shape)))

    def _probabilities(self, x: Floats) -> Floats:
        return softmax(self.scaling.apply(x) @ self.coefficients[1:] + self.coefficients[0])

    @property
    def cost_per_row(self) -> int:
        return self.coefficients.size

    def log_odds_weights(self) -> tuple[float, Floats] | None:
        if self.positive is None:
            return None
        contrast = self.contrasts()[1][:, 0]
        return float(contrast[0]), contrast[1:]

    def contrasts(self) -> tuple[list[int], Floats]:
        """The classes that are reported, and their log-odds against the reference class as coefficients on [1, x]."""
        reported = [j for j in range(self.coefficients.shape[1]) if j != self.reference]
        with np.errstate(all="ignore"):
            return reported, self.scaling.unscale(
                self.coefficients[:, reported] - self.coefficients[:, [self.reference]]
            )

    @property
    def reference(self) -> int:
        return self.coefficients.shape[1] - 1 if self.positive is None else 1 - self.positive
