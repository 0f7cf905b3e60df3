"""Predicting rows with models that have not seen them: the same splits for any number of models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.evaluation.checks import check_leave_one_out, check_resampling
from oddsmith.evaluation.methods import AnyMethod, Bootstrap, LeaveOneOut, Resampling
from oddsmith.evaluation.refits import Refits
from oddsmith.evaluation.splits import Splits, split
from oddsmith.limits import Limits
from oddsmith.metrics.predictions import Predictions
from oddsmith.parallel import Progress, no_progress, parallel_map
from oddsmith.scoring.model import Model
from oddsmith.training.cases import Cases

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

_ENOUGH_SAMPLES = 40
_POOLED_AUC_BIASED = Notice(
    code="pooled_auc_biased",
    message="Leaving a row out moves the fit against that row, so AUC, Gini and KS come out too low: for a weak model, "
    "AUC can fall far below 0.5. Judge how it ranks by stratified cross-validation instead.",
)


class Candidate(NamedTuple):
    """A model, and the rows to judge it on in its own coding. The candidates of one resampler share their rows."""

    model: Model
    cases: Cases


@dataclass(frozen=True)
class Round:
    """Rows judged once each: `rows` are positions in the cases. The lists have an item for each candidate."""

    rows: Ints
    y: Ints
    weights: Floats | None
    predictions: list[Predictions]
    optimisms: list[float]
    """Of a bootstrap sample: the refit's error on all rows, less its error on the sample."""
    groups: Ints | None = None
    """Each row's group, if the method keeps groups together."""


class Resampler:
    """One method, applied to some candidates. Their `table` is needed if the method names a column.

    Candidates that were trained without the rows that the method holds out need no `refit`.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        method: AnyMethod,
        limits: Limits,
        table: "Table | None" = None,
        *,
        refit: bool = True,
    ) -> None:
        self.candidates, self.method, self.table, self._limits = candidates, method, table, limits
        first, cases = candidates[0]
        self.positive, self._y = first.positive, cases.y
        weights = next((own.weights for _, own in candidates if own.weights is not None), None)
        self.weights = None if weights is None else weights / weights.mean()
        """(n,) what every candidate is judged by: the weights of the first that has any."""
        self._splits: Splits | None = None
        self._refits: list[Refits] = []
        if isinstance(method, Resampling):
            check_resampling(method, cases.class_counts(), limits)
            self._splits = split(method, cases, table, limits)
        if self._splits and refit:
            groups = self._splits.groups
            self._refits = [
                Refits(model, own if groups is None else own.grouped_by(groups)) for model, own in candidates
            ]

    @property
    def refit_count(self) -> int:
        return len(self._splits) if self._splits and self._refits else 0

    @property
    def is_bootstrap(self) -> bool:
        return isinstance(self.method, Bootstrap)

    @property
    def unused(self) -> int:
        """How many cases are neither learnt from nor judged."""
        if self._splits is None or len(self._splits) > 1:
            return 0
        copies, judged = self._splits.draw(0)
        return int((copies == 0).sum()) - len(judged)

    def rows_to_judge(self) -> Ints:
        """The positions of the cases that may be judged."""
        return self._splits.draw(0).judged if self._splits and len(self._splits) == 1 else np.arange(len(self._y))

    def rounds(self, progress: Progress = no_progress) -> Iterator[Round]:
        if self._splits is None or not self._refits:
            rows = self.rows_to_judge()
            within = rows if self._splits else slice(None)
            yield self._round(
                rows, [model.predict_ranked(own.values_for(model, within)) for model, own in self.candidates]
            )
        elif isinstance(self.method, LeaveOneOut):
            yield self._round(self.rows_to_judge(), self._leave_one_out(self._splits, progress))
        else:
            yield from self._refit(self._refits, self._splits, progress)

    def warnings(self, candidate: int) -> list[Notice]:
        """Returns what the method and its refits warn of, once the rounds have been run."""
        if self._splits is None:
            return []
        found = self._refits[candidate].warnings(self.refit_count) if self._refits else []
        groups = self.candidates[candidate].model.recipe.group_column
        if groups is not None and self.method.column is None:
            message = (
                f"The model was tuned with {quote(groups)} as groups, but these splits part them, which flatters it. "
                "Use `cross_validation` with that `group_column`."
            )
            found.append(Notice(code="groups_parted", message=message))
        if unused := self.unused:
            message = f"{unused:,} rows have no date in {quote(self.method.column)}, and were left out."
            found.append(Notice(code="rows_dropped", message=message))
        if isinstance(self.method, LeaveOneOut):
            found.append(_POOLED_AUC_BIASED)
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
                return self._one_split(everyone, index, *splits.draw(index))
            except InvalidError as error:
                which = f"{splits.noun} {index + 1} of {len(splits)}" if len(splits) > 1 else splits.noun
                where = f"The refit for {which} failed on its share of the rows."
                raise InvalidError(error.code, f"{where} {error.detail}") from None

        def reported(parts: Iterator[Round]) -> Iterator[Round]:
            for done, part in enumerate(parts, 1):
                progress(done / len(splits))
                yield part

        all_quick = all([refits.shortcut for refits in everyone])  # noqa: C419
        parts = reported((map if all_quick else parallel_map)(judge, range(len(splits))))
        while batch := list(islice(parts, splits.per_round)):
            if len((whole := self._joined(batch)).rows):
                yield whole

    def _one_split(self, everyone: Sequence[Refits], index: int, copies: Ints, rows: Ints) -> Round:
        if not self.is_bootstrap:
            return self._round(rows, [refits.predict(index, copies, rows) for refits in everyone])
        of_all = [refits.predict(index, copies, slice(None)) for refits in everyone]
        in_sample = copies if self.weights is None else copies * self.weights
        optimisms = []
        for predictions in of_all:
            wrong = np.flatnonzero(predictions.labels != self._y)
            on_all = len(wrong) if self.weights is None else self.weights[wrong].sum()
            optimisms.append(float(on_all / len(copies) - in_sample[wrong].sum() / in_sample.sum()))
        return self._round(rows, [predictions.take(rows) for predictions in of_all], optimisms)

    def _joined(self, parts: Sequence[Round]) -> Round:
        if len(parts) == 1:
            return parts[0]
        predictions = [Predictions.join(folds) for folds in zip(*(part.predictions for part in parts), strict=True)]
        return self._round(np.concatenate([part.rows for part in parts]), predictions)

    def _round(self, rows: Ints, predictions: list[Predictions], optimisms: Sequence[float] = ()) -> Round:
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self._splits is None or self._splits.groups is None else self._splits.groups[rows]
        return Round(rows, self._y[rows], weights, predictions, list(optimisms), groups)
