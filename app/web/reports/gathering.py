"""Fetching everything that a model's report says, for the page and for the file alike."""

import anyio

from app.schemas.common import Paging
from app.schemas.models import ModelVersion
from app.services.access import audit, callers
from app.services.analysis import drift_checks, evaluations, plots, replays
from app.services.analysis.lineage import Lineage
from app.services.context import Context
from app.services.decisions import log
from app.services.registry import datasets, models
from app.services.registry.abilities import abilities_of
from app.services.registry.promotion import contract_warnings
from app.web.forms import picked
from app.web.reports import evidence
from app.web.reports.contents import Report, View
from app.web.reports.slider import threshold_slider
from oddsmith.errors import InvalidError, Notice
from oddsmith.evaluation.curve_points import BandPoint
from oddsmith.evaluation.curves import CurveName

_REPLAYS_LISTED = 5
# A dataset or a key may share the model's name, and retention writes an entry every hour.
_EVENTS = [
    *(f"model.{deed}" for deed in ("trained", "imported", "derived", "calibrated", "promoted", "deleted")),
    *("alias.deleted", "log.started", "log.stopped", "log.erased"),
]


async def gather(context: Context, reference: str, view: View) -> Report:
    """Reads what is stored, then has child processes work out the rest."""
    report = await anyio.to_thread.run_sync(read_stored, context, reference, view)
    model = report.model
    report.abilities = await context.helpers.run(abilities_of, context, model.reference)
    # An evaluation may be another version's, or a what-if at another threshold. The report is always of this one.
    if (shown := report.evaluation) and (shown.model.version, shown.threshold) != (model.version, model.threshold):
        report.evaluation = await context.helpers.run(evaluations.restated, context, shown.id, model.reference)
    if report.evaluation and report.curve_choices and model.threshold is not None:
        report.slider = await threshold_slider(context, report.evaluation, model.threshold)
        bands = await evaluations.curve(context, report.evaluation.id, CurveName.BANDS)
        report.bands = [it for it in bands.points if isinstance(it, BandPoint)]
    numeric = report.abilities.numeric_features
    if len(numeric) == 2:
        report.axes = numeric[0], numeric[1]
    elif len(numeric) > 2:
        x, y = (picked(numeric, position, "feature") if position else None for position in (view.x, view.y))
        report.axes = await context.helpers.run(plots.boundary_axes, context, model.reference, x, None if y == x else y)
    return report


def read_stored(context: Context, reference: str, view: View) -> Report:
    with context.store.read() as session:
        model = models.as_reply(session, models.find_any(session, reference))
    lineage = Lineage.of(context, model)
    judged = evidence.evaluations_of(context, lineage.same_probabilities, model, lineage.same_policy)
    evaluation = evaluations.REPORTS.get(context, view.evaluation) if view.evaluation else next(iter(judged), None)
    if evaluation and evaluation.model not in lineage.same_probabilities:
        raise InvalidError(
            "other_model", f"That evaluation is of {evaluation.model.reference}, not of {model.reference}."
        )
    before_calibration = evidence.evaluations_of(context, lineage.same_ranking, model)
    watched = evidence.monitoring_reports(context, lineage.same_probabilities)
    return Report(
        view=view,
        model=model,
        dataset=datasets.get(context, model.dataset.id)
        if model.dataset and callers.current().sees(model.dataset.name)
        else None,
        alike_versions={it.version for it in lineage.same_probabilities},
        calibrated_from=lineage.calibrated_from,
        evaluation=evaluation,
        evaluations=judged,
        before_calibration=next(filter(evidence.is_out_of_sample, before_calibration), None),
        drift_checks=evidence.newest(context, drift_checks.REPORTS, lineage.same_probabilities),
        monitoring=next((it for it in watched if it.id == view.monitoring), next(iter(watched), None)),
        monitoring_reports=watched,
        replays=replays.REPORTS.page(context, Paging(limit=_REPLAYS_LISTED), model.reference).items,
        log=log.get(context, model.reference),
        versions=models.list_briefs(context, Paging(limit=evidence.LISTED), model.name),
        promotion_warnings=_promotion_warnings(context, model),
        trail=audit.list_entries(context, Paging(limit=200), model.name, _EVENTS),
    )


def _promotion_warnings(context: Context, model: ModelVersion) -> list[Notice]:
    if model.live_version in (None, model.version):
        return []
    live = models.get(context, model.name)
    return contract_warnings(models.LIVE, live.version, dict(live), dict(model))
