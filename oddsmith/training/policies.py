"""Giving a model a policy: checking it, finding the inputs that it needs, and trying it on the training rows."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Mask
from oddsmith.errors import InvalidError, Notice, listing, quote
from oddsmith.limits import Limits
from oddsmith.scoring.answers import Answers
from oddsmith.scoring.decider import MODEL_COLUMNS, Decider, names_in_groups
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.expressions.tree import Expression, columns_behind, expression_error, inputs_behind
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.schema import InputSchema
from oddsmith.scoring.lineage import Lineage, with_compared_levels
from oddsmith.scoring.model import Model
from oddsmith.scoring.policy import ParsedPolicy, Policy
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training import derived

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

_POLICY_WARNINGS = ("rule_never_true", "unknown_level")


def policy_expressions(policy: Policy | None) -> list[Expression]:
    """Parses each rule, and then each offer."""
    return [parse(name, text) for name, text in _texts(policy)] if policy else []


def check_policy(recipe: Recipe, columns: Sequence[Column]) -> None:
    """Refuses a recipe's policy for what the dataset's profile shows. The recipe's features must be resolved."""
    assert recipe.policy is not None, "there is a policy to check"
    expressions, features = derived.expressions_of(recipe), recipe.features or []
    inputs = [
        derived.outline(it.name, derived.type_of(it, recipe), it.levels or ())
        for it in columns
        if it.name not in expressions
    ]
    inputs += _declared(recipe.policy, inputs, expressions)
    may_be_card = recipe.classifier.type in ("scorecard", "auto")
    _compile(recipe.policy, recipe, inputs, expressions, features, recipe.grades or (), has_points=may_be_card)
    _check_groups(recipe.policy, [] if may_be_card or recipe.searches else features)


def with_policy(model: Model, policy: Policy, table: "Table | None", limits: Limits) -> Model:
    """Gives the model with this policy, or with none if it is empty. `table` is its training dataset, if it has one."""
    earlier, model = (
        model.inputs[len(model.fit_inputs) :],
        model.deciding_by(policy=None).without_warnings(*_POLICY_WARNINGS),
    )
    if policy.is_empty:
        return model
    model.require_bad_positive("A policy")
    recipe, columns = model.recipe, list(table.columns.values()) if table else []
    own = {column.name for column in model.fit_inputs}
    named = (name for expression in policy_expressions(policy) for name in expression.columns)
    needed = [name for name in inputs_behind(named, model.derived) if name not in own and name not in MODEL_COLUMNS]
    known = [name for name in needed if table and name in table.columns]
    described, values = derived.read_inputs(table, recipe, known) if table else ([], np.empty((0, 0)))
    others = [derived.outline(it.name, derived.type_of(it, recipe)) for it in columns if it.name not in {*own, *known}]
    # An imported model has no dataset, but knows the columns that its last policy read.
    declared = [] if table else [column for column in earlier if column.name not in policy.columns]
    declared += _declared(policy, [*model.fit_inputs, *described, *others], model.derived)

    every = [*model.fit_inputs, *described, *declared, *others]
    parsed, decider = _compile(
        policy, recipe, every, model.derived, model.feature_names, model.grades, has_points=model.has_points
    )
    found_ratios = {name: it for name, it in model.derived.items() if name not in recipe.derive}
    _check_groups(policy, names_in_groups(policy, model.feature_names, found_ratios))
    compared = decider.compiler.compared
    described = [
        derived.without_unnamed_levels(column, own_values, compared.get(column.name, []), limits.max_levels)
        for column, own_values in zip(described, values.T, strict=True)
    ]
    inputs = with_compared_levels(
        [*model.fit_inputs, *described, *(it for it in declared if it.name in needed)], compared
    )
    model = replace(model, reading=model.reading.plus(columns, known)).deciding_by(
        policy=parsed.model_copy(update={"inputs": inputs})
    )
    warnings = [*_unknown_levels(decider, {it.name for it in declared}), *(_idle_rules(model, table) if table else ())]
    return replace(model, warnings=(*model.warnings, *warnings))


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
    """Gives the share of a table's scorable rows that the model's policy approves."""
    counts = training_answers(model, table)[0].decision_counts()
    return counts["approve"] / counts.total() if counts else 0.0


def _texts(policy: Policy) -> list[tuple[str, str]]:
    return [*((rule.name, rule.when) for rule in policy.rules), *policy.offers.items()]


def _declared(policy: Policy, known: Sequence[Feature], expressions: Mapping[str, Expression]) -> list[Feature]:
    """Describes the columns that only `columns` tells of."""
    types = {column.name: column.type for column in known}
    for name, kind in policy.columns.items():
        if name in expressions or name in MODEL_COLUMNS or types.get(name, kind) != kind:
            held = f"it is {types[name]}" if name in types else "the model works it out"
            raise InvalidError(
                "invalid_policy", f"`columns` declares {quote(name)} as {kind}, but {held}. Remove it there."
            )
    return [derived.outline(name, kind) for name, kind in policy.columns.items() if name not in types]


def _compile(
    policy: Policy,
    recipe: Recipe,
    inputs: Sequence[Feature],
    expressions: Mapping[str, Expression],
    features: Sequence[str],
    grades: Sequence[Grade],
    *,
    has_points: bool,
) -> tuple[ParsedPolicy, Decider]:
    trees, barred = policy_expressions(policy), derived.barred_columns(recipe)
    for (name, text), tree in zip(_texts(policy), trees, strict=True):
        if column := next((it for it in columns_behind(tree.columns, expressions) if it in barred), None):
            raise expression_error(name, text, f"a policy may not read {quote(column)}, which {barred[column]}")
    split = len(policy.rules)
    parsed = ParsedPolicy(written=policy, rules=tuple(trees[:split]), offers=tuple(trees[split:]), inputs=tuple(inputs))
    return parsed, Decider(parsed, expressions, features, grades, has_points=has_points)


def _check_groups(policy: Policy, features: Sequence[str]) -> None:
    """A group may also name a column that the model has left out, so that one policy serves a refit."""
    if policy.reasons is None:
        return
    counts = Counter(name for group in policy.reasons for name in set(group.features))
    faults = {
        "in more than one group": [name for name, count in counts.items() if count > 1],
        "in no group": [name for name in features if name not in counts],
    }
    for fault, names in faults.items():
        if names:
            raise InvalidError(
                "invalid_policy", f"`reasons` has {listing(names, 30)} {fault}. Put each feature in one."
            )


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
    """Rules that read a column which the table lacks cannot be judged on it."""
    verdicts, policy = training_answers(model, table)[0].verdicts, model.decision_settings.policy
    assert verdicts is not None and policy is not None, "the model has a policy"  # noqa: PT018
    idle = [
        rule.name
        for rule, tree, holds in zip(policy.written.rules, policy.rules, verdicts.holds.T, strict=True)
        if not holds.any()
        and all(it in table.columns or it in MODEL_COLUMNS for it in inputs_behind(tree.columns, model.derived))
    ]
    if idle:
        message = f"No training row meets the rule {listing(idle, 30)}. Check its units and its direction."
        yield Notice(code="rule_never_true", message=message)
