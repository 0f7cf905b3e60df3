"""From the columns that a request sends to the features that a classifier uses."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from oddsmith.arrays import Floats
from oddsmith.scoring.expressions.compiler import Compiler
from oddsmith.scoring.expressions.program import RowFunction
from oddsmith.scoring.expressions.tree import Expression, inputs_behind
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.levels import with_levels
from oddsmith.sql import Query


class Lineage:
    """Each feature is an input, or is derived from inputs. Most often the two lists are the same."""

    def __init__(
        self, inputs: Sequence[Feature], derived: Mapping[str, Expression], features: Sequence[Feature]
    ) -> None:
        self.inputs, self.derived, self.features = inputs, derived, features
        self.is_direct = [(it.name, it.levels) for it in inputs] == [(it.name, it.levels) for it in features]
        compiler = Compiler(inputs, derived)
        values = [compiler.column(feature.name) for feature in features]
        self._outputs = [
            value.slot if feature.levels is None else compiler.as_levels(value, feature.levels)
            for feature, value in zip(features, values, strict=True)
        ]
        self._program = compiler.program

    def inputs_of(self, feature: str) -> list[str]:
        return inputs_behind([feature], self.derived)

    def apply(self, inputs: Floats, *, has_new_levels: bool = False) -> Floats:
        """From (n, inputs) to (n, features). The result may be `inputs` itself."""
        return inputs if self.is_direct and not has_new_levels else self._program.run(inputs, self._outputs)

    def apply_one(self, row: list[float], *, has_new_levels: bool = False) -> list[float]:
        return row if self.is_direct and not has_new_levels else self._for_one_row(row)

    def sql(self, inputs: Sequence[str], query: Query) -> list[str]:
        """Gives the name of each feature's value, from that of each input's."""
        values = self._program.sql(inputs, self._outputs, query)
        return [query.define(feature.name, value) for feature, value in zip(self.features, values, strict=True)]

    @cached_property
    def _for_one_row(self) -> RowFunction:
        return self._program.for_one_row(self._outputs)


def with_compared_levels(inputs: Iterable[Feature], compared: Mapping[str, Sequence[str]]) -> tuple[Feature, ...]:
    """Adds the levels that expressions name and training lacked, or `town = 'Oslo'` could never be true of them."""
    return tuple(
        column.model_copy(update={"levels": with_levels(column.levels, compared[column.name])})
        if column.levels is not None and column.accepts_unseen and column.name in compared
        else column
        for column in inputs
    )
