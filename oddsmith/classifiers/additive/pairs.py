"""An additive model's tables for pairs of features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.fitted import Plain
from oddsmith.classifiers.numerics.slots import RowLookup, Slots
from oddsmith.sql import Query, case

TICK = 1e-4  # Effects are whole multiples of this, so that SQL can hold a table's row as one string of digits.
MAX_TICKS = 10**7

Cells = list[list[float]]


class Pair(NamedTuple):
    """Two features' joint `effects` on the log-odds, by their slots, which hold these `shares` of the training rows."""

    columns: tuple[int, int]
    features: tuple[Slots, Slots]
    shares: tuple[Floats, Floats]
    effects: Floats
    importance: float

    def first_part(self) -> Floats:
        """Return the first feature's Shapley value in each cell. The rest of the effect is the second's."""
        by_first, by_second = self.effects @ self.shares[1], self.shares[0] @ self.effects
        part: Floats = (self.effects + by_first[:, None] - by_second) / 2
        return part


@dataclass(frozen=True, eq=False)
class PairTables(Plain):
    """The `features` that are in any pair, their `columns`, and two of them as each table's `members`.

    `shares` runs through every feature's slots, and `ticks` through every table's cells, row by row.
    """

    columns: Annotated[tuple[int, ...], "paired"]
    features: Annotated[tuple[Slots, ...], "paired"]
    shares: Annotated[Floats, "paired_slots"]
    members: Annotated[Ints, "tables members"]
    ticks: Annotated[Ints, "cells"]
    importances: Annotated[Floats, "tables"]

    def is_sound(self) -> bool:
        sizes = np.array(list(map(len, self.features)))
        if self.members.shape[1] != 2 or not 0 <= self.members.min() <= self.members.max() < len(sizes):
            return False
        counted = (len(self.shares), len(self.ticks)) == (sizes.sum(), sizes[self.members].prod(axis=1).sum())
        in_range = self.ticks.min() >= -MAX_TICKS and self.ticks.max() <= MAX_TICKS and min(self.columns) >= 0
        return bool(counted and in_range and 0 <= self.shares.min() <= self.shares.max() <= 1 + 1e-9)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Strongest first."""
        sizes = np.array(list(map(len, self.features)))
        shares = np.split(self.shares, sizes.cumsum()[:-1])
        tables = np.split(self.ticks * TICK, sizes[self.members].prod(axis=1).cumsum()[:-1])
        return [
            Pair(
                (self.columns[a], self.columns[b]),
                (self.features[a], self.features[b]),
                (shares[a], shares[b]),
                table.reshape(sizes[a], sizes[b]),
                importance,
            )
            for (a, b), table, importance in zip(self.members.tolist(), tables, self.importances.tolist(), strict=True)
        ]

    def _cells(self, x: Floats) -> Iterator[tuple[Pair, Ints]]:
        """Yield each pair, with the rows' places (n,) in its flattened table."""
        found = {column: it.find(x[:, column]) for column, it in zip(self.columns, self.features, strict=True)}
        for pair in self.pairs:
            yield pair, found[pair.columns[0]] * pair.effects.shape[1] + found[pair.columns[1]]

    def total(self, x: Floats) -> Floats:
        return sum((pair.effects.take(cells) for pair, cells in self._cells(x)), np.zeros(len(x)))

    def add_parts(self, x: Floats, parts: Floats) -> None:
        """Add each table's effect to its two features' contributions in `parts` (n, p)."""
        for pair, cells in self._cells(x):
            first = pair.first_part().take(cells)
            parts[:, pair.columns[0]] += first
            parts[:, pair.columns[1]] += pair.effects.take(cells) - first

    @cached_property
    def _row_slots(self) -> RowLookup[int]:
        return RowLookup(self.features, (range(len(it)) for it in self.features))

    @cached_property
    def _row_tables(self) -> list[tuple[int, int, Cells]]:
        return [(a, b, it.effects.tolist()) for (a, b), it in zip(self.members.tolist(), self.pairs, strict=True)]

    @cached_property
    def _row_parts(self) -> list[tuple[int, int, Cells, Cells]]:
        return [(*table, it.first_part().tolist()) for table, it in zip(self._row_tables, self.pairs, strict=True)]

    def total_one(self, row: Sequence[float]) -> float:
        slots = list(self._row_slots(map(row.__getitem__, self.columns)))
        return sum([table[slots[a]][slots[b]] for a, b, table in self._row_tables])

    def add_parts_one(self, row: Sequence[float], parts: list[float]) -> None:
        columns = self.columns
        slots = list(self._row_slots(map(row.__getitem__, columns)))
        for a, b, table, first_part in self._row_parts:
            first = first_part[slots[a]][slots[b]]
            parts[columns[a]] += first
            parts[columns[b]] += table[slots[a]][slots[b]] - first

    def sql(self, columns: Sequence[str], query: Query) -> Iterator[str]:
        """Yield an expression for each table: the first slot picks a string of digits, and the second a part of it."""
        slot = {
            column: query.define("slot", it.sql_lookup(columns[column], list(map(str, range(len(it)))), query))
            for column, it in zip(self.columns, self.features, strict=True)
        }
        for pair in self.pairs:
            ticks = np.rint(pair.effects / TICK).astype(np.int64)
            first, second, lowest, width = *map(slot.get, pair.columns), ticks.min(), len(str(np.ptp(ticks)))
            rows = ["".join(f"{cell:0{width}}" for cell in row) for row in (ticks - lowest).tolist()]
            digits = case((f"{first} = {index}", f"'{row}'") for index, row in enumerate(rows))
            cell = f"CAST(substr({digits}, {second} * {width} + 1, {width}) AS INTEGER)"
            yield f"({cell} + ({lowest})) * {query.number(TICK)}"
