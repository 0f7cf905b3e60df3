"""Rating grades: named bands of the positive class's probability."""

from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from oddsmith.errors import quote


class Grade(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A row gets the first grade whose maximum is not below its probability."""

    name: str = Field(min_length=1, max_length=100, description="What the grade is called.", examples=["A"])
    max_probability: float = Field(strict=True, ge=0, le=1, description="The highest probability that it takes.")


def _cover_every_probability(grades: tuple[Grade, ...]) -> tuple[Grade, ...]:
    for first, second in pairwise(grades):
        if second.max_probability <= first.max_probability:
            raise ValueError(
                f"grades must rise, but {quote(second.name)} ends at {second.max_probability:g}, "
                f"after {quote(first.name)} at {first.max_probability:g}"
            )
    if grades and grades[-1].max_probability != 1:
        raise ValueError(f"the last grade, {quote(grades[-1].name)}, must end at 1, so that every row has a grade")
    if len({grade.name for grade in grades}) < len(grades):
        raise ValueError("each grade needs a name of its own")
    return grades


Grades = Annotated[tuple[Grade, ...], Field(max_length=100), AfterValidator(_cover_every_probability)]
