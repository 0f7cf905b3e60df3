"""The columns that the training form offers, and the part that each is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from app.schemas.datasets import Dataset
from app.web.entries import as_typed
from app.web.forms import Fields
from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.scoring.inputs.cells import LevelMatcher
from oddsmith.tabular.profile import Column


@dataclass(frozen=True)
class Columns:
    """A form gives a column by its position, since a browser rewrites the line ends in a name."""

    dataset: Dataset
    limits: Limits

    @cached_property
    def at(self) -> dict[str, Column]:
        return {str(position): column for position, column in enumerate(self.dataset.columns)}

    @cached_property
    def positions(self) -> dict[str, str]:
        return {column.name: position for position, column in self.at.items()}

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

    def picked(self, position: str | None, noun: str) -> Column:
        if position not in self.at:
            raise InvalidError("invalid_choice", f"Choose the {noun} from the list.")
        return self.at[position]

    def roles(self, fields: Fields) -> dict[str, Any]:
        """Read what each column is for. The target, the weights and protected columns are no features, ticked or not.

        Features are named only if the ticks go beyond the usual ones, since a named feature is never screened out.
        """
        target = self.picked(fields.get("target"), "outcome")
        weight = self.picked(fields["weight_column"], "weights").name if "weight_column" in fields else None

        def ticked(field: str, *others: str | None) -> list[str]:
            names = [self.picked(position, "feature").name for position in fields.getlist(field)]
            return [name for name in names if name not in (target.name, *others)]

        protected = ticked("protected")
        features = ticked("features", weight, *protected)
        if not features:
            raise InvalidError("no_features", "Tick at least one column to predict from, other than the outcome.")
        usual = [self.at[position].name for position in self.usual]
        unticked = [name for name in usual if name not in {*features, *protected, target.name, weight}]
        return {
            "target": target.name,
            "positive_class": self._positive_class(fields),
            "categorical": [name for name in ticked("categorical") if name in features],
            "protected": protected,
            "weight_column": weight,
        } | ({"exclude": unticked} if set(features) <= set(usual) else {"features": features})

    def fields_of(self, recipe: dict[str, Any]) -> list[tuple[str, str]]:
        """Fill in the fields that `roles` reads."""
        unused = {recipe["target"], *(recipe.get("exclude") or ()), *(recipe.get("protected") or ())}
        usual = [self.at[position].name for position in self.usual] + (recipe.get("categorical") or [])
        named = {
            "target": [recipe["target"]],
            "features": recipe.get("features") or [name for name in dict.fromkeys(usual) if name not in unused],
            "categorical": recipe.get("categorical") or [],
            "protected": recipe.get("protected") or [],
            "weight_column": [recipe.get("weight_column")],
        }
        fields = [(field, self.positions[it]) for field, names in named.items() for it in names if it in self.positions]
        target = self.positions[recipe["target"]]
        if (code := LevelMatcher(list(class_shares(self.at[target]))).match(recipe.get("positive_class"))) is not None:
            fields.append((f"positive.{target}", str(int(code))))
        return fields

    def _positive_class(self, fields: Fields) -> str | None:
        classes = {str(code): name for code, name in enumerate(class_shares(self.at[fields["target"]]))}
        return classes.get(fields.get(f"positive.{fields['target']}", "")) if len(classes) == 2 else None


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
