"""Labelled rows as arrays, ready to fit on or to judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InvalidError, quote
from oddsmith.scoring.expressions.compiler import Compiler
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.expressions.tree import Expression, inputs_behind
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.lineage import with_compared_levels
from oddsmith.scoring.model import Model

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


class Derivation(NamedTuple):
    """What derived features are worked out from. A refit needs it, as it finds special values for itself."""

    inputs: tuple[Feature, ...]
    values: Floats
    """(n, inputs)"""
    expressions: Mapping[str, Expression]


@dataclass(frozen=True, eq=False)
class Cases:
    """The rows of a dataset that have a target. `features` are the candidates, of which a model may use some."""

    features: tuple[Feature, ...]
    values: Floats
    """(n, features): each number, or each level's index; NaN where missing."""
    y: Ints
    """(n,) indices into `classes`."""
    classes: tuple[str, ...]
    positive: int | None
    rows: Ints
    """(n,) each case's position in its dataset."""
    groups: Ints | None = None
    """(n,) cases that share a value are never parted by an inner fold."""
    weights: Floats | None = None
    """(n,) positive sampling weights, in any unit."""
    derivation: Derivation | None = None

    def __len__(self) -> int:
        return len(self.y)

    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(self.y, minlength=len(self.classes)).tolist(), strict=True))

    def take(self, indices: Ints) -> Self:
        """Some of the cases. An index may repeat; its copies then form a group."""
        rows = self.rows[indices]
        has_copies = np.bincount(indices, minlength=1).max() > 1
        groups = self.groups[indices] if self.groups is not None else rows if has_copies else None
        values = self.values.T.take(indices, axis=1).T
        weights = None if self.weights is None else self.weights[indices]
        derivation = self.derivation and self.derivation._replace(values=self.derivation.values[indices])
        return replace(
            self, values=values, y=self.y[indices], rows=rows, groups=groups, weights=weights, derivation=derivation
        )

    @property
    def expressions(self) -> Mapping[str, Expression]:
        return self.derivation.expressions if self.derivation else {}

    def column(self, name: str) -> tuple[Feature, Floats]:
        """Gives a feature, or an input that features are derived from, with its values (n,)."""
        return self._columns[name]

    def only(self, names: Sequence[str]) -> Self:
        """The same cases with only these features."""
        features, values = self._stacked(names)
        return replace(self, features=features, values=values)

    def with_derived(self, expressions: Mapping[str, str]) -> Self:
        """The same cases with further numeric features, each an expression of those that they have."""
        parsed = {**self.expressions, **{name: parse(name, text) for name, text in expressions.items()}}
        held = [column.name for column in self.derivation.inputs] if self.derivation else []
        inputs, values = self._stacked(list(dict.fromkeys([*held, *inputs_behind(expressions, parsed)])))
        compiler = Compiler(inputs, parsed)
        added = compiler.program.run(values, [compiler.column(name).slot for name in expressions])
        features = [Feature.of(name, column, None) for name, column in zip(expressions, added.T, strict=True)]
        return replace(
            self,
            features=(*self.features, *features),
            values=np.vstack([self.values.T, added.T]).T,
            derivation=Derivation(inputs, values, parsed),
        )

    def inputs_for(self, features: Sequence[Feature]) -> tuple[Feature, ...]:
        """Describes the columns that a request must send for these features."""
        used = {feature.name: feature for feature in features}
        if used.keys().isdisjoint(self.expressions):
            return tuple(features)
        lenient = {"accepts_missing": True, "accepts_unseen": True}
        inputs = [
            used.get(name) or self.column(name)[0].model_copy(update=lenient)
            for name in inputs_behind(used, self.expressions)
        ]
        compiler = Compiler(inputs, self.expressions)
        for name in used:
            compiler.column(name)
        return with_compared_levels(inputs, compiler.compared)

    def values_for(self, model: Model, rows: Ints | slice = slice(None)) -> Floats:
        """Gives some rows as a model of these cases takes them: (rows, its features)."""
        if model.feature_names == [it.name for it in self.features] and not model.derived:
            return self.values[rows]
        fit_only = model.deciding_by(policy=None) if model.policy else model
        return fit_only.lineage.apply(self._stacked([it.name for it in model.fit_inputs], rows)[1])

    def seen_by(self, model: Model) -> Self:
        """The same cases with a model's own features."""
        return replace(self, features=model.features, values=self.values_for(model))

    @cached_property
    def _columns(self) -> dict[str, tuple[Feature, Floats]]:
        parts = [*([self.derivation[:2]] if self.derivation else []), (self.features, self.values)]
        return {it.name: (it, own) for columns, values in parts for it, own in zip(columns, values.T, strict=True)}

    def _stacked(self, names: Sequence[str], rows: Ints | slice = slice(None)) -> tuple[tuple[Feature, ...], Floats]:
        columns = list(map(self.column, names))
        values = np.array([own[rows] for _, own in columns]).reshape(len(names), len(self.y[rows])).T
        return tuple(column for column, _ in columns), values

    def grouped_by(self, groups: Ints) -> Self:
        """The same cases, with these (n,) groups kept together as well as any they already have."""
        if self.groups is None:
            return replace(self, groups=groups)
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        theirs = groups + self.groups.max() + 1
        size = theirs.max() + 1
        links = coo_array((np.ones(len(self)), (self.groups, theirs)), shape=(size, size))
        return replace(self, groups=connected_components(links, directed=False)[1][self.groups])


def column_codes(name: str, table: "Table", cases: Cases) -> Ints:
    """(n,) the cases' values in a fold or group column, numbered from 0."""
    codes = table.labels(name).codes[cases.rows]
    if missing := int((codes < 0).sum()):
        raise InvalidError(
            "missing_fold",
            f"The fold or group column {quote(name)} is empty in {missing:,} of the rows to judge. "
            "Give every row a value.",
        )
    return np.unique(codes, return_inverse=True)[1]
