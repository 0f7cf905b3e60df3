"""Deciding the same rows by two versions: who is swapped in and out, and what each side would expect to lose."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats, Mask
from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.evaluation.decisions import DecisionName
from oddsmith.evaluation.segmentation import (
    Segmentation,
    SegmentSpec,
    parse_segment_spec,
    protected_specs,
    segment_rows,
)
from oddsmith.metrics.figures import share
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.decision import APPROVE, DECISIONS, REFER
from oddsmith.scoring.expressions.tree import columns_behind
from oddsmith.scoring.model import Model
from oddsmith.tabular.profile import Column
from oddsmith.training.checks import require_columns
from oddsmith.training.derived import read_numbers, with_derived
from oddsmith.training.policies import book_weights

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class Swap(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The rows that get one decision from `against` and one, perhaps the same, from `model`."""

    from_: DecisionName = Field(alias="from", description="The decision of `against`.")
    to: DecisionName = Field(description="The decision of `model`.")
    rows: int = Field(description="How many rows.")
    mean_probability: float = Field(description="Their mean probability, by `model`.")
    outcomes: int = Field(description="The rows among them whose outcome is known.")
    positives: int = Field(description="The positive outcomes among those.")
    weighted_outcomes: float | None = Field(default=None, description="`outcomes` by weight, if rows are weighted.")
    weighted_positives: float | None = Field(default=None, description="`positives` by weight, likewise.")

    @property
    def is_in(self) -> bool:
        return self.to == "approve" != self.from_

    @property
    def is_out(self) -> bool:
        return self.from_ == "approve" != self.to


class RuleCount(BaseModel):
    name: str = Field(description="The rule.")
    rows: int = Field(description="The rows whose answer lists it, as it is true or blank.")


class SegmentApproval(BaseModel):
    column: str = Field(description="The column, with its period if it has one.")
    value: str = Field(description="A level, a range, a period, or `(missing)`.")
    protected: bool = Field(description="Whether either version protects the column.")
    rows: int = Field(description="The rows decided.")
    approval_rate: float = Field(description="The share approved.")
    impact_ratio: float | None = Field(description="That over the column's highest. A figure, never a legal verdict.")


class Side(BaseModel):
    """What one version decides. Both sides' expectations use `model`'s probabilities, so that they can be compared."""

    approval_rate: float = Field(description="The share of rows approved.")
    referral_rate: float = Field(description="The share referred.")
    expected_positives: float = Field(description="Σ p over the approved rows.")
    expected_loss: float | None = Field(description="Σ p·`amount` over them. Null if no `amount` was named.")
    weighted_expected_positives: float | None = Field(default=None, description="By weight, if rows are weighted.")
    weighted_expected_loss: float | None = Field(default=None, description="Likewise.")
    rules: list[RuleCount] = Field(description="Each rule of its policy, in order.")
    segments: list[SegmentApproval] = Field(description="Approval by each `by` column and protected column.")


class DecidedBlock(NamedTuple):
    """One version's answers to some consecutive rows. `errors` says, by row, why an answer means nothing."""

    answers: Answers
    errors: Mapping[int, str]


class Replayed(NamedTuple):
    rows: int
    swaps: list[Swap]
    sides: list[Side]
    warnings: list[Notice]
    is_judged: Mask
    """Which of the table's rows were decided and have an outcome."""


class _Decisions(NamedTuple):
    """What is kept of each row. The first axis of `codes` and `rules` is `model`, then `against`."""

    codes: NDArray[np.int8]
    """(2, n) indices into `DECISIONS`."""
    probability: Floats
    rules: tuple[Counter[str], Counter[str]]


def check_columns(columns: Mapping[str, Column], amount: str | None, by: Sequence[str]) -> list[SegmentSpec]:
    """Refuses what a table's profile shows to be impossible, and returns how to segment it."""
    if amount is not None:
        require_columns([amount], columns)
        if (kind := columns[amount].type) != "numeric":
            raise InvalidError("wrong_type", f"`amount` must be a numeric column, and {quote(amount)} is {kind}.")
    return [parse_segment_spec(entry, columns) for entry in by]


def columns_to_summarise(model: Model, against: Model, amount: str | None, by: Sequence[str]) -> list[str]:
    """Names what `replay` may read of its whole table, and one input, so that the table has a length."""
    behind = list(columns_behind(_roles(model, against, amount, by), model.derived))
    behind += columns_behind(filter(None, [against.recipe.weight_column]), against.derived)
    return [*behind, *model.schema.names[:1], *against.schema.names[:1]]


def replay(
    blocks: Iterable[Sequence[DecidedBlock]],
    table: "Table",
    versions: tuple[Model, Model],
    amount: str | None = None,
    by: Sequence[str] = (),
) -> Replayed:
    """Sets the first version's decisions against the second's.

    `blocks` gives both versions' answers to the table's rows, in order. Only 11 bytes of each row are kept from them,
    and the table needs only `columns_to_summarise`.
    """
    model, against = versions
    table = with_derived(table, model.recipe, _roles(model, against, amount, by))
    asked = check_columns(table.columns, amount, by)
    protected = [name for each in versions for name in each.recipe.protected if name in table.columns]
    unasked, warnings = protected_specs(table, protected, asked)
    y = np.full(len(table), -1)
    if model.recipe.target in table.columns:
        y = model.schema.read_classes(table, model.recipe.target, model.classes)

    found, is_decided, refusals = _collect(blocks, len(table))
    amounts = None if amount is None else read_numbers(table, amount)[is_decided]
    # Both books must be of the same applicants, so one version's weights serve both.
    weights = next((it for each in versions if (it := book_weights(table, each.recipe, is_decided)) is not None), None)
    columns = [
        segment_rows(spec, table, np.flatnonzero(is_decided), protected=spec.column in protected)
        for spec in dict.fromkeys(asked + unasked)
    ]
    swaps = _swaps(found, weights, y[is_decided] >= 0, y[is_decided] == model.positive)
    warnings += [*refusals, *_caveats(swaps)]
    if amounts is not None and (blank := np.isnan(amounts).sum()):
        message = f"{blank:,} rows have no {quote(amount)}, and add nothing to the expected loss."
        warnings.append(Notice(code="amounts_missing", message=message))
    sides = [_side(found, side, weights, amounts, columns) for side in range(2)]
    return Replayed(int(is_decided.sum()), swaps, sides, warnings, is_decided & (y >= 0))


