"""Trying out a policy on a version's training dataset."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from app.schemas.models import ModelVersion
from app.services.context import Context
from app.services.registry import datasets, loading
from oddsmith.arrays import Floats, Mask
from oddsmith.errors import Notice
from oddsmith.scoring.decision import DECISIONS
from oddsmith.scoring.model import Model
from oddsmith.scoring.policy import Policy
from oddsmith.training.policies import training_answers, with_policy
from oddsmith.training.preparation import cases_to_judge

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class Group(NamedTuple):
    """Some rows. `share` and `bad_rate` are weighted, and the rate is among those whose outcome is known."""

    rows: int
    share: float
    bad_rate: float | None


class PolicyPreview(NamedTuple):
    decisions: dict[str, Group]
    caught: dict[str, Group]
    """By rule, the rows of which it is true."""
    undecided: dict[str, int]
    """By rule, how many rows lack what it reads, and so are referred."""
    warnings: list[Notice]


def preview(context: Context, version: ModelVersion, policy: Policy) -> PolicyPreview:
    """Check a policy, and count what it decides. An imported version has no rows to count."""
    table = datasets.open_table(context, version.dataset.id) if version.dataset else None
    before = loading.resolve(context, version.reference).model
    model = with_policy(before, policy, table, context.settings)
    warnings = [it for it in model.warnings if it.code in ("rule_never_true", "unknown_level")]
    if table is None or policy.is_empty:
        return PolicyPreview({}, {}, {}, warnings)
    answers, is_scored = training_answers(model, table)
    verdicts, (weights, is_bad) = answers.verdicts, (it[is_scored] for it in _outcomes(before, table))
    assert verdicts is not None, "the model has a policy"

    def group(rows: Mask) -> Group:
        known = rows & ~np.isnan(is_bad)
        bad_rate = float(np.average(is_bad[known], weights=weights[known])) if known.any() else None
        return Group(int(rows.sum()), float(weights[rows].sum() / (weights.sum() or 1)), bad_rate)

    names = [rule.name for rule in policy.rules]
    return PolicyPreview(
        {decision: group(verdicts.decisions == code) for code, decision in enumerate(DECISIONS)},
        dict(zip(names, map(group, verdicts.holds.T), strict=True)),
        dict(zip(names, (verdicts.listed & ~verdicts.holds).sum(axis=0).tolist(), strict=True)),
        warnings,
    )


def _outcomes(model: Model, table: "Table") -> tuple[Floats, Floats]:
    """Give each row's weight, and whether it was bad. One with no outcome has NaN there, and the usual weight."""
    cases, _ = cases_to_judge(table, model)
    weights, is_bad = np.ones(len(table)), np.full(len(table), np.nan)
    is_bad[cases.rows] = cases.y == model.positive
    if cases.weights is not None:
        weights[cases.rows] = cases.weights / cases.weights.mean()
    return weights, is_bad
