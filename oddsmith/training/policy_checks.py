"""Refusing a policy that cannot work with its model or its dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence

from oddsmith.errors import InvalidError, listing, quote
from oddsmith.scoring.decider import MODEL_COLUMNS, Decider
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.expressions.tree import Expression, columns_behind, expression_error
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.policy import ParsedPolicy, Policy
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training import derived


def policy_expressions(policy: Policy | None) -> list[Expression]:
    """Parses each rule, and then each offer."""
    return [parse(name, text) for name, text in _texts(policy)] if policy else []


def check_policy(recipe: Recipe, columns: Sequence[Column]) -> None:
    """Refuses a recipe's policy for what the dataset's profile shows. The recipe's features must be resolved."""
    assert recipe.policy is not None, "there is a policy to check"
    expressions, features = derived.expressions_of(recipe), recipe.features or []
    typed = [it for it in columns if it.name not in expressions and not takes_declared_type(it, recipe.policy)]
    inputs = [derived.outline_of(it, recipe) for it in typed]
    inputs += declared_inputs(recipe.policy, recipe, inputs, expressions)
    may_be_card = recipe.classifier.type in ("scorecard", "auto")
    compile_policy(recipe.policy, recipe, inputs, expressions, features, recipe.grades or (), has_points=may_be_card)
    check_groups(recipe.policy, [] if may_be_card or recipe.searches else features)


def takes_declared_type(column: Column, policy: Policy) -> bool:
    """Tells whether the policy declares a column whose cells did not show its type."""
    return column.name in policy.columns and (column.type == "identifier" or column.distinct == 0)


def declared_inputs(
    policy: Policy, recipe: Recipe, known: Sequence[Feature], expressions: Mapping[str, Expression]
) -> list[Feature]:
    """Describes the columns that only `columns` tells of."""
    types = {column.name: column.type for column in known}
    for name, kind in policy.columns.items():
        if name in expressions or name in MODEL_COLUMNS or types.get(name, kind) != kind:
            held = f"it is {types[name]}" if name in types else "the model works it out"
            raise InvalidError(
                "invalid_policy", f"`columns` declares {quote(name)} as {kind}, but {held}. Remove it there."
            )
    return [
        derived.outline(name, kind).model_copy(update={"special": recipe.transform_of(name).special or ()})
        for name, kind in policy.columns.items()
        if name not in types
    ]


def compile_policy(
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
    decider = Decider(parsed, expressions, features, grades, has_points=has_points)
    unknown = [it.name for it in inputs if it.name in policy.columns and it.levels == ()]
    if passed_on := [name for name in unknown if name in decider.compiler.passed_on]:
        raise InvalidError(
            "invalid_policy",
            f"The policy offers {listing(passed_on)} as it was sent. A version knows only the levels of a declared "
            "column that its rules spell out, so list them: CASE WHEN … = 'text' THEN 'text' END.",
        )
    return parsed, decider


def check_groups(policy: Policy, features: Sequence[str]) -> None:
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


def _texts(policy: Policy) -> list[tuple[str, str]]:
    return [*((rule.name, rule.when) for rule in policy.rules), *policy.offers.items()]
