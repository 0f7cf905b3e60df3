"""What a screening is asked, and what it finds."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from oddsmith.classifiers.additive.additive import Additive
from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training import checks
from oddsmith.training.derived import check_derived

Flag = Literal["possible_leak", "suspected_codes", "identifier", "sensitive", "unstable"]


class ScreeningSpec(BaseModel, extra="forbid"):
    """A two-class target, against which every other column is weighed alone."""

    target: str = Field(description="The column to predict.", examples=["default"])
    positive_class: str | int | None = Field(default=None, description="The bad class, chosen as in training.")
    derive: dict[Annotated[str, Field(min_length=1, max_length=200)], str] = Field(
        default={}, max_length=200, description="Further columns, as in training. One may be the target.", examples=[{}]
    )
    weight_column: str | None = Field(default=None, description="A column of positive sampling weights.")
    exclude: list[str] = Field(default=[], description="Columns not to screen.", examples=[[]])
    categorical: list[str] = Field(default=[], description="Numeric columns to be treated as levels.", examples=[[]])
    protected: list[str] = Field(
        default=[], description="Columns that may never be features, and so are not screened.", examples=[[]]
    )
    date_column: str | None = Field(
        default=None, description="When each row arose. It adds `periods`, and the flag `unstable`."
    )
    period: Literal["day", "week", "month", "quarter", "year"] | None = Field(
        default=None, description="By default the month; the quarter over three years, and the year over nine."
    )

    def recipe(self) -> Recipe:
        """Returns a recipe that reads the rows as a training would, blanks and all."""
        shared = self.model_dump(include=set(ScreeningSpec.model_fields) & set(Recipe.model_fields))
        shared["exclude"] += [self.date_column] if self.date_column else []
        return Recipe(**shared, classifier=Additive())


class ScreenedColumn(BaseModel):
    name: str = Field(description="The column.")
    information_value: float = Field(description="Of its bins: under 0.02 is useless alone, and over 0.3 is strong.")
    auc: float = Field(description="Of its bins, on these same rows.")
    bins: list[dict[str, JsonValue]] = Field(description="As on a card, less the points. An identifier has none.")
    similar_to: list[str] = Field(default=[], description="The stronger columns that nearly repeat it.")
    flags: list[Flag] = Field(description="What to look into before using it.")
    notes: list[str] = Field(description="A sentence for each flag.")


class PeriodCount(BaseModel):
    period: str = Field(description="Its name.", examples=["2025-01"])
    rows: int = Field(description="Its rows that have a target.")
    positives: int = Field(description="Those of the positive class.")


class Screened(BaseModel):
    target: str = Field(description="The column to predict.")
    positive_class: str = Field(description="The class that `positives` counts.")
    rows: int = Field(description="The rows that have a target.")
    positives: int = Field(description="Those of the positive class.")
    columns: list[ScreenedColumn] = Field(description="Strongest first, by information value.")
    periods: list[PeriodCount] | None = Field(description="With a `date_column`, the periods, oldest first.")
    warnings: list[Notice] = Field(description="What to know before trusting it.")


def check(spec: ScreeningSpec, columns: Sequence[Column], rows: int, limits: Limits, blanks: Iterable[str]) -> None:
    """Refuses what the dataset's profile alone shows to be wrong. `blanks` are its words for a missing value."""
    by_name = {column.name: column for column in check_derived(spec.recipe(), columns)}
    if (target := by_name.get(spec.target)) and target.distinct and target.distinct <= limits.max_classes:
        check_two_classes(spec.target, target.distinct)
    checks.check(spec.recipe(), columns, rows, limits, blanks)
    if spec.period and not spec.date_column:
        raise InvalidError("date_column_required", "`period` divides the rows by date, so name the `date_column` too.")
    if spec.date_column and by_name[spec.date_column].type != "date":
        raise InvalidError(
            "not_a_date",
            f"The `date_column` {quote(spec.date_column)} does not hold dates. Name one that does, or upload it with "
            "`types` as `date`.",
        )


def check_two_classes(target: str, classes: int) -> None:
    if classes > 2:
        raise InvalidError(
            "needs_two_classes",
            f"A screening is for two classes, and {quote(target)} has {classes}. Merge them into two with `derive`.",
        )
