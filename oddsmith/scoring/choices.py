"""The record of what a search kept and what it tried."""

from pydantic import BaseModel, Field


class Selected(BaseModel, frozen=True, extra="forbid"):
    """What became of one candidate feature."""

    feature: str = Field(description="The candidate.")
    kept: bool = Field(description="Whether the version uses it.")
    reason: str = Field(description="Why, in words.")


class LeaderboardEntry(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A classifier that `auto` tried, judged on rows held out within training."""

    type: str = Field(description="Its type.")
    auc: float | None = Field(description="Its AUC on those rows.")
    log_loss: float | None = Field(description="Its log loss on those rows.")
    chosen: bool = Field(description="Whether the version is this one.")
    note: str | None = Field(default=None, description="Why the choice is not simply the lowest log loss.")
