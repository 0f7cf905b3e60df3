"""Predicting rows with models that have not seen them: the same splits for any number of models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.arrays import Ints
from app.errors import InvalidError, Notice, quote
from app.evaluation.checks import check_leave_one_out, check_resampling
from app.evaluation.methods import AnyMethod, Bootstrap, CrossValidation, LeaveOneOut, Resampling
from app.evaluation.refits import Refits
from app.evaluation.splits import Splits, column_codes, split
from app.limits import Limits
from app.metrics.predictions import Predictions
from app.modelling.model import Model
from app.modelling.training.cases import Cases
from app.parallel import Progress, no_progress, parallel_map
from app.tabular.values import Labels

_ENOUGH_SAMPLES = 40


class Entrant(NamedTuple):
    """A model, and the rows to judge it on in its own coding. The entrants of one trial have the same rows."""

    model: Model
    cases: Cases


@dataclass(frozen=True)
class Round:
    """Rows judged once each: `rows` are positions in the cases. The lists have an item for each entrant."""

    rows: Ints
    predictions: list[Predictions]
    optimisms: list[float]
    """Of a bootstrap sample: the refit's error on all rows, less its error on the sample."""


class Trial:
    """One method, applied to some entrants. `column` is the dataset's fold or group column, if the method has one."""

    def __init__(
        self, entrants: Sequence[Entrant], method: AnyMethod, limits: Limits, column: Labels | None = None
    ) -> None:
        self.entrants = entrants
        self.method = method
        self._limits = limits
        self._splits: Splits | None = None
        self._refits: list[Refits] = []
        if isinstance(method, Resampling):
            cases = entrants[0].cases
            check_resampling(method, cases.class_counts(), limits)
            codes = None if column is None else column_codes(str(method.column), column, cases)
            self._splits = split(method, cases, codes, limits)
            groups = codes if isinstance(method, CrossValidation) and method.group_column is not None else None
            self._refits = [Refits(model, own if groups is None else own.grouped_by(groups)) for model, own in entrants]

    @property
    def refit_count(self) -> int:
        return len(self._splits or ())

    def rounds(self, progress: Progress = no_progress) -> Iterator[Round]:
        everyone = np.arange(len(self.entrants[0].cases))
        if self._splits is None:
            yield Round(everyone, [model.predict(cases.values) for model, cases in self.entrants], [])
        elif isinstance(self.method, LeaveOneOut):
            yield Round(everyone, self._leave_one_out(self._splits, progress), [])
        else:
            yield from self._refit(self._refits, self._splits, progress)

    def warnings(self, entrant: int) -> list[Notice]:
        """Complete once the rounds have been run."""
        if not self._refits:
            return []
        found = self._refits[entrant].warnings(self.refit_count)
        groups = self.entrants[entrant].model.recipe.group_column
        if groups is not None and self.method.column is None:
            message = (
                f"The model was tuned with {quote(groups)} as groups, but these splits part them, which flatters it. "
                "Use `cross_validation` with that `group_column`."
            )
            found.append(Notice(code="groups_parted", message=message))
        if isinstance(self.method, Bootstrap) and self.method.samples < _ENOUGH_SAMPLES:
            message = f"Percentile intervals from under {_ENOUGH_SAMPLES} samples are too narrow. Use 100 or more."
            found.append(Notice(code="few_samples", message=message))
        return found

    def _leave_one_out(self, splits: Splits, progress: Progress) -> list[Predictions]:
        closed = [refits.leave_one_out() for refits in self._refits]
        slow = [refits for refits, found in zip(self._refits, closed, strict=True) if found is None]
        refitted: list[Predictions] = []
        if slow:
            check_leave_one_out(len(splits), self._limits)
            (only,) = self._refit(slow, splits, progress)
            refitted = only.predictions
        return [found or refitted.pop(0) for found in closed]

    def _refit(self, everyone: Sequence[Refits], splits: Splits, progress: Progress) -> Iterator[Round]:
        def judge(index: int) -> Round:
            try:
                return _one_split(everyone, index, splits.weights(index), isinstance(self.method, Bootstrap))
            except InvalidError as error:
                where = f"The refit for {splits.noun} {index + 1} of {len(splits)} failed on its share of the rows."
                raise InvalidError(error.code, f"{where} {error.detail}") from None

        def reported(parts: Iterator[Round]) -> Iterator[Round]:
            for done, part in enumerate(parts, 1):
                progress(done / len(splits))
                yield part

        all_quick = all([refits.shortcut for refits in everyone])  # noqa: C419
        parts = reported((map if all_quick else parallel_map)(judge, range(len(splits))))
        while batch := list(islice(parts, splits.per_round)):
            if len((whole := _joined(batch)).rows):
                yield whole


def _one_split(everyone: Sequence[Refits], index: int, weights: Ints, bootstrapped: bool) -> Round:
    rows = np.flatnonzero(weights == 0)
    if not bootstrapped:
        return Round(rows, [refits.predict(index, weights, rows) for refits in everyone], [])
    predictions, optimisms = [], []
    for refits in everyone:
        labels, probabilities, scores = refits.predict(index, weights, None)
        wrong = np.flatnonzero(labels != refits.cases.y)
        optimisms.append((len(wrong) - int(weights[wrong].sum())) / len(weights))
        held_out = probabilities.take(rows, axis=0)
        predictions.append(Predictions(labels[rows], held_out, None if scores is None else scores[rows]))
    return Round(rows, predictions, optimisms)


def _joined(parts: Sequence[Round]) -> Round:
    if len(parts) == 1:
        return parts[0]
    predictions = [Predictions.join(folds) for folds in zip(*(part.predictions for part in parts), strict=True)]
    return replace(parts[0], rows=np.concatenate([part.rows for part in parts]), predictions=predictions)
