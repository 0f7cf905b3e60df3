"""The record of a grid search."""

from pydantic import BaseModel, Field

from oddsmith.scoring.recipe import GridValue, TuningMetric


class GridPoint(BaseModel, frozen=True, allow_inf_nan=False):
    """One combination of a grid."""

    settings: dict[str, GridValue] = Field(description="The value of each tuned setting.")
    value: float | None = Field(description="The metric over the pooled held-out predictions. Null if a fit failed.")
    error: str | None = Field(default=None, description="Why this combination could not be fitted.")


class Tuning(BaseModel, frozen=True):
    """What was tried and what was chosen. The winner's figure is optimistic: evaluate the model for an honest one."""

    metric: TuningMetric = Field(description="What was optimised.")
    folds: int = Field(description="Folds of the cross-validation, the same for every combination.")
    chosen: dict[str, GridValue] = Field(description="The best combination; of equals, the first in the grid.")
    trials: list[GridPoint] = Field(description="Every combination, in the grid's order.")
