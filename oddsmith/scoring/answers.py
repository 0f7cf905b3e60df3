"""The one way out: a model's answers for some rows, as records or as columns. Every reply is one of the two."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.decider import DOUBTFUL, Ruling, Verdicts
from oddsmith.scoring.decision import APPROVE, DECISIONS, DECLINE
from oddsmith.scoring.explain.attribution import attribute
from oddsmith.scoring.inputs.rows import Rows
from oddsmith.scoring.inputs.schema import FLAGS
from oddsmith.scoring.plan import Plan
from oddsmith.tabular.values import Labels

Column = NDArray[Any] | Labels
Record = dict[str, Any]

OFFER_PREFIX = "offer_"
_NAME_SEPARATOR = "; "


@dataclass(frozen=True, eq=False)
class Answers:
    """`inputs` (n, inputs) and `values` (n, features) are as the model's schema reads them."""

    model: Plan
    inputs: Floats
    values: Floats
    predictions: Predictions
    threshold: float | None

    @classmethod
    def of(cls, model: Plan, rows: Rows, threshold: float | None = None) -> Self:
        """Answers rows, unless any is faulty."""
        predictions = model.predict(rows.checked(), threshold)
        return cls(model, rows.inputs, rows.values, predictions, model.threshold if threshold is None else threshold)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.model, self.inputs[rows], self.values[rows], self.predictions.take(rows), self.threshold)

    @cached_property
    def flags(self) -> dict[str, Mask]:
        """For each flag that any row has, its cells (n, features)."""
        return self.model.schema.flags(self.values)

    @cached_property
    def verdicts(self) -> Verdicts | None:
        """What the policy makes of the rows and their `predictions`, if there is one."""
        model, predictions = self.model, self.predictions
        if model.decider is None:
            return None
        of_model = np.zeros((len(self), 4))
        of_model[:, 0] = predictions.probabilities[:, model.positive]
        of_model[:, 1] = np.nan if predictions.points is None else predictions.points
        of_model[:, 2] = model.grade_codes(of_model[:, 0])
        if DOUBTFUL in model.decider.reads:
            of_model[:, 3] = sum(cells.any(axis=1) for cells in self.flags.values()) > 0
        return model.decider.judge(self.inputs, of_model)

    @property
    def decisions(self) -> Ints:
        """(n,) indices into `DECISIONS`. A version with no policy declines what it labels positive."""
        if self.verdicts:
            return self.verdicts.decisions
        return np.where(self.predictions.labels == self.model.positive, DECLINE, APPROVE)

    def decision_counts(self) -> Counter[str] | None:
        """Counts the policy's decisions by kind, if there is one."""
        return self.verdicts and +Counter(dict(zip(DECISIONS, np.bincount(self.decisions).tolist(), strict=False)))

    def records(self) -> list[Record]:
        """Gives each row's answer as the API does. A flag is there only where it names a feature."""
        model, others = self.model, {row: deepcopy(it) for row, it in self.other_fields().items()}
        rows = zip(self.predictions.labels.tolist(), self.predictions.probabilities.tolist(), strict=True)
        return [basic_record(model, label, shares) | others.get(row, {}) for row, (label, shares) in enumerate(rows)]

    def other_fields(self) -> dict[int, Record]:
        """Gives what a record has besides its label and probabilities, by row, for the rows that have any."""
        others = dict(enumerate(map(dict, self.details))) if self.details and self.details[0] else {}
        if self.predictions.scores is not None:
            others = {
                row: {"score": score} | others.get(row, {})
                for row, score in enumerate(self.predictions.scores.tolist())
            }
        for flag, cells in self.flags.items():
            for row, feature in np.argwhere(cells).tolist():
                others.setdefault(row, {}).setdefault(flag, []).append(self.model.feature_names[feature])
        return others

    @cached_property
    def details(self) -> list[Record]:
        """Each row's `Decision`, as plain data with only the fields that the model gives. Rows share their parts."""
        columns = {name: as_list(column) for name, column in self._points_and_grade().items()}
        if self.verdicts:
            rulings, codes = self._rulings
            chosen = [rulings[code] for code in codes.tolist()]
            columns["decision"] = [ruling.decision for ruling in chosen]
            columns["rules"] = [ruling.rules for ruling in chosen]
            columns["offers"] = _offers_by_row(self.verdicts)
            columns["reasons"] = [ruling.reasons for ruling in chosen]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)] or [{}] * len(self)

    def columns(self) -> dict[str, Column]:
        """Callers may read by position, so a new column goes last."""
        model, (labels, probabilities, scores, *_) = self.model, self.predictions
        columns: dict[str, Column] = {"label": Labels(labels.astype(np.int32), model.classes)}
        if model.positive is not None:
            columns["probability"] = probabilities[:, model.positive]
        columns |= {f"probability_{name}": probabilities[:, index] for index, name in enumerate(model.classes)}
        if scores is not None:
            columns["score"] = scores
        return columns | {flag: self._named(self.flags.get(flag)) for flag in FLAGS} | self.decision_columns()

    def decision_columns(self) -> dict[str, Column]:
        """Gives each row's `Decision` as columns: those that the model has."""
        columns = self._points_and_grade()
        if self.verdicts:
            rulings, codes = self._rulings
            columns["decision"] = Labels(self.verdicts.decisions.astype(np.int32), DECISIONS)
            columns["rules"] = _joined([ruling.rules for ruling in rulings], codes)
            columns["reason_codes"] = _joined([[it["code"] for it in ruling.reasons] for ruling in rulings], codes)
            columns |= {OFFER_PREFIX + name: offer for name, offer in self.verdicts.offers.items()}
        return columns

    def _points_and_grade(self) -> dict[str, Column]:
        model, predictions = self.model, self.predictions
        columns: dict[str, Column] = {} if predictions.points is None else {"points": predictions.points}
        if model.grades:
            codes = model.grade_codes(predictions.probabilities[:, model.positive]).astype(np.int32)
            columns["grade"] = Labels(codes, tuple(grade.name for grade in model.grades))
        return columns

    @cached_property
    def _rulings(self) -> tuple[list[Ruling], Ints]:
        model = self.model
        assert model.decider is not None and self.verdicts is not None, "only a policy rules"  # noqa: PT018
        return model.decider.rulings(
            self.verdicts, self.inputs, lambda rows: attribute(model, self.values[rows]).contributions
        )

    def _named(self, flagged: Mask | None) -> Labels:
        """For each row, the joined names of its flagged cells (n, features)."""
        codes = np.full(len(self), -1, dtype=np.int32)
        if flagged is None:
            return Labels(codes, ())
        rows = np.flatnonzero(flagged.any(axis=1))
        packed = np.ascontiguousarray(np.packbits(flagged[rows], axis=1))
        _, firsts, codes[rows] = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
        names = np.array(self.model.feature_names, dtype=object)
        return Labels(codes, tuple(_NAME_SEPARATOR.join(names[flagged[row]]) for row in rows[firsts]))


