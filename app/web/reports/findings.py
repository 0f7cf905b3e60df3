"""What the summary says is wrong with a model, beyond the warnings that were stored with it."""

from collections.abc import Iterator
from typing import NamedTuple

from app.schemas.decisions import MonitoringReport
from app.web import wording
from app.web.formats import counted, fixed, percent, some
from app.web.reports.contents import Report
from oddsmith.evaluation.segments import Segment
from oddsmith.monitoring.periods import PeriodFigures

_CHANCE = 0.05
_MOST_OF_A_KIND = 3


class Finding(NamedTuple):
    title: str
    words: str
    place: str
    """The id of the part of the report that shows it."""


def findings_of(report: Report) -> list[Finding]:
    checks = _of_direction, _of_segments, _of_impact, _of_grades, _of_drift, _of_periods
    return [finding for check in checks for finding in check(report)]


def _of_direction(report: Report) -> Iterator[Finding]:
    if report.is_upside_down:
        model = report.model
        (bad,) = (name for name in model.classes if name != model.positive_class)
        result = (
            "the riskiest get the most points"
            if "characteristics" in model.summary
            else "the riskiest get the best grade"
        )
        words = (
            f"Its positive class, {model.positive_class}, is the good outcome. So {result}, and “approved” in this "
            f"report means answered {bad}. Do not lend by it: train it again with {bad} as the positive class."
        )
        yield Finding("Upside down", words, "fit" if "characteristics" in model.summary else "grades")


def _of_segments(report: Report) -> Iterator[Finding]:
    def in_words(it: Segment) -> str:
        if it.finding == "weak":
            return f"In {_name(it)}, it ranks cases less well than elsewhere: the AUC is {fixed(it.metrics.auc)}."
        return (
            f"In {_name(it)}, {percent(it.observed)} of {counted(it.rows, 'row')} were {report.model.positive_class}, "
            f"where {percent(it.mean_probability)} were expected."
        )

    if found := [segment for segment, _ in report.outlying_segments]:
        said = [in_words(it) for it in found[:_MOST_OF_A_KIND]]
        if others := found[_MOST_OF_A_KIND:]:
            said.append(f"Also out of line: {some([_name(it) for it in others])}.")
        yield Finding("Segment differs", " ".join([*said, "Find out what is different there."]), "segments")


def _of_impact(report: Report) -> Iterator[Finding]:
    if found := [it for segments in report.segments.values() for it in segments if report.has_low_impact(it)]:
        ratios = some([f"{fixed(it.impact_ratio, 2)} for {_name(it)}" for it in found])
        words = f"The impact ratio is under 0.8: {ratios}. That is a figure to look into, and no legal verdict."
        yield Finding("Approval differs", words, "segments")


def _of_grades(report: Report) -> Iterator[Finding]:
    """Each grade is a test, so the chance of a false alarm is shared out among them."""
    grades = (report.evaluation.grades if report.evaluation and not report.has_intended_gap else None) or []
    if names := [it.name for it in grades if it.jeffreys_p is not None and it.jeffreys_p < _CHANCE / len(grades)]:
        words = f"More cases were {report.model.positive_class} than chance allows in grade {some(names)}."
        yield Finding("Grades too hopeful", words, "grades")


def _of_drift(report: Report) -> Iterator[Finding]:
    for check in report.drift_checks[:1]:
        if check.status != "stable":
            yield Finding("Drift", f"In {check.dataset.name}, the rows checked last, {wording.drift(check)}.", "drift")


def _of_periods(report: Report) -> Iterator[Finding]:
    """Reads the newest report on the log, and the newest on a dataset."""
    newest = {it.dataset is None: it for it in reversed(report.monitoring_reports)}
    for watched in newest.values():
        periods = report.periods_answered(watched)
        if (last := periods[-1]).status != "stable":
            yield Finding("Drift", f"In {last.period}, the last period monitored, {wording.drift(last)}.", "monitoring")
        known = [period for period in periods if period.outcomes]
        if off := [it for it in known if it.finding or (it is known[-1] and it.missed_its_outcomes)]:
            said = [_outcomes_in_words(watched, period) for period in off[-_MOST_OF_A_KIND:]]
            if earlier := off[:-_MOST_OF_A_KIND]:
                said.append(f"Also out of line: {some([period.period for period in earlier])}.")
            yield Finding("Outcomes differ", " ".join(said), "monitoring")


def _outcomes_in_words(watched: MonitoringReport, period: PeriodFigures) -> str:
    if period.finding == "weak" and period.metrics:
        return f"In {period.period}, it ranked cases less well than in the others: AUC {fixed(period.metrics.auc)}."
    return (
        f"In {period.period}, {percent(period.observed)} of {counted(period.outcomes, 'known outcome')} were "
        f"{watched.positive_class}, where {percent(period.expected)} were expected."
    )


def _name(segment: Segment) -> str:
    return segment.value if segment.kind == "period" else f"{segment.column} {segment.value}"
