"""Class probabilities whose logarithms are linear in the row: the fitted form of logistic regression and LDA."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp
from operator import mul, sub, truediv
from typing import Annotated

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.fitted import Fitted, RowScore, Scores
from oddsmith.classifiers.numerics.arithmetic import FAR, Scaling, in_blocks, second_against_first, softmax
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.sql import Query, SqlScore

_FEW_COEFFICIENTS = 200


@dataclass(frozen=True, eq=False)
class LinearFitted(Fitted):
    """log P(class j) = [1, z] @ coefficients[:, j], up to a constant, where z is the scaled row."""

    scaling: Scaling
    coefficients: Annotated[Floats, "columns+1 classes"]
    positive: int | None

    def is_sound(self) -> bool:
        return self.positive in ((0, 1) if self.coefficients.shape[1] == 2 else (None,))

    def score(self, x: Floats) -> Scores:
        if len(x) == 1 and (one := self.score_one(x.tolist()[0])):
            return Scores(np.array([one.probabilities]))
        return Scores(in_blocks(self._probabilities, x, sum(self.coefficients.shape)))

    def _probabilities(self, x: Floats) -> Floats:
        return softmax(self._logs(x))

    def _logs(self, x: Floats) -> Floats:
        logs: Floats = self.scaling.apply(x) @ self.coefficients[1:] + self.coefficients[0]
        return logs

    def log_odds(self, x: Floats) -> Floats:
        return second_against_first(self._logs, x, sum(self.coefficients.shape))

    def score_coded(self, matrix: CodedMatrix) -> Scores:
        return Scores(softmax(self._coded_logs(matrix)))

    def _coded_logs(self, matrix: CodedMatrix) -> Floats:
        scaling, on_dense = self.scaling.of_dense(matrix), self.coefficients[matrix.dense_columns + 1]
        logs = in_blocks(lambda x: scaling.apply(x) @ on_dense, matrix.dense, sum(on_dense.shape))
        on_dummies = self.coefficients.copy()
        on_dummies[matrix.dense_columns + 1] = 0
        on_dummies = np.pad(self.scaling.unscale(on_dummies), ((0, 1), (0, 0)))
        for codes in matrix.codes.T:
            logs += on_dummies[1:].take(codes, axis=0)
        logs += on_dummies[0]
        return logs

    def score_one(self, row: Sequence[float]) -> RowScore | None:
        """Declines a far outlier, and so many coefficients that NumPy is quicker."""
        if self.coefficients.size > _FEW_COEFFICIENTS:
            return None
        centre, scale, by_class = self._as_lists
        z = [1.0, *map(truediv, map(sub, row, centre), scale)]
        if not sum(map(abs, z)) <= FAR:
            return None
        if self.positive is not None:
            lead = sum(map(mul, z, by_class[1])) - sum(map(mul, z, by_class[0]))
            lesser, greater = (odds := exp(-abs(lead))) / (1 + odds), 1 / (1 + odds)
            return RowScore([lesser, greater] if lead > 0 else [greater, lesser])
        logs = [sum(map(mul, z, coefficients)) for coefficients in by_class]
        largest = max(logs)
        weights = [exp(log - largest) for log in logs]
        total = sum(weights)
        return RowScore([weight / total for weight in weights])

    @cached_property
    def _as_lists(self) -> tuple[list[float], list[float], list[list[float]]]:
        return self.scaling.centre.tolist(), self.scaling.scale.tolist(), self.coefficients.T.tolist()

    @property
    def cost_per_row(self) -> int:
        return self.coefficients.size

    def log_odds_weights(self) -> tuple[float, Floats] | None:
        if self.positive is None:
            return None
        contrast = self.contrasts()[1][:, 0]
        return float(contrast[0]), contrast[1:]

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        contrast = self.coefficients[:, 1] - self.coefficients[:, 0]
        centred = self.scaling.centred_sql(columns, query)
        return SqlScore(query.linear(contrast[0], contrast[1:] / self.scaling.scale, centred))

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
