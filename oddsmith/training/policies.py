"""Giving a model a policy: finding the inputs that it needs, and trying it on the training rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Floats, Mask
from oddsmith.errors import Notice, listing, quote
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.decider import MODEL_COLUMNS, Decider, names_in_groups
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.scoring.lineage import Lineage, with_compared_levels
from oddsmith.scoring.model import Model
from oddsmith.scoring.policy import Policy
from oddsmith.scoring.recipe import Recipe
from oddsmith.training import derived
from oddsmith.training.policy_checks import (
    check_groups,
    compile_policy,
    declared_inputs,
    policy_expressions,
    takes_declared_type,
)
from oddsmith.training.special_values import list_codes, with_codes

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

DECISIONS_CHANGE = "decisions_change"
_POLICY_WARNINGS = ("rule_never_true", "unknown_level", "policy_codes_found", DECISIONS_CHANGE)


def with_policy(model: Model, policy: Policy, table: "Table | None", limits: Limits) -> Model:
    """Gives the model with this policy, or with none if it is empty. `table` is its training dataset, if it has one."""
    earlier = model.inputs[len(model.fit_inputs) :]
    model = model.deciding_by(policy=None).without_warnings(*_POLICY_WARNINGS)
    if policy.is_empty:
        return model
    model.require_bad_positive("A policy")
    recipe, own = model.recipe, {column.name for column in model.fit_inputs}
    named = (name for expression in policy_expressions(policy) for name in expression.columns)
    needed = [name for name in inputs_behind(named, model.derived) if name not in own and name not in MODEL_COLUMNS]
    columns = list(table.columns.values()) if table else []
    typed = {it.name: it for it in columns if it.name not in own and not takes_declared_type(it, policy)}
    described, values = _described(table, recipe, [name for name in needed if name in typed])
    others = [derived.outline(name, derived.type_of(it, recipe)) for name, it in typed.items() if name not in needed]
    # An imported model has no dataset, but knows the columns that its last policy read.
    declared = [] if table else [column for column in earlier if column.name not in policy.columns]
    declared += declared_inputs(policy, recipe, [*model.fit_inputs, *described, *others], model.derived)

    every = [*model.fit_inputs, *described, *declared, *others]
    parsed, decider = compile_policy(
        policy, recipe, every, model.derived, model.feature_names, model.grades, has_points=model.has_points
    )
    found_ratios = {name: it for name, it in model.derived.items() if name not in recipe.derive}
    check_groups(policy, names_in_groups(policy, model.feature_names, found_ratios))
    compared = decider.compiler.compared
    inputs = [
        derived.without_unnamed_levels(column, own_values, compared.get(column.name, []), limits.max_levels)
        for column, own_values in zip(described, values.T, strict=True)
    ]
    inputs += [column for column in declared if column.name in needed]
    parsed = parsed.model_copy(update={"inputs": with_compared_levels([*model.fit_inputs, *inputs], compared)})
    model = replace(model, reading=model.reading.plus(columns, needed)).deciding_by(policy=parsed)
    warnings = [*_found_codes(recipe, described), *_unknown_levels(decider, {it.name for it in declared})]
    return replace(model, warnings=(*model.warnings, *warnings, *(_idle_rules(model, table) if table else ())))


def training_answers(model: Model, table: "Table") -> tuple[Answers, Mask]:
    """Answers the rows of a table that the model can score, and says which (n,) they are.

    A column that the policy declares and the table lacks is blank.
    """
    present = [column for column in model.inputs if column.name in table.columns]
    lineage = Lineage(present, model.derived, model.features)
    rows = InputSchema(lineage, model.reading, model.schema.not_all_blank).read_table(table)
    inputs = np.full((len(table), len(model.inputs)), np.nan, order="F")
    inputs[:, [column.name in table.columns for column in model.inputs]] = rows.inputs
    values = np.where(rows.faulty[:, None], model.typical_values, rows.values)
    answers = Answers(model, inputs, values, model.predict_unchecked(values), model.threshold)
    is_scored = ~(rows.faulty | answers.predictions.overflowed())
    return answers.take(np.flatnonzero(is_scored)), is_scored


def approval_rate(model: Model, table: "Table") -> float:
    """Gives the weighted share of a table's scorable rows that pass every rule which can be judged on it."""
    answers, is_scored = training_answers(model, table)
    if answers.verdicts is None or not is_scored.any():
        return 0.0
    weights = book_weights(table, model.recipe, is_scored)
    return float(np.average(~answers.verdicts.listed[:, judgeable_rules(model, table)].any(axis=1), weights=weights))


def book_weights(table: "Table", recipe: Recipe, rows: Mask) -> Floats | None:
    """Gives these rows' sampling weights with a mean of 1, if they have any.

    Training asks no weight of a row that has no outcome, so one without a weight counts as the average.
    """
    table = derived.with_derived(table, recipe, [recipe.weight_column])
    if (name := recipe.weight_column) is None or name not in table.columns:
        return None
    weights = table.numbers(name).values[rows]
    if not (is_given := weights > 0).any():
        return None
    weights = weights / weights[is_given].max()
    return np.where(is_given, weights / weights[is_given].mean(), 1.0)


def judgeable_rules(model: Model, table: "Table") -> Mask:
    """Marks the rules (rules,) that read no column which the table lacks."""
    policy, present = model.decision_settings.policy, {*table.columns, *MODEL_COLUMNS}
    rules = policy.rules if policy else ()
    return np.array([present.issuperset(inputs_behind(rule.columns, model.derived)) for rule in rules], dtype=bool)


def _described(table: "Table | None", recipe: Recipe, names: Sequence[str]) -> tuple[Sequence[Feature], Floats]:
    """Describes the columns that only the policy reads. Their codes are found as a feature's are."""
    if table is None:
        return [], np.empty((0, 0))
    inputs, values = derived.read_inputs(table, recipe, names)
    return with_codes(recipe, inputs, values) if recipe.classifier.takes_features else inputs, values


def _found_codes(recipe: Recipe, inputs: Sequence[Feature]) -> Iterator[Notice]:
    if found := list_codes({it.name: it.special for it in inputs if recipe.transform_of(it.name).special is None}):
        message = f"These look like codes, so a rule that takes them for quantities is blank, and refers: {found}."
        yield Notice(code="policy_codes_found", message=message)


def _unknown_levels(decider: Decider, declared: Collection[str]) -> Iterator[Notice]:
    absent = [
        f"{quote(text)} in {quote(name)}"
        for name, text in dict.fromkeys(decider.compiler.unmatched)
        if name not in declared
    ]
    if absent:
        message = (
            f"The policy names levels that do not occur in training: {', '.join(absent[:30])}. Check their spelling."
        )
        yield Notice(code="unknown_level", message=message)


def _idle_rules(model: Model, table: "Table") -> Iterator[Notice]:
    verdicts = training_answers(model, table)[0].verdicts
    if verdicts is None or model.policy is None:
        return
    is_idle = judgeable_rules(model, table) & ~verdicts.holds.any(axis=0)
    if idle := [rule.name for rule, own in zip(model.policy.rules, is_idle, strict=True) if own]:
        message = f"No training row meets the rule {listing(idle, 30)}. Check its units and its direction."
        yield Notice(code="rule_never_true", message=message)
