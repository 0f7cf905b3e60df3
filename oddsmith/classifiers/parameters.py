"""Settings that several classifiers take."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, Strict, field_validator

from oddsmith.arrays import Floats
from oddsmith.classifiers.base import Classifier
from oddsmith.classifiers.design import Design
from oddsmith.errors import InvalidError, listing

PRIOR_SUM_TOLERANCE = 1e-6


def _whole(value: object) -> object:
    """JSON does not tell 5 from 5.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Number = Annotated[float, Strict()]
Positive = Annotated[float, Strict(), Field(gt=0)]
Count = Annotated[int, Strict(), Field(ge=1), BeforeValidator(_whole)]
Whole = Annotated[int, Strict(), Field(ge=0), BeforeValidator(_whole)]


def refuse_unknown_classes(setting: str, given: Iterable[str], classes: Mapping[str, int]) -> None:
    if unknown := [name for name in given if name not in classes]:
        raise InvalidError(
            f"invalid_{setting}",
            f"{setting} names {listing(unknown)}, which the target does not have. Its classes are {listing(classes)}.",
        )


class BayesClassifier(Classifier, frozen=True):
    """A classifier that weighs each class's density by its prior probability."""

    priors: dict[str, Positive] | None = Field(
        default=None, description="Each class's probability, summing to one. By default, the training shares."
    )

    @field_validator("priors")
    @classmethod
    def _sum_to_one(cls, priors: dict[str, float] | None) -> dict[str, float] | None:
        if priors is not None and abs((total := sum(priors.values())) - 1) > PRIOR_SUM_TOLERANCE * (1 + 1e-6):
            raise ValueError(f"priors must sum to 1, and these sum to {total:.8g}")
        return priors

    def check(self, class_counts: Mapping[str, int], columns: int) -> None:
        super().check(class_counts, columns)
        if self.priors is None:
            return
        refuse_unknown_classes("priors", self.priors, class_counts)
        if absent := [name for name in class_counts if name not in self.priors]:
            raise InvalidError(
                "invalid_priors",
                f"priors lacks {listing(absent)}. Give every class a probability, or leave priors out.",
            )

    def class_priors(self, design: Design) -> Floats:
        weights = design.counts if self.priors is None else np.array([self.priors[name] for name in design.classes])
        priors: Floats = weights / weights.sum()
        return priors

    def with_priors(self, design: Design) -> Self:
        shares = dict(zip(design.classes, self.class_priors(design).tolist(), strict=True))
        return self.model_copy(update={"priors": self.priors or shares})
