"""A lending policy: the rules that approve, refer or decline, with offers and the wording of reasons."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from oddsmith.errors import listing
from oddsmith.scoring.expressions.tree import Expression
from oddsmith.scoring.inputs.features import Feature, FeatureType

# A table joins names with "; ".
_Code = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^;\x00]*$")]
_Wording = Annotated[str, Field(min_length=1, max_length=1000)]


class Rule(BaseModel, frozen=True, extra="forbid"):
    """A condition that declines or refers a row. A row for which it is blank is referred."""

    name: _Code = Field(description="What it is called in replies, and its reason's code.", examples=["AGE"])
    when: str = Field(description="The condition, as an expression.", examples=["model.probability > 0.3"])
    decision: Literal["decline", "refer"] = Field(description="What follows where it is true.")
    text: _Wording | None = Field(default=None, description="Its reason's wording. By default, its name.")


class ReasonGroup(BaseModel, frozen=True, extra="forbid"):
    """Features that make one reason, where the model's score is behind a decision."""

    code: _Code = Field(description="The reason's code.", examples=["R1"])
    text: _Wording = Field(description="Its wording in a letter.", examples=["Debt is high for the income"])
    features: tuple[str, ...] = Field(min_length=1, description="The features whose contributions it sums.")


class Policy(BaseModel, frozen=True, extra="forbid"):
    """Declines a row if a decline rule is true; else refers it if a refer rule is true or any rule is blank; else
    approves it. Expressions may read columns and `model.probability`, `.points`, `.grade` and `.doubtful`."""

    rules: tuple[Rule, ...] = Field(default=(), max_length=200, description="Their order changes no decision.")
    offers: dict[_Code, str] = Field(
        default={}, max_length=50, description="Expressions by name, worked out unless the row is declined."
    )
    reasons: tuple[ReasonGroup, ...] | None = Field(
        default=None,
        max_length=2000,
        description="Groups that hold each feature once. By default each feature is a reason, under its own name.",
    )
    columns: dict[str, FeatureType] = Field(
        default={}, max_length=200, description="The type of each column that is read and that the dataset lacks."
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = {"rule": [rule.name for rule in self.rules], "reason": [group.code for group in self.reasons or ()]}
        for kind, given in names.items():
            if repeated := [name for name, count in Counter(given).items() if count > 1]:
                raise ValueError(f"more than one {kind} is called {listing(repeated)}")
        return self

    @property
    def is_empty(self) -> bool:
        return not (self.rules or self.offers)


class ParsedPolicy(BaseModel, frozen=True, extra="forbid"):
    """A policy as a version keeps it. `inputs` are the fit's own, and then those that only the policy reads."""

    written: Policy
    rules: tuple[Expression, ...]
    offers: tuple[Expression, ...]
    inputs: tuple[Feature, ...]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        written = [rule.when for rule in self.written.rules], list(self.written.offers.values())
        if written != ([it.text for it in self.rules], [it.text for it in self.offers]):
            raise ValueError("a policy has a tree for each rule and offer")
        return self
