"""What the pages call the service's metrics, methods and events."""

from collections.abc import Iterable
from typing import NamedTuple

from app.schemas.access import AuditEntry
from app.schemas.common import DatasetId
from app.schemas.datasets import Dataset
from app.schemas.decisions import DecisionLog, MonitoringReport
from app.services.jobs.submission import AnyJob
from app.web.formats import counted, moment, percent, plain, some
from app.web.labels import FIELDS, label
from oddsmith.evaluation.methods import AnyMethod, Bootstrap, CrossValidation, Holdout, OnDataset, OnTraining, OutOfTime
from oddsmith.evaluation.segments import Segment
from oddsmith.monitoring.drift import Drift, FeatureStability
from oddsmith.monitoring.periods import NamedStability, PeriodFigures
from oddsmith.scoring.calibration import ModelCalibration
from oddsmith.scoring.transforms.settings import Transform


class Metric(NamedTuple):
    title: str
    meaning: str
    is_share: bool = False


METRICS = {
    "auc": Metric("AUC", "The chance that a positive case is ranked above a negative one. Guessing gives 0.5."),
    "gini": Metric("Gini", "The AUC on a scale where guessing gives 0 and a perfect ranking 1."),
    "ks": Metric("KS", "The widest gap between the shares of positives and of negatives above a threshold."),
    "average_precision": Metric("Average precision", "Precision, averaged over the positives in ranked order."),
    "error": Metric("Error", "Cases given the wrong class.", True),
    "baseline_error": Metric("Baseline error", "The error of always answering the commonest class.", True),
    "accuracy": Metric("Accuracy", "Cases given the right class.", True),
    "balanced_accuracy": Metric("Balanced accuracy", "Accuracy if every class were equally common.", True),
    "sensitivity": Metric("Sensitivity", "Positive cases that are found.", True),
    "specificity": Metric("Specificity", "Negative cases that are cleared.", True),
    "precision": Metric("Precision", "Cases called positive that are positive.", True),
    "f1": Metric("F1", "High only when both sensitivity and precision are."),
    "brier": Metric("Brier score", "How far the probabilities are from what happened. Lower is better."),
    "log_loss": Metric("Log loss", "The penalty for confident wrong answers. Lower is better."),
}
LEFT_OFF = {
    "no_information": "It tells too little of the outcome",
    "redundant": "It adds nothing to the other features",
    "wrong_sign": "Beside the others, it counts against its own evidence",
}
DECIDED = {"approve": "Approved", "refer": "Referred", "decline": "Declined"}
_RANKINGS = [(0.9, "very well"), (0.8, "well"), (0.7, "fairly well"), (0.0, "weakly")]
_DOINGS = {
    "evaluation": "Evaluating",
    "comparison": "Comparing",
    "calibration": "Calibrating",
    "drift_check": "Checking the drift of",
    "monitoring_report": "Monitoring",
    "log_snapshot": "Taking a snapshot of the log of",
    "scoring": "Scoring a file with",
    "replay": "Replaying past applications through",
}
_MAKINGS = {
    "model.trained": "trained",
    "model.imported": "imported",
    "model.derived": "made with a new threshold or grades",
    "model.calibrated": "made by calibration",
}


def method(how: AnyMethod, dataset: DatasetId) -> str:
    match how:
        case OnTraining():
            return "the training rows"
        case OnDataset():
            return f"the test dataset {dataset.name}"
        case OutOfTime():
            return f"the later rows, with {how.date_column} from {how.from_}"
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


def ranking(auc: float, interval: tuple[float, float] | None) -> str:
    """How well a model ranks, by the customary bands of AUC."""
    if (interval[0] if interval else auc) <= 0.5:
        return "no better than guessing"
    return next(words for least, words in _RANKINGS if auc >= least)


def moved(features: Iterable[FeatureStability | NamedStability]) -> str:
    """The features that are not stable, the worst first."""
    names = [it.name for it in sorted(features, key=lambda it: -it.psi) if it.status != "stable"]
    return some(names)


def drift(check: Drift | PeriodFigures) -> str:
    score = check.score.status if check.score else "not known"
    return f"the score is {score}, and {moved(check.features) or 'no feature'} moved"


def calibration(it: ModelCalibration) -> str:
    if it.method == "base_rate":
        return f"a base rate of {percent(it.rate, 2)}"
    return f"the outcomes in {it.dataset}, where the rate is {percent(it.rate, 2)}"


def segmentation(segment: Segment) -> str:
    """How a segment's column was divided, as in "opened, by quarter"."""
    if segment.kind == "period":
        return ", by ".join(segment.column.rsplit(":", 1))
    return segment.column + (", by fifths" if segment.kind == "quintile" else "")


def steps(transform: Transform) -> str:
    return "; ".join(f"{FIELDS[step]}: {plain(getattr(transform, step))}" for step in transform.steps)


def job(it: AnyJob) -> str:
    """Say what a job does, as in "Training default-risk"."""
    return f"{_DOINGS.get(it.kind, label(it.kind))} {some(it.models)}".strip()


def dataset(it: Dataset) -> str:
    """Enough to tell two uploads under one name apart."""
    return f"{it.name} ({counted(it.rows, 'row')}, {moment(it.created_at)})"


def log(it: DecisionLog) -> str:
    held = f"holds {counted(it.rows, 'decision')} and {counted(it.outcomes, 'outcome')}"
    if it.recording:
        return f"The decision log is recording, and {held}."
    return f"The decision log is stopped, and {held}." if it.id_column else "Decisions are not being logged."


def watched(report: MonitoringReport) -> str:
    return f"{f'the dataset {report.dataset.name}' if report.dataset else 'the decision log'} by {report.period}"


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
        case "log.started":
            return f"Decisions were logged from then on, by {details['id_column']}"
        case "log.stopped":
            return "The logging of decisions was stopped"
        case "log.erased":
            return "An id was erased from the log"
        case _:
            return f"Version {details['version']} was {_MAKINGS[entry.action]}"
