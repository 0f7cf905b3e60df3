"""What a version's report comes to, for a list of models."""

from typing import NamedTuple

from app.services.context import Context
from app.web.labels import label
from app.web.reports.contents import View
from app.web.reports.findings import findings_of
from app.web.reports.gathering import read_stored


class Standing(NamedTuple):
    auc: float | None
    """Out of sample."""
    findings: list[str]
    """The titles of what its summary says is wrong."""


def standing(context: Context, reference: str) -> Standing:
    report = read_stored(context, reference, View())
    ranked = report.evaluation if report.is_out_of_sample else report.before_calibration
    titles = [*(it.title for it in findings_of(report)), *(label(it.code) for it in report.faults)]
    return Standing(ranked.metrics.auc if ranked else None, list(dict.fromkeys(titles)))
