"""Scoring a stored table block by block, where a faulty row gets a reason rather than failing the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from app.arrays import Floats, Ints, Mask
from app.metrics.predictions import Predictions
from app.modelling.explain import attribution as explain
from app.modelling.inputs.reading import Binder
from app.modelling.model import Model
from app.tabular.table import Table

_KEPT_PREFIX = "input_"


@dataclass(frozen=True)
class ScoredBlock:
    """Consecutive rows of a dataset, starting at `offset`. Faulty rows hold typical values, and `errors` says why."""

    model: Model
    table: Table
    offset: int
    values: Floats
    predictions: Predictions
    errors: dict[int, str]

    @classmethod
    def of(cls, model: Model, table: Table, offset: int, threshold: float | None) -> Self:
        values, errors = Binder(model).lenient_table(table)
        values[list(errors)] = model.typical_values
        predictions = model.predict_unchecked(values, threshold)
        for row in np.flatnonzero(predictions.overflowed()).tolist():
            fault = model.overflow_fault(values, row)
            errors[row] = f"{fault.column}: {fault.message}"
            values[row] = model.typical_values
        return cls(model, table, offset, values, predictions, errors)

    @property
    def faulty(self) -> Mask:
        faulty = np.zeros(len(self.values), dtype=bool)
        faulty[list(self.errors)] = True
        return faulty

    def likelihood(self) -> Floats:
        """(n,) rising with the positive class, NaN where faulty. An SVM's score, as its probabilities can tie at 1."""
        _, probabilities, scores = self.predictions
        return np.where(self.faulty, np.nan, probabilities[:, self.model.positive] if scores is None else scores)

    def frame(self, rows: Ints, keep: Sequence[str], *, with_reasons: bool) -> pl.DataFrame:
        """The download's columns for some of the block's rows."""
        answers = pl.DataFrame(self._answers(rows) | (self._reasons(rows) if with_reasons else {}))
        errors = pl.repeat(None, len(self.values), dtype=pl.String, eager=True)
        errors = errors.scatter(list(self.errors), pl.Series(list(self.errors.values()), dtype=pl.String)).gather(rows)
        frame = answers.fill_nan(None).select(pl.when(errors.is_null()).then(pl.all()))
        frame.insert_column(0, pl.Series("row", rows + self.offset, dtype=pl.Int64))
        frame.insert_column(3, errors.alias("error"))
        if not keep:
            return frame
        kept = self.table.cells(keep)[rows]
        kept.columns = _unclashing(keep, frame.columns)
        return kept.hstack(frame)

    def _answers(self, rows: Ints) -> dict[str, object]:
        model, labels, probabilities = self.model, self.predictions.labels[rows], self.predictions.probabilities[rows]
        answers: dict[str, object] = {"label": pl.Series(model.classes).gather(labels)}
        if model.positive is None:
            answers["probability"] = probabilities[np.arange(len(rows)), labels]
            answers |= {f"probability_{name}": probabilities[:, j] for j, name in enumerate(model.classes)}
        else:
            answers["probability"] = probabilities[:, model.positive]
        if self.predictions.scores is not None:
            answers["score"] = self.predictions.scores[rows]
        return answers

    def _reasons(self, rows: Ints) -> dict[str, object]:
        attribution = explain.attribute(self.model, self.values[rows])
        contributions = attribution.contributions
        contributions[~np.isfinite(contributions).all(axis=1)] = np.nan
        names = [feature.name for feature in self.model.features]
        names_or_none = pl.Series([*names, None])
        reasons = attribution.reasons() % len(names_or_none)
        return (
            {f"reason_{rank}": names_or_none.gather(column) for rank, column in enumerate(reasons.T, 1)}
            | {"baseline": attribution.baselines}
            | {f"contribution_{name}": column for name, column in zip(names, contributions.T, strict=True)}
        )


def likeliest(likelihood: Floats, count: int) -> Ints:
    """The rows with the greatest values, in order. Ties go to the earlier row, and NaN is never chosen."""
    return np.argsort(-likelihood, kind="stable")[: min(count, np.count_nonzero(~np.isnan(likelihood)))]


def _unclashing(keep: Sequence[str], answers: Sequence[str]) -> list[str]:
    taken, names = {*keep, *answers}, []
    for name in keep:
        if name in answers:
            while name in taken:
                name = _KEPT_PREFIX + name
            taken.add(name)
        names.append(name)
    return names
