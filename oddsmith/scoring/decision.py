"""The one record of what was decided for a row. The reply, the log and the pages all show it."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

DecisionKind = Literal["approve", "refer", "decline"]
DECISIONS: tuple[DecisionKind, ...] = get_args(DecisionKind)
APPROVE, REFER, DECLINE = range(len(DECISIONS))


class Reason(BaseModel, frozen=True, defer_build=True):
    """Why a row was not approved, in words for a letter."""

    code: str = Field(description="A rule's name, or the code of a group of features.")
    text: str = Field(description="Its wording.")


class Decision(BaseModel, defer_build=True):
    """What a version makes of a row's probability. It has only the fields that the version gives."""

    points: int | None = Field(default=None, description="A scorecard's points: the sum of the row's bins'.")
    grade: str | None = Field(default=None, description="The row's grade, if the version has grades.")
    decision: DecisionKind | None = Field(default=None, description="The decision, if the version has a policy.")
    rules: list[str] | None = Field(default=None, description="The rules that were true or blank, in order.")
    offers: dict[str, float | str | None] | None = Field(default=None, description="By name; null on a decline.")
    reasons: list[Reason] | None = Field(default=None, description="At most four; none on an approval.")