def basic_record(model: Plan, label: int, shares: list[float]) -> Record:
    """Gives the fields that every row's answer has."""
    record: Record = {"label": model.classes[label]}
    if model.positive is not None:
        record["probability"] = shares[model.positive]
    record["probabilities"] = dict(zip(model.classes, shares, strict=True))
    return record


def as_list(column: Column, blank: str | None = None) -> list[Any]:
    if isinstance(column, Labels):
        levels = [*column.levels, blank]
        return [levels[code] for code in column.codes.tolist()]
    cells: list[Any] = column.tolist()
    return [None if cell != cell else cell for cell in cells] if np.isnan(column).any() else cells


def _offers_by_row(verdicts: Verdicts) -> list[Record | None]:
    rows = zip(verdicts.decisions.tolist(), *map(as_list, verdicts.offers.values()), strict=True)
    return [None if decision == DECLINE else dict(zip(verdicts.offers, row, strict=True)) for decision, *row in rows]


def _joined(lists: list[list[str]], codes: Ints) -> Labels:
    """Gives each row's list as one text, and a blank for an empty one."""
    texts = list(map(_NAME_SEPARATOR.join, lists))
    return Labels(np.where(np.array(texts, dtype=object).astype(bool)[codes], codes, -1).astype(np.int32), tuple(texts))
