"""Scoring a stored table block by block, where a faulty row gets a reason rather than failing the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from oddsmith.arrays import Floats, Ints
from oddsmith.export.frames import as_frame
from oddsmith.scoring.answers import Answers, Column
from oddsmith.scoring.explain.attribution import attribute
from oddsmith.scoring.plan import Plan
from oddsmith.tabular.table import Table
from oddsmith.tabular.values import Labels

_KEPT_PREFIX = "input_"


@dataclass(frozen=True)
class ScoredBlock:
    """Consecutive rows of a dataset, starting at `offset`. Faulty rows hold typical values, and `errors` says why."""

    answers: Answers
    table: Table
    offset: int
    errors: dict[int, str]

    @classmethod
    def of(cls, model: Plan, table: Table, offset: int, threshold: float | None) -> Self:
        rows = model.schema.read_table(table)
        values, errors = rows.values, rows.errors()
        values[list(errors)] = model.typical_values
        predictions = model.predict_unchecked(values, threshold)
        for row in np.flatnonzero(predictions.overflowed()).tolist():
            fault = model.schema.overflow_fault(values, row)
            errors[row] = f"{fault.column}: {fault.message}"
            values[row] = model.typical_values
        return cls(Answers(model, rows.inputs, values, predictions, threshold), table, offset, errors)

    def ranking(self) -> Floats:
        """(n,) rising with the positive class, NaN where faulty. Not the probability, which can tie at 1."""
        model, scores = self.answers.model, self.answers.predictions.scores
        if scores is None:
            scores = model.with_log_odds(self.answers.values, self.answers.predictions).log_odds
            assert scores is not None, "only two classes are ranked"
            scores = scores if model.positive else -scores
        ranking = scores.copy()
        ranking[list(self.errors)] = np.nan
        return ranking

    def frame(self, rows: Ints, keep: Sequence[str], *, with_reasons: bool) -> pl.DataFrame:
        """The download's columns for some of the block's rows."""
        errors = pl.repeat(None, len(self.table), dtype=pl.String, eager=True)
        errors = errors.scatter(list(self.errors), pl.Series(list(self.errors.values()), dtype=pl.String)).gather(rows)
        frame = as_frame(self._columns(rows, with_reasons)).select(pl.when(errors.is_null()).then(pl.all()))
        frame.insert_column(0, pl.Series("row", rows + self.offset, dtype=pl.Int64))
        frame.insert_column(3, errors.alias("error"))
        if not keep:
            return frame
        kept = self.table.cells(keep)[rows]
        kept.columns = unclashing(keep, frame.columns)
        return kept.hstack(frame)

    def _columns(self, rows: Ints, with_reasons: bool) -> dict[str, Column]:
        """A download always has `probability`: above two classes, the label's. Its reasons come before its flags."""
        answers = self.answers.take(rows) if len(rows) < len(self.answers) else self.answers
        model, values, predictions, columns = answers.model, answers.values, answers.predictions, answers.columns()
        by_class = {name: columns.pop(name) for name in (f"probability_{label}" for label in model.classes)}
        first: dict[str, Column] = {
            name: columns.pop(name) for name in ("label", "probability", "score") if name in columns
        }
        if model.positive is None:
            first |= {"probability": predictions.probabilities[np.arange(len(rows)), predictions.labels]} | by_class
        return first | (_reasons(model, values) if with_reasons else {}) | columns


def likeliest(ranking: Floats, count: int) -> Ints:
    """The rows with the greatest values, in order. Ties go to the earlier row, and NaN is never chosen."""
    return np.argsort(-ranking, kind="stable")[: min(count, np.count_nonzero(~np.isnan(ranking)))]


def _reasons(model: Plan, values: Floats) -> dict[str, Column]:
    attribution, names = attribute(model, values), tuple(model.feature_names)
    contributions = attribution.contributions
    contributions[~np.isfinite(contributions).all(axis=1)] = np.nan
    ranked = enumerate(attribution.reasons().astype(np.int32).T, 1)
    columns: dict[str, Column] = {f"reason_{rank}": Labels(codes, names) for rank, codes in ranked}
    columns["baseline"] = attribution.baselines
    return columns | {f"contribution_{name}": column for name, column in zip(names, contributions.T, strict=True)}


def unclashing(keep: Sequence[str], answers: Sequence[str]) -> list[str]:
    """Names the columns that are copied beside the answers, with a prefix where an answer has the same name."""
    taken, names = {*keep, *answers}, []
    for name in keep:
        if name in answers:
            while name in taken:
                name = _KEPT_PREFIX + name
            taken.add(name)
        names.append(name)
    return names
