"""The columns that the training form offers, a dataset's own and derived ones, and the part that each is given."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from app.schemas.datasets import Dataset
from app.web.entries import as_typed, typed_value
from app.web.forms import Fields, validated
from app.web.training.deriving import Derivation, columns_read, expressions_of, position_of
from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.scoring.outcomes import default_positive
from oddsmith.scoring.policy import Policy
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training.derived import barred_columns
from oddsmith.training.policy_checks import policy_expressions


@dataclass(frozen=True)
class Columns:
    """A form gives a column by its position, since a browser rewrites the line ends in a name."""

    dataset: Dataset
    limits: Limits
    derivations: dict[str, Derivation] = field(default_factory=dict)

    @cached_property
    def at(self) -> dict[str, Column]:
        own = {str(position): column for position, column in enumerate(self.dataset.columns)}
        return own | {position_of(row): it.column for row, it in self.derivations.items() if it.column}

    @cached_property
    def targets(self) -> dict[str, Column]:
        """Those that can be predicted."""
        most = self.limits.max_classes
        return {at: it for at, it in self.at.items() if _is_usable(it) and 2 <= (it.distinct or 0) <= most}

    @cached_property
    def usual(self) -> list[str]:
        """The positions of those that are features unless a request says otherwise."""
        return [
            position
            for position, it in self.at.items()
            if _is_usable(it)
            and it.default_feature
            and (it.type == "numeric" or (it.distinct or 0) <= self.limits.max_levels)
        ]

    @cached_property
    def ready(self) -> list[str]:
        """The usual ones, less those whose stray values would stop a training."""
        return [position for position in self.usual if not self.at[position].strays]

    def names(self, positions: Iterable[str]) -> list[str]:
        """Name the columns at these positions, less any derived one that is not yet, or no longer, sound."""
        chosen = set(positions)
        return [column.name for position, column in self.at.items() if position in chosen]

    def positions(self, names: Iterable[str | None]) -> list[str]:
        chosen = set(names)
        return [position for position, column in self.at.items() if column.name in chosen]

    def in_order(self, names: Iterable[str]) -> list[tuple[str, Column]]:
        """List positions and columns: first those that are named, in that order."""
        ranks = {name: rank for rank, name in enumerate(names)}
        return sorted(self.at.items(), key=lambda it: ranks.get(it[1].name, len(ranks)))

    def read_by_expressions(self, fields: Fields) -> set[str]:
        """Name the columns that a derived one, or a policy that is carried over, reads."""
        carried = typed_value(fields.get("policy", "")) if "policy" in fields.getlist("carry") else None
        policy = validated(Policy, carried) if isinstance(carried, dict) else None
        by_policy = {name for expression in policy_expressions(policy) for name in expression.columns}
        return by_policy | columns_read(expressions_of(self.derivations))

    def picked(self, position: str | None, noun: str) -> Column:
        if position not in self.at:
            raise InvalidError("invalid_choice", f"Choose the {noun} from the list.")
        return self.at[position]

    def barred(self, fields: Fields) -> dict[str, str]:
        """Say why each column that cannot be a feature, ticked or not, cannot."""
        target = next(iter(self.names(fields.getlist("target"))), "")
        protected, derive = self.names(fields.getlist("protected")), expressions_of(self.derivations)
        weights = dict.fromkeys(self.names(fields.getlist("weight_column")), "holds the weights")
        return weights | barred_columns(Recipe.model_construct(target=target, protected=protected, derive=derive))

    def features(self, fields: Fields) -> list[str]:
        barred = self.barred(fields)
        return [name for name in self.names(fields.getlist("features")) if name not in barred]

    def roles(self, fields: Fields) -> dict[str, Any]:
        """Read what each column is for.

        Features are named only if a tick goes beyond the usual ones or overrules a flag, since naming one keeps it
        from being screened out.
        """
        target, features = self.picked(fields.get("target"), "outcome").name, self.features(fields)
        if not features:
            raise InvalidError("no_features", "Tick at least one column to predict from, other than the outcome.")
        usual, not_features = self.names(self.usual), {*features, *self.barred(fields)}
        used = {*features, *self.read_by_expressions(fields)}
        are_usual = set(features) <= set(usual).difference(self.names(fields.getlist("flagged")))
        return {
            "target": target,
            "positive_class": self.positive_class(fields),
            "categorical": [name for name in self.names(fields.getlist("categorical")) if name in used],
            "protected": [name for name in self.names(fields.getlist("protected")) if name != target],
            "weight_column": next(iter(self.names(fields.getlist("weight_column"))), None),
        } | ({"exclude": [it for it in usual if it not in not_features]} if are_usual else {"features": features})

    def fields_of(self, recipe: dict[str, Any]) -> list[tuple[str, str]]:
        """Fill in the fields that `roles` reads."""
        unused = {recipe["target"], *recipe["exclude"], *recipe["protected"]}
        usual = [name for name in self.names(self.usual) + recipe["categorical"] if name not in unused]
        is_screened = recipe["classifier"]["type"] == "auto" and not recipe["features"]
        named = {
            "features": recipe["features"] or usual,
            # A screening is to change nothing here, unless training itself would have heeded it.
            "flagged": [] if is_screened else self.names(self.at),
            "categorical": recipe["categorical"],
            "protected": recipe["protected"],
            "weight_column": [recipe["weight_column"]],
        }
        fields = [(field, position) for field, names in named.items() for position in self.positions(names)]
        return fields + self.outcome_fields(recipe["target"], recipe["positive_class"])

    def outcome_fields(self, target: str, positive_class: str | None) -> list[tuple[str, str]]:
        fields = []
        for position in self.positions([target]):
            code = LevelMatcher(list(class_shares(self.at[position]))).match(positive_class)
            fields += [("target", position)] + ([] if code is None else [(f"positive.{position}", str(int(code)))])
        return fields

    def positive_class(self, fields: Fields) -> str | None:
        """Give the class that was chosen, or else the one that training would take, unless it would only assume it."""
        target = self.at[fields["target"]]
        classes = tuple(class_shares(target))
        if len(classes) != 2:
            return None
        if (chosen := fields.get(f"positive.{fields['target']}")) in ("0", "1"):
            return classes[int(chosen)]
        usual = default_positive(target.name, classes)
        return None if usual.is_assumed else classes[usual.code]


def class_shares(column: Column) -> dict[str, float]:
    """Give each class's share of the rows, for a column with levels or with two numbers."""
    if column.levels:
        return {level: rows / sum(column.levels.values()) for level, rows in column.levels.items()}
    if column.distinct != 2 or column.min is None or column.mean is None or column.max is None:
        return {}
    upper = (column.mean - column.min) / (column.max - column.min)
    return {as_typed(column.min): 1 - upper, as_typed(column.max): upper}


def _is_usable(column: Column) -> bool:
    return column.type in ("numeric", "categorical") and column.distinct != 0
