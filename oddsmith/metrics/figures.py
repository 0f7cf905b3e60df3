"""The figures of merit, weighted where the rows have weights. One that is undefined on the rows judged is None."""

import math
from collections.abc import Sequence

from pydantic import BaseModel, Field

from oddsmith.arrays import Floats
from oddsmith.metrics.tally import Tally

Figures = dict[str, float | None]
_NOUNS = {"auc": "AUC", "gini": "Gini", "ks": "KS", "f1": "F1", "brier": "Brier score"}


class ClassMetrics(BaseModel):
    """One class against the rest."""

    sensitivity: float | None = Field(description="The share of the class's rows that are found; recall.")
    specificity: float | None = Field(description="The share of the other rows that are not given the class.")
    precision: float | None = Field(description="The share of the rows given the class that belong to it.")
    f1: float | None = Field(description="The harmonic mean of sensitivity and precision.")
    auc: float | None = Field(description="The area under the ROC curve; for a two-class SVM, that of its score.")
    gini: float | None = Field(description="2 × AUC − 1.")
    ks: float | None = Field(description="The largest lead of the true-positive rate over the false-positive rate.")
    average_precision: float | None = Field(description="The area under the precision–recall steps.")


class Metrics(ClassMetrics):
    """Figures about a class are the positive class's or, above two classes, macro averages over all of them."""

    error: float = Field(description="The share of rows given the wrong class.")
    accuracy: float = Field(description="1 − error.")
    balanced_accuracy: float | None = Field(description="The mean, over the classes, of the share of each found.")
    baseline_error: float = Field(description="The error of always answering the commonest class.")
    brier: float = Field(description="The mean squared error of the probability; above two classes, summed over them.")
    log_loss: float = Field(description="The mean of −log(probability of the true class), clipped at 1e-15.")


def measure(tally: Tally) -> Figures:
    """The fields of `Metrics`, as a plain dict: a bootstrap asks once for each sample."""
    totals = tally.totals.tolist()
    sizes, hits = [sum(row) for row in totals], [row[j] for j, row in enumerate(totals)]
    total = sum(sizes)
    by_class = [measure_class(tally, j) for j in tally.probabilities]
    return {name: _mean([figures[name] for figures in by_class]) for name in by_class[0]} | {
        "error": (total - sum(hits)) / total,
        "accuracy": sum(hits) / total,
        "balanced_accuracy": _mean([share(hit, size) for hit, size in zip(hits, sizes, strict=True)]),
        "baseline_error": (total - max(sizes)) / total,
        "brier": tally.brier.mean,
        "log_loss": tally.log_loss.mean,
    }


def measure_class(tally: Tally, j: int) -> Figures:
    """The fields of `ClassMetrics`."""
    true_positives, false_negatives, false_positives, true_negatives = outcomes(tally.totals, j)
    ranking = tally.ranking(j)
    auc, ks, average_precision = ranking.areas() if ranking.has_both else (None, None, None)
    return {
        "sensitivity": share(true_positives, true_positives + false_negatives),
        "specificity": share(true_negatives, true_negatives + false_positives),
        "precision": share(true_positives, true_positives + false_positives),
        "f1": share(2 * true_positives, 2 * true_positives + false_positives + false_negatives),
        "auc": auc,
        "gini": None if auc is None else 2 * auc - 1,
        "ks": ks,
        "average_precision": average_precision,
    }


def outcomes(table: Floats, j: int) -> tuple[float, float, float, float]:
    """True positives, false negatives, false positives and true negatives of a (J, J) table, for class j."""
    rows = table.tolist()
    by_label = [(row[j], sum(row[:j] + row[j + 1 :])) for row in rows]
    true_positives, false_negatives = by_label.pop(j)
    false_positives, true_negatives = map(sum, zip(*by_label, strict=True))
    return true_positives, false_negatives, false_positives, true_negatives


def loss(metric: str, value: float | None) -> float:
    """A figure turned so that less is better. An undefined one is the worst."""
    if value is None:
        return math.inf
    return value if metric in ("error", "brier", "log_loss") else -value


def in_words(metric: str) -> str:
    return _NOUNS.get(metric, metric.replace("_", " "))


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _mean(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if len(defined) == len(values) else None
