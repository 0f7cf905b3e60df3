"""What a monitoring report says of each period."""

import math
from typing import Literal

from pydantic import BaseModel, Field

from oddsmith.errors import Notice
from oddsmith.metrics.figures import Metrics
from oddsmith.metrics.outliers import Finding
from oddsmith.monitoring.drift import Stability, Status, status

MonitoringPlot = Literal["volume", "stability", "outcomes"]
_STANDARD_ERRORS = 3
_GAP_THAT_MATTERS = 0.1


class NamedStability(Stability):
    name: str = Field(description="The feature.")


class ClassRates(BaseModel):
    """How often one class was foreseen, and how often it came."""

    mean_probability: float | None = Field(description="Its mean probability, over all the rows that were scored.")
    observed: float | None = Field(description="Its share of the rows whose outcome is known.")
    expected: float | None = Field(description="Its mean probability over those same rows.")


class PeriodFigures(ClassRates):
    """One period. Its rates are the positive class's; above two classes they are null, and `classes` has them."""

    period: str = Field(description="Its name.", examples=["2025-01"])
    rows: int = Field(description="Its rows. In a log, an id counts once in a period, by its latest decision.")
    versions: dict[int, int] = Field(description="The rows by the version that answered them.")
    score: Stability | None = Field(description="Of the probability. Null if the versions have been deleted.")
    features: list[NamedStability] = Field(description="Of each feature, against its version's training rows.")
    approval_rate: float | None = Field(
        default=None, description="The share that a policy approved or, with none, that was not labelled positive."
    )
    referral_rate: float | None = Field(default=None, description="The share that a policy referred.")
    outcomes: int = Field(description="The scored rows whose outcome is known.")
    outcome_share: float = Field(description="`outcomes` over `rows`. Recent periods are usually incomplete.")
    classes: dict[str, ClassRates] = Field(description="The rates of each class.")
    metrics: Metrics | None = Field(description="Over the rows whose outcome is known; null if there is none.")
    finding: Finding | None = Field(
        default=None, description="Set where its outcomes are out of line with the other periods', as for a segment."
    )

    @property
    def status(self) -> Status:
        """That of the score or the feature that has moved most."""
        return status(max((part.psi for part in (self.score, *self.features) if part), default=0.0))

    @property
    def missed_its_outcomes(self) -> bool:
        """Whether `observed` differs from `expected` both beyond chance and by enough to matter."""
        if self.observed is None or self.expected is None:
            return False
        standard_error = math.sqrt(self.expected * (1 - self.expected) / self.outcomes)
        least = max(_STANDARD_ERRORS * standard_error, _GAP_THAT_MATTERS * self.expected)
        return abs(self.observed - self.expected) > least


class Timeline(BaseModel):
    positive_class: str | None = Field(description="With two classes, the one that the rates refer to.")
    periods: list[PeriodFigures] = Field(description="Those that have rows, oldest first.")
    warnings: list[Notice] = Field(description="What to know before trusting it.")
