"""The contract of a classifier: settings that fit a design, and give a fitted form."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.fitted import Fitted
from oddsmith.errors import InvalidError, Notice, quote

Refitter = Callable[[Floats, Ints | slice], Floats | None]


class Fit(NamedTuple):
    """`settings` has the defaults that depend on the data filled in, so a refit must start from the originals."""

    fitted: Fitted
    settings: "Classifier"
    warnings: list[Notice]
    held_out: Floats | None = None
    """Each row's positive log-odds (n,), about as if it had not been fitted on, where they come with the fit.

    On a large table only a tenth of the rows may have been held out, and the others are NaN.
    """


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
    forms: ClassVar[tuple[builtins.type[Fitted], ...]]
    """What it can be once fitted."""
    takes_features: ClassVar[bool] = False
    takes_codes: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    needs_spread_in_each_class: ClassVar[bool] = False
    """Whether a column that is constant, or collinear, within one class makes the fit impossible."""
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
        self.check(dict(zip(design.classes, design.counts.tolist(), strict=True)), design.matrix.shape[1])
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
        """A quick way to refit, where there is one: from each row's number of copies (n,) to some rows' probabilities.

        It returns None for a refit that must take the plain path.
        """
        return None


def overflow() -> InvalidError:
    return InvalidError(
        "numerical_overflow",
        "The fit overflowed: some values or settings are too extreme to compute with. Remove or transform the "
        "extreme values, set standardize to true, or choose more moderate settings.",
    )