def _roles(model: Model, against: Model, amount: str | None, by: Sequence[str]) -> list[str]:
    recipe, dates = model.recipe, (entry.rpartition(":")[0] for entry in by)
    named = [recipe.target, recipe.weight_column, amount, *by, *dates, *recipe.protected, *against.recipe.protected]
    return list(filter(None, named))


def _collect(blocks: Iterable[Sequence[DecidedBlock]], rows: int) -> tuple[_Decisions, Mask, list[Notice]]:
    """Also says which rows (n,) neither version refuses."""
    found = _Decisions(np.zeros((2, rows), np.int8), np.zeros(rows), (Counter(), Counter()))
    is_decided, end, cause = np.ones(rows, np.bool_), 0, ""
    for pair in blocks:
        own = pair[0].answers
        within = slice(end, end := end + len(own))
        found.probability[within] = own.predictions.probabilities[:, own.model.positive]
        for _, errors in pair:
            is_decided[within][list(errors)] = False
            cause = cause or next(iter(errors.values()), "")
        for (answers, _), codes, rules in zip(pair, found.codes, found.rules, strict=True):
            codes[within] = answers.decisions
            if answers.verdicts and (policy := answers.model.policy):
                listed = answers.verdicts.listed[is_decided[within]].sum(axis=0)
                rules.update(dict(zip((rule.name for rule in policy.rules), listed.tolist(), strict=True)))
    if not is_decided.any():
        raise InvalidError("no_rows_decided", f"No row can be answered by both versions. For example, {cause}")
    message = (
        f"{(~is_decided).sum():,} of {rows:,} rows are left out, as a version would refuse to answer them. "
        f"For example, {cause}"
    )
    found = found._replace(codes=found.codes[:, is_decided], probability=found.probability[is_decided])
    return found, is_decided, [Notice(code="rows_not_scored", message=message)] if cause else []


def _swaps(found: _Decisions, weights: Floats | None, has_outcome: Mask, is_positive: Mask) -> list[Swap]:
    swaps = []
    for before, after in product(range(len(DECISIONS)), repeat=2):
        rows = (found.codes[1] == before) & (found.codes[0] == after)
        if rows.any():
            figures = {
                "from": DECISIONS[before],
                "to": DECISIONS[after],
                "rows": rows.sum(),
                "mean_probability": np.average(found.probability, weights=rows if weights is None else rows * weights),
                "outcomes": has_outcome[rows].sum(),
                "positives": is_positive[rows].sum(),
            }
            if weights is not None:
                figures["weighted_outcomes"] = weights[rows & has_outcome].sum()
                figures["weighted_positives"] = weights[rows & is_positive].sum()
            swaps.append(Swap.model_validate(figures))
    return swaps


def _side(
    found: _Decisions, side: int, weights: Floats | None, amounts: Floats | None, columns: Sequence[Segmentation]
) -> Side:
    codes = found.codes[side]
    approved, w = codes == APPROVE, np.ones(len(codes)) if weights is None else weights
    risk = found.probability * approved
    loss = None if amounts is None else np.nan_to_num(amounts) * risk
    return Side(
        approval_rate=np.average(approved, weights=w),
        referral_rate=np.average(codes == REFER, weights=w),
        expected_positives=risk.sum(),
        expected_loss=None if loss is None else loss.sum(),
        weighted_expected_positives=None if weights is None else weights @ risk,
        weighted_expected_loss=None if weights is None or loss is None else weights @ loss,
        rules=[RuleCount(name=name, rows=rows) for name, rows in found.rules[side].items()],
        segments=[it for column in columns for it in _approvals(column, approved, w)],
    )


def _approvals(column: Segmentation, approved: Mask, weights: Floats) -> list[SegmentApproval]:
    rows, totals, approvals = (np.bincount(column.codes, it) for it in (None, weights, weights * approved))
    rates = {code: approvals[code] / totals[code] for code in np.flatnonzero(rows).tolist()}
    return [
        SegmentApproval(
            column=column.name,
            value=column.values[code],
            protected=column.protected,
            rows=rows[code],
            approval_rate=rate,
            impact_ratio=share(rate, max(rates.values())),
        )
        for code, rate in rates.items()
    ]


def _caveats(swaps: Sequence[Swap]) -> Iterator[Notice]:
    swapped_in = [it for it in swaps if it.is_in]
    rows, known = sum(it.rows for it in swapped_in), sum(it.outcomes for it in swapped_in)
    if 2 * known < rows:
        message = (
            f"The outcome is known for {known:,} of the {rows:,} rows that are swapped in. Their risk is the new "
            "version's own estimate, which little or nothing has tested."
        )
        yield Notice(code="swapped_in_untested", message=message)
