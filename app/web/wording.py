"""What the pages call the service's metrics, methods and events."""

from functools import cache
from typing import NamedTuple

from app.classifiers import catalogue
from app.evaluation.methods import AnyMethod, Bootstrap, CrossValidation, Holdout, OnDataset, OnTraining
from app.modelling.monitoring.drift import Drift
from app.schemas.access import AuditEntry
from app.schemas.common import DatasetId
from app.web.formats import counted


class Metric(NamedTuple):
    title: str
    meaning: str
    is_share: bool = False


METRICS = {
    "auc": Metric("AUC", "The chance that a positive case is ranked above a negative one. Guessing gives 0.5."),
    "gini": Metric("Gini", "2 × AUC − 1. Guessing gives 0."),
    "ks": Metric("KS", "The widest gap between the shares of positives and of negatives above a threshold."),
    "average_precision": Metric("Average precision", "Precision, averaged over the positives in ranked order."),
    "error": Metric("Error", "Cases given the wrong class.", True),
    "baseline_error": Metric("Baseline error", "The error of always answering the commonest class.", True),
    "accuracy": Metric("Accuracy", "Cases given the right class.", True),
    "balanced_accuracy": Metric("Balanced accuracy", "Accuracy if every class were equally common.", True),
    "sensitivity": Metric("Sensitivity", "Positive cases that are found.", True),
    "specificity": Metric("Specificity", "Negative cases that are cleared.", True),
    "precision": Metric("Precision", "Cases called positive that are positive.", True),
    "f1": Metric("F1", "The harmonic mean of sensitivity and precision."),
    "brier": Metric("Brier score", "The mean squared error of the probabilities. Lower is better."),
    "log_loss": Metric("Log loss", "The penalty for confident wrong answers. Lower is better."),
}
MISSING = {
    "drop": "Leave out incomplete rows",
    "impute": "Fill in the median or commonest level",
    "error": "Refuse incomplete rows",
}
_MAKINGS = {"model.trained": "trained", "model.imported": "imported", "model.derived": "made with a new threshold"}


@cache
def classifiers() -> dict[str, catalogue.ClassifierInfo]:
    return {info.type: info for info in catalogue.describe()}


def method(how: AnyMethod, dataset: DatasetId) -> str:
    match how:
        case OnTraining():
            return "the training rows"
        case OnDataset():
            return f"the test dataset {dataset.name}"
        case Holdout():
            return f"a {100 * how.fraction:g}% holdout"
        case Bootstrap():
            return f"{how.samples:,} bootstrap samples"
        case CrossValidation(fold_column=None):
            grouped = "" if how.group_column is None else f", grouped by {how.group_column}"
            repeated = f", repeated {how.repeats} times" if how.repeats > 1 else ""
            return f"{how.fold_count}-fold cross-validation{grouped}{repeated}"
        case CrossValidation():
            return f"cross-validation on the folds in {how.fold_column}"
        case _:
            return "leave-one-out cross-validation"


def drift(check: Drift) -> str:
    moved = sum(feature.status != "stable" for feature in check.features)
    return (
        f"the score is {check.score.status}, and {moved or 'none'} of {counted(len(check.features), 'feature')} moved"
    )


def event(entry: AuditEntry) -> str:
    details = entry.details
    match entry.action:
        case "model.promoted":
            before = f", in place of version {details['previous']}" if details["previous"] else ""
            return f"Version {details['version']} became {details['alias']}{before}"
        case "model.deleted":
            return f"Deleted: version {', '.join(map(str, details['versions']))}"
        case "alias.deleted":
            return f"The alias {details['alias']} was removed from version {details['version']}"
        case _:
            return f"Version {details['version']} was {_MAKINGS[entry.action]}"
