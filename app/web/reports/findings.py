"""What the summary says is wrong with a model, beyond the warnings that were stored with it."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from app.schemas.decisions import MonitoringReport
from app.schemas.drift_checks import DriftCheck
from app.web import wording
from app.web.formats import counted, percent, some
from app.web.reports.contents import Report
from oddsmith.monitoring.periods import PeriodFigures

_CHANCE = 0.05
_STANDARD_ERRORS = 3
_GAP_THAT_MATTERS = 0.1


class Finding(NamedTuple):
    title: str
    words: str
    place: str
    """The id of the part of the report that shows it."""


def findings_of(report: Report) -> Iterator[Finding]:
    yield from _of_grades(report)
    for check in filter(_has_moved, report.drift_checks[:1]):
        yield Finding("Drift", f"In {check.dataset.name}, the rows checked last, {wording.drift(check)}.", "drift")
    for newest in report.monitoring_reports[:1]:
        yield from _of_periods(report, newest)


def _of_periods(report: Report, watched: MonitoringReport) -> Iterator[Finding]:
    periods = [period for period in watched.periods if report.alike_versions.intersection(period.versions)]
    for period in filter(_has_moved, periods[-1:]):
        yield Finding("Drift", f"In {period.period}, the last period monitored, {wording.drift(period)}.", "monitoring")
    for period in filter(_missed_its_outcomes, [period for period in periods if period.outcomes][-1:]):
        words = (
            f"In {period.period}, {percent(period.observed)} of {counted(period.outcomes, 'known outcome')} were "
            f"{watched.positive_class}, where {percent(period.expected)} were expected."
        )
        yield Finding("Outcomes differ", words, "monitoring")


def _of_grades(report: Report) -> Iterator[Finding]:
    """Each grade is a test, so the chance of a false alarm is shared out among them."""
    grades = (report.evaluation.grades if report.evaluation else None) or []
    if names := [it.name for it in grades if it.jeffreys_p is not None and it.jeffreys_p < _CHANCE / len(grades)]:
        words = f"More cases were {report.model.positive_class} than chance allows in grade {some(names)}."
        yield Finding("Grades too hopeful", words, "grades")


def _has_moved(found: DriftCheck | PeriodFigures) -> bool:
    return any(part.status != "stable" for part in (found.score, *found.features) if part)


def _missed_its_outcomes(period: PeriodFigures) -> bool:
    """Whether the gap is both beyond chance and large enough to matter."""
    if period.observed is None or period.expected is None:
        return False
    standard_error = sqrt(period.expected * (1 - period.expected) / period.outcomes)
    least = max(_STANDARD_ERRORS * standard_error, _GAP_THAT_MATTERS * period.expected)
    return abs(period.observed - period.expected) > least
