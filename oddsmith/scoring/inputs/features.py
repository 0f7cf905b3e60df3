"""A column that a model is sent, or that its classifier uses."""

from datetime import date, timedelta
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from oddsmith.arrays import Floats

EPOCH = date(1970, 1, 1)
FeatureType = Literal["numeric", "categorical", "date"]


class Feature(BaseModel, frozen=True, allow_inf_nan=False):
    """One column, as the training rows had it."""

    name: str = Field(description="The column's name.")
    type: FeatureType = Field(description="Whether it takes numbers, levels or dates.")
    levels: tuple[str, ...] | None = Field(
        default=None,
        description="A categorical column's levels in training, and then any other that an expression names.",
    )
    min: float | None = Field(default=None, description="The least value of a numeric column in training.")
    max: float | None = Field(default=None, description="The greatest value of a numeric column in training.")
    typical: float | str = Field(description="The median, or the commonest level.")
    special: tuple[float, ...] = Field(
        default=(), description="Values, given or found, that are no quantity. `min`, `max` and `typical` omit them."
    )
    accepts_missing: bool = Field(default=True, description="Whether it may be blank.")
    accepts_unseen: bool = Field(default=True, description="Whether it may have a level that is not among `levels`.")

    @model_validator(mode="after")
    def _fields_suit_the_type(self) -> Self:
        if (self.levels is None) == (self.type == "categorical"):
            raise ValueError("only a categorical column has levels")
        if isinstance(self.typical, str) == (self.type == "numeric"):
            raise ValueError("only a numeric column has a typical number")
        if self.type == "date":
            date.fromisoformat(str(self.typical))
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise ValueError("a categorical column has distinct levels")
        return self

    @classmethod
    def of(cls, name: str, values: Floats, levels: tuple[str, ...] | None, special: tuple[float, ...] = ()) -> Self:
        """Describes a column of numbers, or of indices into `levels`. With no ordinary number, its range is 0 to 0."""
        if levels is not None:
            typical = levels[int(typical_value(values, categorical=True))] if levels else ""
            return cls(name=name, type="categorical", levels=levels, typical=typical)
        values = values[~np.isnan(values)]
        values = values[~np.isin(values, special)] if special else values
        low, middle, high = (values.min(), np.median(values), values.max()) if len(values) else (0, 0, 0)
        return cls(name=name, type="numeric", min=low, max=high, typical=middle, special=special)

    @classmethod
    def of_dates(cls, name: str, days: Floats) -> Self:
        """Describes a column of days since 1970."""
        return cls(name=name, type="date", typical=date_text(typical_value(days, categorical=False)))

    @property
    def typical_code(self) -> float:
        """The typical value as a matrix of values holds it."""
        if self.type == "date":
            return float((date.fromisoformat(str(self.typical)) - EPOCH).days)
        if self.levels is None:
            return float(self.typical)
        return float(self.levels.index(str(self.typical))) if self.typical in self.levels else np.nan

    @property
    def can_be_fitted(self) -> bool:
        """Whether it is described as a classifier's feature must be."""
        return self.typical in self.levels if self.levels else self.min is not None and self.max is not None


def typical_value(values: Floats, *, categorical: bool) -> float:
    """The median, or the commonest level's index. 0 for a column with no values, which is then constant."""
    present = values[values >= 0 if categorical else ~np.isnan(values)]
    if not len(present):
        return 0.0
    return float(np.bincount(present.astype(np.int64)).argmax() if categorical else np.median(present))


def date_text(days: float) -> str:
    """Writes a count of days since 1970 as an ISO date."""
    return (EPOCH + timedelta(days=int(days))).isoformat()
