"""The points that curves are made of."""

from pydantic import BaseModel, Field

from oddsmith.evaluation.intervals import Interval


class Cut(BaseModel):
    threshold: float | None = Field(
        description="Rows with a probability above this are called positive. Null where rows at 0 are called too."
    )


class RocPoint(Cut):
    false_positive_rate: float = Field(description="1 − specificity.")
    true_positive_rate: float = Field(description="Sensitivity.")
    score: float | None = Field(
        default=None, exclude_if=lambda score: score is None, description="An SVM calls the rows scoring above this."
    )


class PrecisionRecallPoint(Cut):
    recall: float = Field(description="Sensitivity.")
    precision: float = Field(description="The share of the rows called that are positive.")


class LiftPoint(BaseModel):
    share: float = Field(description="The share of rows called, likeliest first.")
    gain: float = Field(description="The share of all positives that are among them.")
    lift: float = Field(description="Their rate of positives, over that of all rows.")
    rate: float = Field(description="Their rate of positives.")


class CalibrationPoint(BaseModel):
    mean_probability: float = Field(description="The mean prediction in a bin of similar predictions.")
    observed_rate: float = Field(description="The share of that bin that is positive.")
    interval: Interval = Field(description="Wilson's 95% interval for the observed rate.")
    count: int = Field(description="The predictions in the bin.")


class BandPoint(BaseModel):
    """A tenth of the rows, by probability. Where rows are judged many times, the counts are means over those times."""

    rows: int = Field(description="The rows in the band.")
    positives: int = Field(description="The positive rows among them.")
    min_probability: float = Field(description="The lowest probability in the band.")
    max_probability: float = Field(description="The highest.")
    mean_probability: float = Field(description="Their mean probability.")
    observed: float = Field(description="Their positive share.")
    observed_interval: Interval = Field(description="Wilson's 95% interval for that.")
    gain: float = Field(description="The share of all positives that are in this band or a riskier one.")


class WeightedOutcomes(BaseModel):
    """The four counts in sampling weights, scaled to mean 1."""

    true_positives: float = Field(description="Positives called.")
    false_negatives: float = Field(description="Positives not called.")
    false_positives: float = Field(description="Negatives called.")
    true_negatives: float = Field(description="Negatives not called.")


class ThresholdPoint(BaseModel):
    threshold: float = Field(description="Rows with a probability above this are called positive.")
    error: float = Field(description="The share of rows called wrongly.")
    sensitivity: float = Field(description="The share of positives called.")
    specificity: float = Field(description="The share of negatives not called.")
    precision: float | None = Field(description="The share of the rows called that are positive, if any are called.")
    true_positives: int = Field(description="Positives called.")
    false_negatives: int = Field(description="Positives not called.")
    false_positives: int = Field(description="Negatives called.")
    true_negatives: int = Field(description="Negatives not called.")
    approval_rate: float = Field(description="The share of rows not called.")
    approved_positive_rate: float | None = Field(description="The share of those that are positive, if there are any.")
    weighted: WeightedOutcomes | None = Field(default=None, description="Null if the rows have no weights.")


Point = RocPoint | PrecisionRecallPoint | LiftPoint | CalibrationPoint | ThresholdPoint | BandPoint
