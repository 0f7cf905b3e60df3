"""The steps that a user can ask for on one feature."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StrictBool, StrictInt, model_validator

from oddsmith.tabular.spelling import level_key

_Number = Annotated[float, Field(strict=True, ge=-1e100, le=1e100)]
_Share = Annotated[float, Field(strict=True, ge=0, le=1)]


@dataclass(frozen=True)
class Traits:
    """What the checks, the resampling, the training form and the command line need to know of a step."""

    label: str
    entry: Literal["number", "numbers", "flag", "direction", "groups"]
    example: str = ""
    for_levels: bool = False
    learns: bool = True
    """Whether it depends on the training rows, so that each fold must fit its own."""
    reshapes: bool = False
    """Whether a classifier that takes whole features ignores it, since it finds each one's shape by itself."""


class Transform(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Steps for one feature, applied in this order. Each is fitted on the training rows, so inside every fold."""

    special: Annotated[tuple[_Number, ...] | None, Traits("Special values", "numbers", "-7, -8")] = Field(
        default=None,
        max_length=50,
        description="Values that are no quantity, such as -7 for no record. Each gains a 0/1 term or a bin, "
        "and is blank in an expression's arithmetic. The types that take features whole find them, unless it is given.",
    )
    clip: Annotated[tuple[_Share, ...] | None, Traits("Clip to quantiles", "numbers", "0.01, 0.99")] = Field(
        default=None, min_length=2, max_length=2, description="Hold numbers between these two training quantiles."
    )
    log: Annotated[StrictBool, Traits("Log", "flag", learns=False, reshapes=True)] = Field(
        default=False, description="Take sign(x)·ln(1 + |x|)."
    )
    spline: Annotated[StrictInt | None, Traits("Spline columns", "number", "4", reshapes=True)] = Field(
        default=None, ge=1, le=50, description="A natural cubic spline with this many columns, like R's `ns`."
    )
    cuts: Annotated[tuple[_Number, ...] | None, Traits("Cuts", "numbers", "24, 36", learns=False)] = Field(
        default=None,
        max_length=100,
        description="Rising bounds of bins that are closed on the right. On a card, [] gives the numbers one bin.",
    )
    pool: Annotated[float | None, Traits("Pool levels under", "number", "1%", for_levels=True)] = Field(
        default=None, strict=True, gt=0, lt=1, description="Levels under this share of the rows become `(other)`."
    )
    groups: Annotated[
        tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] | None,
        Traits("Groups of levels", "groups", "own, parents; rent", for_levels=True, learns=False),
    ] = Field(
        default=None,
        min_length=1,
        max_length=100,
        description="A scorecard's bins, each a list of levels. Levels that none names share one more.",
    )
    monotone: Annotated[Literal["increasing", "decreasing"] | None, Traits("Direction", "direction")] = Field(
        default=None,
        description="The way that the positive class's probability must move as the number rises. "
        "For `additive`, `blend`, `boosted_trees`, `scorecard` and `auto`.",
    )

    @model_validator(mode="after")
    def _steps_agree(self) -> Self:
        if self.spline and self.cuts:
            raise ValueError("give `spline` or `cuts`, not both")
        if self.pool and self.groups:
            raise ValueError("give `pool` or `groups`, not both")
        if len(named := [level_key(level) for group in self.groups or () for level in group]) > len(set(named)):
            raise ValueError("`groups` names a level more than once")
        for name, numbers in (("clip", self.clip), ("cuts", self.cuts)):
            if any(second <= first for first, second in pairwise(numbers or ())):
                raise ValueError(f"the numbers of `{name}` must rise")
        if self.special and len(set(self.special)) < len(self.special):
            raise ValueError("`special` names a code more than once")
        return self

    @property
    def steps(self) -> list[str]:
        """The names of the steps that are asked for."""
        return [name for name, setting in self if setting]

    @property
    def curve_columns(self) -> int:
        """How many columns take the place of a number, or 0 if it stays one."""
        return self.spline or len(self.cuts or ())


NO_TRANSFORM = Transform()
TRAITS = {name: it for name, field in Transform.model_fields.items() for it in field.metadata if isinstance(it, Traits)}
