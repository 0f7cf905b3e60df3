"""A fitted scorecard. The printed card is the model: a row's probability comes from its whole points alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.fitted import Arrays, Plain, RowScore, Scores, Summary
from oddsmith.classifiers.numerics.slots import RowLookup, Slots
from oddsmith.classifiers.whole_features import MAX_LOG_ODDS, LogOddsFitted, two_class_score, two_class_scores
from oddsmith.sql import Query, SqlScore, total

MAX_POINTS = 10**9  # of one bin

Reason = Literal["no_information", "redundant", "wrong_sign"]


@dataclass(frozen=True, eq=False)
class Bin(Plain):
    """`rows` and `positives` count training rows. `share` of all rows and `positive_rate` are weighted."""

    rows: int
    positives: int
    share: float
    positive_rate: float | None
    weight_of_evidence: float
    points: int

    def is_sound(self) -> bool:
        return 0 <= self.positives <= self.rows < 2**53 and 0 <= self.share <= 1 and abs(self.points) <= MAX_POINTS


@dataclass(frozen=True, eq=False)
class Characteristic(Plain):
    """A feature and its `bins`; `bin_of` gives each slot's. One that is `left_out` scores no points."""

    slots: Slots
    bin_of: tuple[int, ...]
    bins: tuple[Bin, ...]
    information_value: float
    coefficient: float
    left_out: Reason | None

    def is_sound(self) -> bool:
        covered = len(self.bin_of) == len(self.slots) and set(self.bin_of) == set(range(len(self.bins)))
        return covered and not (self.left_out and any(self.points))

    @cached_property
    def points(self) -> list[int]:
        """For each slot."""
        return [self.bins[index].points for index in self.bin_of]

    @cached_property
    def mean_points(self) -> float:
        return sum(it.share * it.points for it in self.bins)

    def points_of(self, column: Floats) -> Ints:
        points: Ints = np.take(self.points, self.slots.find(column))
        return points

    def summary(self) -> Summary:
        members: list[list[int]] = [[] for _ in self.bins]
        for slot, index in enumerate(self.bin_of):
            members[index].append(slot)
        bins = [self._contents(slots) | vars(it) for slots, it in zip(members, self.bins, strict=True)]
        if self.slots.pools:  # A new level arrives as the last one, and the printed card must say what it gets.
            pooled = self.bins[self.bin_of[self.slots.ordinary - 1]]
            bins[self.bin_of[self.slots.unseen]] |= {
                "weight_of_evidence": pooled.weight_of_evidence,
                "points": pooled.points,
            }
        return {
            "feature": self.slots.name,
            "information_value": self.information_value,
            "coefficient": self.coefficient,
            "bins": bins,
        }

    def _contents(self, members: list[int]) -> Summary:
        """The label of the bin with these slots, and what falls in it."""
        slots, first = self.slots, members[0]
        if slots.levels is not None and slots.unseen in members:
            return {"label": "anything else", "unseen": True}
        if first >= slots.blank:
            return {"label": "missing", "missing": True}
        if slots.levels is not None:
            levels = [slots.levels[slot] for slot in members if slot < slots.ordinary]
            return {"label": ", ".join(levels), "levels": levels}
        if first >= slots.ordinary:
            code = slots.special[first - slots.ordinary]
            return {"label": f"special {code:.15g}", "special": code}
        lower, upper = (None, *slots.cuts, None)[first : first + 2]
        bounds = [f"{word} {cut:.15g}" for word, cut in (("over", lower), ("up to", upper)) if cut is not None]
        return {"label": ", ".join(bounds) or "any value", "lower": lower, "upper": upper}


@dataclass(frozen=True, eq=False)
class LeftOut(Plain):
    """A feature that is not on the card."""

    feature: str
    information_value: float
    reason: Reason


def _add_removed(fields: dict[str, Any], arrays: Arrays) -> None:
    fields["removed"] = []


