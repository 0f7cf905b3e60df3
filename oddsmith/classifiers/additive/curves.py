"""A fitted additive model: one curve, or one table of effects, for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from math import inf, nextafter
from typing import Annotated

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.classifiers.fitted import Plain, Summary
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


@dataclass(frozen=True, eq=False)
class FittedAdditive(LogOddsFitted):
    form = "additive"
    is_additive = True
    intercept: float
    curves: Annotated[tuple[Curve, ...], "columns"]

    def is_sound(self) -> bool:
        return super().is_sound() and abs(self.intercept) <= MAX_LOG_ODDS

    @cached_property
    def _row_lines(self) -> RowLookup[tuple[float, float, float]]:
        return RowLookup([it.slots for it in self.curves], (it.lines for it in self.curves))

    def contributions_one(self, row: Sequence[float]) -> tuple[float, list[float]]:
        lines = zip(row, self._row_lines(row), strict=True)
        return self.intercept, [height + slope * (x - knot) if slope else height for x, (height, slope, knot) in lines]

    def positive_log_odds_one(self, row: Sequence[float]) -> float:
        return sum(self.contributions_one(row)[1], self.intercept)

    def positive_log_odds(self, x: Floats) -> Floats:
        return sum(map(Curve.at, self.curves, x.T), np.full(len(x), self.intercept))

    def contributions(self, x: Floats) -> tuple[float, Floats]:
        return self.intercept, np.column_stack(list(map(Curve.at, self.curves, x.T)))

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        effects = [curve.sql(column, query) for curve, column in zip(self.curves, columns, strict=True)]
        return SqlScore(("" if self.positive else "-") + total([query.number(self.intercept), *effects]))

    @property
    def cost_per_row(self) -> int:
        return 100 * len(self.curves)

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        by_importance = sorted(self.curves, key=lambda curve: -curve.importance)
        return {"intercept": self.intercept, "effects": [curve.summary() for curve in by_importance]}
