"""The contract of a classifier: settings that fit a design, and a fitted form that is plain data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.arrays import Floats, Ints
from app.errors import InvalidError, Notice, quote

Summary = dict[str, Any]
Refitter = Callable[[Floats], Floats | None]


@dataclass(frozen=True, eq=False)
class Design:
    """Encoded training rows: `x` (n, p), and `y` (n,), which indexes `classes`.

    `terms` names the p columns; none is constant, so there is no intercept. `positive` is set with two classes.
    Rows that share a value in `groups` (n,) stay together in inner folds.
    """

    x: Floats
    y: Ints
    classes: tuple[str, ...]
    terms: tuple[str, ...]
    positive: int | None = None
    groups: Ints | None = None
    seed: int = 0

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.y, minlength=len(self.classes))


class Scores(NamedTuple):
    """`probabilities` is (n, J). Only an SVM has more: `score` (n,) with two classes, else its winners, `labels`."""

    probabilities: Floats
    score: Floats | None = None
    labels: Ints | None = None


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
    def default_threshold(self) -> float:
        return 0.5

    def log_odds_weights(self) -> tuple[float, Floats] | None:
        """The intercept and (p,) weights of the positive class's log-odds, where those are linear in x."""
        return None

    def support_vectors(self) -> SupportVectors | None:
        return None


class Fit(NamedTuple):
    """`settings` has the defaults that depend on the data filled in, so a refit must start from the originals."""

    fitted: Fitted
    settings: "Classifier"
    warnings: list[Notice]


class Guide(NamedTuple):
    """What the catalogue says of a type."""

    title: str
    choose_when: str
    cost: str
    carries_training_rows: bool = False
    max_rows: int | None = None


class Classifier(BaseModel, ABC, frozen=True, extra="forbid", allow_inf_nan=False):
    """The settings of one type of classifier."""

    guide: ClassVar[Guide]
    has_closed_leave_one_out: ClassVar[bool] = False
    for_more_rows: ClassVar[str] = (
        "gaussian_mixture, qda, or logistic with expand, which draw curved boundaries on any number of rows"
    )
    type: str

    @property
    def standardizes(self) -> bool:
        """Whether numeric features are standardised unless the recipe says otherwise."""
        return True

    @property
    def drops_redundant(self) -> bool:
        """Whether constant and collinear columns must be removed before fitting."""
        return False

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        """Refuses what can be seen to be wrong without fitting."""
        for name, count in class_counts.items():
            if count == 0:
                raise InvalidError(
                    "class_too_small",
                    f"Class {quote(name)} has no rows to be fitted on. Add rows of it, or merge it with another class.",
                )
        if columns == 0:
            raise InvalidError("no_features", "No column is left to fit on. Choose features that vary between rows.")
        rows, most = sum(class_counts.values()), self.guide.max_rows
        if most is not None and rows > most:
            raise InvalidError(
                "too_many_rows",
                f"{self.type} trains on at most {most:,} rows, and there are {rows:,}. Train on a sample, or use "
                f"{self.for_more_rows}.",
            )

    def fit(self, design: Design) -> Fit:
        self.check(dict(zip(design.classes, design.counts.tolist(), strict=True)), design.x.shape[1])
        try:
            with np.errstate(all="ignore"):
                fit = self._fit(design)
        except (np.linalg.LinAlgError, OverflowError) as error:
            raise overflow() from error
        if not all(np.isfinite(array).all() for array in fit.fitted.arrays()):
            raise overflow()
        return fit

    @abstractmethod
    def _fit(self, design: Design) -> Fit: ...

    def leave_one_out(self, design: Design) -> Floats | None:
        """Each row's probabilities (n, J) from a fit without it, where a closed form gives them."""
        return None

    def refitter(self, design: Design) -> Refitter | None:
        """A quick way to refit, where there is one: from each row's number of copies (n,) to all rows' probabilities.

        It returns None for a refit that must take the plain path.
        """
        return None


def overflow() -> InvalidError:
    return InvalidError(
        "numerical_overflow",
        "The fit overflowed: some values or settings are too extreme to compute with. Remove or transform the "
        "extreme values, set standardize to true, or choose more moderate settings.",
    )