@dataclass(frozen=True, eq=False)
class FittedScorecard(LogOddsFitted):
    """The positive class's log-odds are (offset − points) / factor. Only an empty card has `constant` points.

    Features that were left out are among the `characteristics` while they are columns, and `removed` after that.
    """

    form = "scorecard"
    explains_cheaply = True
    upgrades = (_add_removed,)
    offset: float
    factor: float
    constant: int
    characteristics: Annotated[tuple[Characteristic, ...], "columns"]
    removed: tuple[LeftOut, ...] = ()

    def is_sound(self) -> bool:
        scaled = 1 / MAX_LOG_ODDS <= self.factor <= MAX_POINTS and abs(self.offset) <= MAX_POINTS
        return super().is_sound() and scaled and abs(self.constant) <= (0 if self._card else MAX_POINTS)

    @property
    def is_additive(self) -> bool:
        return True

    @cached_property
    def _card(self) -> list[tuple[int, Characteristic]]:
        return [(column, it) for column, it in enumerate(self.characteristics) if not it.left_out]

    @property
    def _left_out(self) -> tuple[LeftOut, ...]:
        found = (
            LeftOut(it.slots.name, it.information_value, it.left_out) for it in self.characteristics if it.left_out
        )
        return (*self.removed, *found)

    def used_columns(self) -> list[int] | None:
        return [column for column, _ in self._card] if 0 < len(self._card) < len(self.characteristics) else None

    def narrowed(self, kept: Sequence[int]) -> Self:
        characteristics = tuple(self.characteristics[column] for column in kept)
        names = {it.slots.name for it in characteristics}
        removed = tuple(it for it in self._left_out if it.feature not in names)
        return replace(self, characteristics=characteristics, removed=removed)

    @cached_property
    def _row_points(self) -> RowLookup[int]:
        return RowLookup([it.slots for it in self.characteristics], (it.points for it in self.characteristics))

    @cached_property
    def _row_contributions(self) -> RowLookup[float]:
        lost = ([(it.mean_points - points) / self.factor for points in it.points] for it in self.characteristics)
        return RowLookup([it.slots for it in self.characteristics], lost)

    @cached_property
    def _baseline(self) -> float:
        return (self.offset - self.constant - sum(it.mean_points for _, it in self._card)) / self.factor

    def positive_log_odds_one(self, row: Sequence[float]) -> float:
        return (self.offset - sum(self._row_points(row), self.constant)) / self.factor

    def score_one(self, row: Sequence[float]) -> RowScore:
        points = sum(self._row_points(row), self.constant)
        return two_class_score((self.offset - points) / self.factor, self.positive, points)

    def contributions_one(self, row: Sequence[float]) -> tuple[float, list[float]]:
        return self._baseline, list(self._row_contributions(row))

    def score(self, x: Floats) -> Scores:
        if len(x) == 1:
            one = self.score_one(x.tolist()[0])
            return Scores(np.array([one.probabilities]), points=np.array([one.points]))
        points = self._points(x)
        return two_class_scores((self.offset - points) / self.factor, self.positive)._replace(points=points)

    def _points(self, x: Floats) -> Ints:
        return sum((it.points_of(x[:, column]) for column, it in self._card), np.full(len(x), self.constant))

    def positive_log_odds(self, x: Floats) -> Floats:
        return (self.offset - self._points(x)) / self.factor

    def contributions(self, x: Floats) -> tuple[float, Floats]:
        """The points that each feature loses against the training rows' average, in log-odds."""
        lost = np.zeros(x.shape)
        for column, it in self._card:
            lost[:, column] = it.mean_points - it.points_of(x[:, column])
        return self._baseline, lost / self.factor

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore:
        parts = [it.slots.sql_lookup(columns[column], list(map(str, it.points)), query) for column, it in self._card]
        points = query.define("points", total(parts or [str(self.constant)]))
        factor = self.factor if self.positive else -self.factor
        return SqlScore(f"(({query.number(self.offset)} - {points}) / {query.number(factor)})", points)

    @property
    def cost_per_row(self) -> int:
        return 1 + 50 * len(self._card)

    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        return {
            "offset": self.offset,
            "factor": self.factor,
            "constant_points": None if self._card else self.constant,
            "characteristics": [it.summary() for _, it in self._card],
            "left_out": [dict(vars(it)) for it in self._left_out],
        }
