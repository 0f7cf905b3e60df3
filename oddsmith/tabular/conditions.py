"""A condition on a column, by which rows are chosen. It is data, never an expression."""

from typing import Literal, Self

from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, StrictStr, field_validator, model_validator

Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "missing", "present"]
Scalar = StrictBool | StrictInt | StrictFloat | StrictStr


class Condition(BaseModel, extra="forbid", allow_inf_nan=False):
    """A row with no value in the column meets only `missing`."""

    column: str = Field(description="The column's name.", examples=["balance"])
    op: Operator = Field(description="How a row's value is compared.", examples=[">="])
    value: Scalar | list[Scalar] | None = Field(
        default=None,
        description="A number, a level or an ISO date; a list of them for `in`; none for `missing` and `present`.",
        examples=[1000],
    )

    @field_validator("value", mode="before")
    @classmethod
    def _plain_values(cls, value: object) -> object:
        """One message, in place of one for each type that it might have been."""
        values = value if isinstance(value, list) else [] if value is None else [value]
        if not all(isinstance(each, str | int | float) for each in values):
            raise ValueError("give a number, a level or a date, or a list of them")
        return value

    @model_validator(mode="after")
    def _value_suits_operator(self) -> Self:
        if self.op in ("missing", "present"):
            if self.value is not None:
                raise ValueError(f"`{self.op}` takes no value")
        elif self.op == "in":
            if not isinstance(self.value, list) or not self.value:
                raise ValueError("`in` takes a list of one or more values")
        elif self.value is None or isinstance(self.value, list):
            raise ValueError(f"`{self.op}` takes one value; use `in` for a list, or `missing` for blanks")
        return self

    @property
    def values(self) -> list[Scalar]:
        return self.value if isinstance(self.value, list) else [] if self.value is None else [self.value]

    def __str__(self) -> str:
        return f"{self.column} {self.op}" + ("" if self.value is None else f" {self.value!r}")
