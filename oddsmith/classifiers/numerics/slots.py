"""Where each value of a feature falls: the index into which additive models, scorecards and trees look things up."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf, nan, nextafter
from operator import getitem
from typing import Generic, Self, TypeVar

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import UNSEEN, Predictor
from oddsmith.classifiers.fitted import Plain
from oddsmith.sql import Query, case

Entry = TypeVar("Entry")


@dataclass(frozen=True, eq=False)
class Slots(Plain):
    """A feature's values, numbered.

    First come the `ordinary` slots: one for each level, or the intervals between `cuts`, closed on the right.
    Then each `special` code has one, then blanks, and last, levels that training never had.
    """

    name: str
    levels: tuple[str, ...] | None
    cuts: tuple[float, ...]
    special: tuple[float, ...]
    pools: bool = False

    @classmethod
    def of(cls, predictor: Predictor, cuts: Iterable[float] = ()) -> Self:
        special = dict.fromkeys(map(float, predictor.special))
        return cls(predictor.name, predictor.levels, tuple(map(float, cuts)), tuple(special), predictor.pools)

    def is_sound(self) -> bool:
        if self.levels is not None:
            return not self.cuts and not self.special
        return all(low < high for low, high in pairwise(self.cuts)) and len(set(self.special)) == len(self.special)

    @cached_property
    def ordinary(self) -> int:
        return len(self.cuts) + 1 if self.levels is None else len(self.levels)

    @cached_property
    def blank(self) -> int:
        return self.ordinary + len(self.special)

    @property
    def unseen(self) -> int:
        return self.blank + 1

    def __len__(self) -> int:
        return self.blank + 2

    def find(self, column: Floats) -> Ints:
        """Each value's slot (n,)."""
        column = np.ascontiguousarray(column)
        if self.levels is None:
            found = np.searchsorted(self.cuts, column)
            for slot, code in enumerate(self.special, self.ordinary):
                found[column == code] = slot
        else:
            found = np.where((column > UNSEEN) & (column < self.ordinary), column, self.unseen).astype(np.int64)
        found[np.isnan(column)] = self.blank
        return found

    @cached_property
    def intervals(self) -> tuple[list[float], list[int]]:
        """Edges, and the slot of each interval that `bisect_left` finds among them. A blank falls before the first."""
        if self.levels is None:
            edges = sorted({*self.cuts, *self.special, *(nextafter(code, -inf) for code in self.special)})
        else:
            edges = [UNSEEN, *map(float, range(self.ordinary))]
        return [-inf, *edges], self.find(np.array([nan, *edges, inf])).tolist()

    def sql_lookup(self, column: str, values: Sequence[str], query: Query) -> str:
        """An expression that gives the column's slot's entry in `values`."""
        branches = [(f"{column} IS NULL", values[self.blank])]
        if self.levels is not None:
            codes: dict[str, list[str]] = {}
            for code, value in enumerate(values[: self.ordinary]):
                codes.setdefault(value, []).append(str(code))
            branches += [(f"{column} IN ({', '.join(alike)})", value) for value, alike in codes.items()]
            return case(branches, values[self.unseen])
        for slot, special in enumerate(self.special, self.ordinary):
            branches.append((f"{column} = {query.number(special)}", values[slot]))
        branches += [(f"{column} <= {query.number(cut)}", values[slot]) for slot, cut in enumerate(self.cuts)]
        return case(branches, values[len(self.cuts)])

    def sql_test(self, column: str, up_to: int, others: Sequence[int], query: Query) -> str:
        """A condition that is true in a number's ordinary slots from 0 `up_to` one, and in the slots `others`."""
        tests = [f"{column} IS NULL"] if self.blank in others else []
        if self.levels is None:
            codes = {slot: query.number(code) for slot, code in enumerate(self.special, self.ordinary)}
        else:
            codes = {slot: str(slot) for slot in others if slot < self.ordinary} | {self.unseen: f"{UNSEEN:.0f}"}
        if among := ", ".join(code for slot, code in codes.items() if slot in others):
            tests.append(f"{column} IN ({among})")
        if up_to >= 0:
            below = (
                f"{column} <= {query.number(self.cuts[up_to])}" if up_to < len(self.cuts) else f"{column} IS NOT NULL"
            )
            tests.append(f"{below} AND {column} NOT IN ({', '.join(codes.values())})" if codes else below)
        return " OR ".join(tests) or "1 = 0"


class RowLookup(Generic[Entry]):
    """Finds one row's entry in each feature's table of slots, with no NumPy and no loop in Python."""

    def __init__(self, features: Sequence[Slots], tables: Iterable[Sequence[Entry]]) -> None:
        self._edges = [it.intervals[0] for it in features]
        self._entries = [[table[slot] for slot in it.intervals[1]] for it, table in zip(features, tables, strict=True)]

    def __call__(self, row: Iterable[float]) -> Iterator[Entry]:
        return map(getitem, self._entries, map(bisect_left, self._edges, row))


def tally(predictor: Predictor, column: Floats) -> tuple[Floats, Ints]:
    """The distinct ordinary numbers of a column, neither blank nor special, in order; and the rows that have each."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    ordinary = ~np.isin(values, predictor.special)
    return values[ordinary], counts[ordinary]


def quantile_slots(predictor: Predictor, column: Floats, bins: int) -> Slots:
    """Return slots whose cuts, unless given, lie midway between training values at about even quantiles."""
    if not predictor.is_continuous:
        return Slots.of(predictor, predictor.cuts or ())
    values, counts = tally(predictor, column)
    after = even_boundaries(counts, bins)
    low, high = values[after], values[after + 1]
    middles = low / 2 + high / 2
    return Slots.of(predictor, np.where((low <= middles) & (middles < high), middles, low))


def even_boundaries(sizes: Floats | Ints, parts: int) -> Ints:
    """The items after which to cut a sequence into at most `parts` runs, of about equal total size.

    A large item, such as a heavy tie, is cut off on both sides.
    """
    if len(sizes) <= parts:
        return np.arange(max(len(sizes) - 1, 0))
    ends = np.cumsum(sizes)
    nearest = np.searchsorted((ends[:-2] + ends[1:-1]) / 2, np.arange(1, parts) * ends[-1] / parts)
    return np.unique(nearest)
