"""From predictions and the truth to an assessment: a confusion table, metrics, intervals and warnings."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from oddsmith.errors import Notice, listing, quote
from oddsmith.evaluation.intervals import Intervals, analytic_intervals, percentile_intervals
from oddsmith.metrics.figures import ClassMetrics, Figures, Metrics, in_words, measure, measure_class
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.tally import Confusion, Tally, WeightedConfusion
from oddsmith.scoring.model import Model
from oddsmith.training.cases import Cases

LABEL_WARNINGS = ("undefined_metric", "rare_class_missed")
_ALMOST_NONE = 0.1


class Assessment(BaseModel):
    """How a model did on some rows."""

    rows: int = Field(description="The distinct rows judged.")
    classes: list[str] = Field(description="The model's classes, in order.")
    positive_class: str | None = Field(description="Whose sensitivity, precision and curves these are.")
    threshold: float | None = Field(
        description="A row is called positive when its probability is above this. Null above two classes, and when "
        "each refit of an SVM labels by the sign of its own score."
    )
    confusion: Confusion = Field(description="`confusion[actual][predicted]`, over every prediction judged.")
    weighted_confusion: WeightedConfusion | None = Field(
        default=None, description="The same in sampling weights scaled to mean 1, if the rows have any."
    )
    effective_rows: float | None = Field(
        default=None, description="If the metrics are weighted, Kish's effective number of rows, which intervals use."
    )
    metrics: Metrics = Field(description="An undefined figure is null, and a warning says why.")
    intervals: Intervals = Field(description="A 95% interval for each metric, or null where it has none.")
    averaging: Literal["macro"] | None = Field(description="How `metrics` averages `per_class`, above two classes.")
    per_class: dict[str, ClassMetrics] | None = Field(description="Above two classes: each one against the rest.")
    warnings: list[Notice] = Field(description="What to know before trusting these figures.")


def assess_training(model: Model, cases: Cases, predictions: Predictions) -> Assessment:
    tally = Tally.of(model.classes, model.positive, cases.y, predictions, cases.weights)
    return assess(tally, [tally], model.threshold)


def assess(
    pooled: Tally,
    rounds: Sequence[Tally],
    threshold: float | None,
    *,
    bootstrapped: bool = False,
) -> Assessment:
    """`rounds` are the repeats, or the bootstrap samples, that `pooled` is made of."""
    figures = measure(pooled)
    classes, positive = pooled.classes, pooled.positive
    per_class = None
    if positive is None:
        per_class = {name: ClassMetrics.model_validate(measure_class(pooled, j)) for j, name in enumerate(classes)}
    return Assessment(
        rows=pooled.rows,
        classes=list(classes),
        positive_class=None if positive is None else classes[positive],
        threshold=None if positive is None else threshold,
        confusion=pooled.confusion(),
        weighted_confusion=pooled.weighted_confusion(),
        effective_rows=pooled.effective_rows if pooled.is_weighted else None,
        metrics=Metrics.model_validate(figures),
        intervals=percentile_intervals(pooled, rounds) if bootstrapped else analytic_intervals(pooled, figures, rounds),
        averaging="macro" if per_class else None,
        per_class=per_class,
        warnings=label_warnings(pooled, figures),
    )


def label_warnings(tally: Tally, figures: Figures) -> list[Notice]:
    """The warnings that depend on the threshold. Their codes are `LABEL_WARNINGS`."""
    return [*undefined_metrics(tally, figures), *_missed_classes(tally)]


def undefined_metrics(tally: Tally, figures: Figures) -> Iterator[Notice]:
    undefined = [in_words(name) for name, value in figures.items() if value is None]
    if not undefined:
        return
    sizes, called = tally.counts.sum(axis=1), tally.counts.sum(axis=0)
    causes = []
    if absent := [name for name, size in zip(tally.classes, sizes, strict=True) if not size]:
        causes.append(f"no row judged belongs to {listing(absent)}")
    if never_called := [tally.classes[j] for j in tally.probabilities if not called[j]]:
        causes.append(f"no row was predicted to be {listing(never_called)}")
    *first, last = undefined
    names = f"{', '.join(first)} or {last}" if first else last
    yield Notice(code="undefined_metric", message=f"There is no figure for {names}, as {' and '.join(causes)}.")


def _missed_classes(tally: Tally) -> Iterator[Notice]:
    sizes = tally.totals.sum(axis=1)
    remedy = (
        "Give it more weight with `priors` or `class_weights`, or rank rows by its probability."
        if tally.positive is None
        else "The model may still rank rows well: choose a threshold that suits the costs of its errors."
    )
    for name, size, found in zip(tally.classes, sizes, tally.totals.diagonal(), strict=True):
        if size < sizes.mean() and found < _ALMOST_NONE * size:
            yield Notice(
                code="rare_class_missed",
                message=f"Only {found / size:.1%} of the class {quote(name)} is found; it makes up "
                f"{size / sizes.sum():.1%} of the rows. {remedy}",
            )
