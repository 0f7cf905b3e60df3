"""A fitted additive model: one curve, or one table of effects, for each feature, and perhaps tables for pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from math import inf, nextafter
from typing import Annotated, Any, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.additive.pairs import Pair, PairTables
from oddsmith.classifiers.fitted import Arrays, Plain, Summary
from oddsmith.classifiers.numerics.slots import RowLookup, Slots
from oddsmith.classifiers.whole_features import MAX_LOG_ODDS, LogOddsFitted
from oddsmith.sql import Query, SqlScore, total


@dataclass(frozen=True, eq=False)
class Curve(Plain):
    """A feature's effect on the log-odds, which averages zero over the training rows.

    `heights` and `rows` have an entry for each slot. If the curve is `joined`, the cuts are its knots: a slot's height
    is reached at its upper cut, by a straight line from the cut before.
    """

    slots: Slots
    heights: tuple[float, ...]
    rows: tuple[int, ...]
    joined: bool
    importance: float
    degrees_of_freedom: float

    def is_sound(self) -> bool:
        if not len(self.heights) == len(self.rows) == len(self.slots) or max(map(abs, self.heights)) > MAX_LOG_ODDS:
            return False
        return bool(np.isfinite(self.slopes).all()) and not (self.joined and len(self.slots.cuts) < 2)

    @cached_property
    def slopes(self) -> list[float]:
        """For each slot; zero outside the knots."""
        slopes, cuts = [0.0] * len(self.slots), self.slots.cuts
        for slot in range(1, len(cuts) if self.joined else 0):
            slopes[slot] = (self.heights[slot] - self.heights[slot - 1]) / (cuts[slot] - cuts[slot - 1])
        return slopes

    def at(self, column: Floats) -> Floats:
        slot = self.slots.find(column)
        effects: Floats = np.take(self.heights, slot)
        if self.joined:
            slopes = np.take(self.slopes, slot)
            effects += slopes * np.where(slopes == 0, 0, column - np.take(self.slots.cuts, slot, mode="clip"))
        return effects

    @property
    def lines(self) -> list[tuple[float, float, float]]:
        """For each slot, its height, its slope, and the value at which it has that height."""
        return list(zip(self.heights, self.slopes, chain(self.slots.cuts, repeat(0.0)), strict=False))

    def sql(self, column: str, query: Query) -> str:
        values = [query.number(height) for height in self.heights]
        for slot in np.flatnonzero(self.slopes):
            values[slot] += f" + {query.number(self.slopes[slot])} * ({column} - {query.number(self.slots.cuts[slot])})"
        return self.slots.sql_lookup(column, values, query)

    def summary(self) -> Summary:
        slots = self.slots
        return {
            "feature": slots.name,
            "importance": self.importance,
            "degrees_of_freedom": self.degrees_of_freedom,
            "points": [{"value": value, "log_odds": self.heights[slot]} for value, slot in self._corners()],
            "special": [
                {"value": code, "log_odds": self.heights[slot]}
                for slot, code in enumerate(slots.special, slots.ordinary)
            ],
            "missing": self.heights[slots.blank] if self.rows[slots.blank] else None,
        }

    def _corners(self) -> list[tuple[str | float, int]]:
        """Values and their slots, enough to draw the curve by straight lines."""
        if self.slots.levels is not None:
            return [(level, slot) for slot, level in enumerate(self.slots.levels) if self.rows[slot]]
        corners: list[tuple[str | float, int]] = []
        for slot, cut in enumerate(self.slots.cuts):
            corners.append((cut, slot))
            if not self.joined and (above := nextafter(cut, inf)) < inf:
                corners.append((above, slot + 1))
        return corners


def _add_tables(fields: dict[str, Any], arrays: Arrays) -> None:
    fields["tables"] = None


@dataclass(frozen=True, eq=False)
class FittedAdditive(LogOddsFitted):
    """The positive class's log-odds are the intercept, plus each feature's curve, plus each pair's table."""

    form = "additive"
    explains_cheaply = True
    upgrades = (_add_tables,)
    intercept: float
    curves: Annotated[tuple[Curve, ...], "columns"]
    tables: PairTables | None = None

    def is_sound(self) -> bool:
        paired = self.tables.columns if self.tables else ()
        return super().is_sound() and abs(self.intercept) <= MAX_LOG_ODDS and max(paired, default=0) < len(self.curves)

    @property
    def pairs(self) -> list[Pair]:
        return self.tables.pairs if self.tables else []

    @property
    def is_additive(self) -> bool:
        return self.tables is None

    def main_effects(self) -> Self:
        return replace(self, tables=None)

    def scaled(self, share: float, intercept: float) -> Self:
        """Return a `share` of each curve, from a new intercept."""
        curves = (
            replace(it, heights=tuple(share * height for height in it.heights), importance=share * it.importance)
            for it in self.curves
        )
        return type(self)(self.positive, intercept, tuple(curves))

    def positive_log_odds(self, x: Floats) -> Floats:
        start = self.intercept + (self.tables.total(x) if self.tables else np.zeros(len(x)))
        return sum(map(Curve.at, self.curves, x.T), start)

    def contributions(self, x: Floats) -> tuple[float, Floats]:
        parts = np.array(list(map(Curve.at, self.curves, x.T))).T
        if self.tables:
            self.tables.add_parts(x, parts)
        return self.intercept, parts

    @cached_property
    def _row_lines(self) -> RowLookup[tuple[float, float, float]]:
        return RowLookup([it.slots for it in self.curves], (it.lines for it in self.curves))

    def _heights_one(self, row: Sequence[float]) -> list[float]:
        lines = zip(row, self._row_lines(row), strict=False)
        return [height + slope * (value - knot) if slope else height for value, (height, slope, knot) in lines]

    def positive_log_odds_one(self, row: Sequence[float]) -> float:
        return sum(self._heights_one(row), self.intercept + (self.tables.total_one(row) if self.tables else 0))

    def contributions_one(self, row: Sequence[float]) -> tuple[float, list[float]]:
        parts = self._heights_one(row)
        if self.tables:
            self.tables.add_parts_one(row, parts)
        return self.intercept, parts

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        effects = [curve.sql(column, query) for curve, column in zip(self.curves, columns, strict=True)]
        effects += self.tables.sql(columns, query) if self.tables else []
        return SqlScore(("" if self.positive else "-") + total([query.number(self.intercept), *effects]))

    @property
    def cost_per_row(self) -> int:
        return 100 * len(self.curves) + 20 * len(self.pairs)

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        by_importance = sorted(self.curves, key=lambda curve: -curve.importance)
        return {
            "intercept": self.intercept,
            "effects": [curve.summary() for curve in by_importance],
            "pairs": [
                {"features": [it.name for it in pair.features], "importance": pair.importance} for pair in self.pairs
            ],
        }
