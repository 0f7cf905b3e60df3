"""A model's input columns."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from oddsmith.arrays import Floats


class Feature(BaseModel, frozen=True, allow_inf_nan=False):
    """One input column, as the training rows had it."""

    name: str = Field(description="The column's name.")
    type: Literal["numeric", "categorical"] = Field(description="Whether it takes numbers or levels.")
    levels: tuple[str, ...] | None = Field(
        default=None, description="The levels of a categorical feature. The others are measured against the first."
    )
    min: float | None = Field(default=None, description="The least value of a numeric feature in training.")
    max: float | None = Field(default=None, description="The greatest value of a numeric feature in training.")
    typical: float | str = Field(description="The median, or the commonest level.")
    special: tuple[float, ...] = Field(
        default=(), description="Codes that are no quantity. `min`, `max` and `typical` leave them out."
    )

    @model_validator(mode="after")
    def _fields_suit_the_type(self) -> Self:
        if self.type == "numeric":
            if self.levels is not None or self.min is None or self.max is None or isinstance(self.typical, str):
                raise ValueError("a numeric feature has a min, a max, a typical number and no levels")
        elif not self.levels or self.typical not in self.levels or len(set(self.levels)) < len(self.levels):
            raise ValueError("a categorical feature has distinct levels, one of them typical")
        return self

    @classmethod
    def of(cls, name: str, values: Floats, levels: tuple[str, ...] | None, special: tuple[float, ...] = ()) -> Self:
        """Describes a column of numbers, or of indices into `levels`. At least one is neither NaN nor `special`."""
        values = values[~np.isin(values, special)] if special else values
        typical = typical_value(values, categorical=levels is not None)
        if levels is not None:
            return cls(name=name, type="categorical", levels=levels, typical=levels[int(typical)])
        low, high = np.nanmin(values), np.nanmax(values)
        return cls(name=name, type="numeric", min=low, max=high, typical=typical, special=special)

    @property
    def typical_code(self) -> float:
        """The typical value as a matrix of values holds it."""
        return float(self.typical if self.levels is None else self.levels.index(str(self.typical)))


def typical_value(values: Floats, *, categorical: bool) -> float:
    """The median, or the commonest level's index. 0 for a column with no values, which is then constant."""
    present = values[~np.isnan(values)]
    if not len(present):
        return 0.0
    return float(np.bincount(present.astype(np.int64)).argmax() if categorical else np.median(present))
