"""The contract of a fitted classifier: plain data, scored by arithmetic on its arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.numerics.coded import CodedMatrix
from oddsmith.sql import Query, SqlScore

Summary = dict[str, Any]
Arrays = dict[str, NDArray[Any]]
Upgrade = Callable[[dict[str, Any], Arrays], None]
CERTAINTY_GAP = 1e-6  # how far a probability of exactly 0 or 1 is moved in, to give it log-odds


class Scores(NamedTuple):
    """A classifier's outputs for n rows. `probabilities` is (n, J).

    An SVM adds `score` (n,) with two classes, else its winners, `labels`. A scorecard adds `points` (n,).
    """

    probabilities: Floats
    score: Floats | None = None
    labels: Ints | None = None
    points: Ints | None = None


class RowScore(NamedTuple):
    """One row's `Scores` in plain numbers."""

    probabilities: list[float]
    points: int | None = None
    score: float | None = None


class SupportVectors(NamedTuple):
    """Each (m,): `positions` in the design, rising; `classes`; and `alphas`, the largest in any of the machines."""

    positions: Ints
    classes: Ints
    alphas: Floats


@dataclass(frozen=True, eq=False)
class Plain:
    """Scalars, arrays and other plain values. An array's annotation names its axes, which loading checks."""

    def __post_init__(self) -> None:
        # BLAS rounds differently by memory layout, and a reloaded model must answer identically.
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                object.__setattr__(self, field.name, np.ascontiguousarray(value))

    def is_sound(self) -> bool:
        """Whether the values keep the rules that their types and shapes cannot express."""
        return True

    def arrays(self) -> Iterator[NDArray[Any]]:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Plain):
                yield from value.arrays()
            elif isinstance(value, np.ndarray):
                yield value


@dataclass(frozen=True, eq=False)
class Fitted(Plain, ABC):
    """A fitted classifier. Scoring is NumPy arithmetic on its arrays."""

    form: ClassVar[str]
    """Its name in a stored model, which therefore never changes."""
    explains_cheaply: ClassVar[bool] = False
    """Whether `contributions` cost about as much as `score`."""
    counts_votes: ClassVar[bool] = False
    """Whether a probability of 0 or 1 is exact, so that no log-odds could tell such rows apart."""
    upgrades: ClassVar[tuple[Upgrade, ...]] = ()
    """One for each change to the stored fields, oldest first. It edits the fields and arrays of the version before."""

    @abstractmethod
    def score(self, x: Floats) -> Scores:
        """Scores encoded rows (n, p). However far out a row lies, its probabilities are finite and sum to one."""

    @property
    @abstractmethod
    def cost_per_row(self) -> int:
        """Roughly the multiply-adds that scoring one row takes."""

    @abstractmethod
    def summary(self, classes: Sequence[str], terms: Sequence[str], units: Floats | None = None) -> Summary:
        """What describes the fit, ready for JSON.

        `units` (p + 1, p + 1) is U in [1, x] = [1, x in the data's own units] @ U.
        """

    @property
    def is_additive(self) -> bool:
        """Whether a column's contribution depends on that column alone."""
        return False

    def main_effects(self) -> "Fitted | None":
        """Return the curves alone, of a form that adds tables for pairs to them."""
        return None

    @property
    def default_threshold(self) -> float:
        return 0.5

    def log_odds(self, x: Floats) -> Floats:
        """(n,), of the second of two classes against the first.

        A form whose probabilities can round to 0 or 1 overrides this, so that such rows keep their order.
        """
        shares = self.score(x).probabilities
        logs = np.log(np.where(shares > 0, shares, CERTAINTY_GAP / (1 - CERTAINTY_GAP)))
        return logs[:, 1] - logs[:, 0]

    @np.errstate(all="ignore")
    def score_one(self, row: Sequence[float]) -> RowScore | None:
        """Score one encoded row with no infinite value. None leaves the row to `score`.

        A form that can do so without arrays overrides this.
        """
        probabilities, scores, labels, _ = self.score(np.array([row]))
        if labels is not None or (scores is not None and not np.isfinite(scores[0])):
            return None
        return RowScore(probabilities[0].tolist(), score=None if scores is None else float(scores[0]))

    def contributions_one(self, row: Sequence[float]) -> tuple[float, list[float]] | None:
        """Return `contributions` for one such row, in plain floats."""
        found = self.contributions(np.array([row]))
        return found and (found[0], found[1][0].tolist())

    def used_columns(self) -> list[int] | None:
        """Return the columns that the fit kept, where it left others out and kept at least one."""
        return None

    def narrowed(self, kept: Sequence[int]) -> Self:
        """Return the same fit over only the columns `kept`, which include all the `used_columns`."""
        raise NotImplementedError

    def score_coded(self, matrix: CodedMatrix) -> Scores:
        """`score`. The forms of a classifier that `takes_codes` never build the dummies."""
        return self.score(matrix.to_dense())

    def contributions(self, x: Floats) -> tuple[float, Floats] | None:
        """A baseline and (n, p) parts that add up to the positive class's log-odds, where the form knows its own."""
        return None

    def log_odds_weights(self) -> tuple[float, Floats] | None:
        """The intercept and (p,) weights of the positive class's log-odds, where those are linear in x."""
        return None

    def sql(self, columns: Sequence[str], query: Query) -> SqlScore | None:
        """`log_odds` of two classes as SQL, from an expression for each column. None for a form that has none."""
        return None

    def has_sql(self, columns: int) -> bool:
        return self.sql(["0"] * columns, Query("sqlite")) is not None

    def support_vectors(self) -> SupportVectors | None:
        return None
