"""Choosing models to compare, and reading the ranking."""

from collections import defaultdict
from typing import Annotated, get_args

from fastapi import Query, Request, Response

from app.routers.infrastructure.common import TheContext
from app.schemas.common import Paging
from app.schemas.evaluations import Comparison, ComparisonRequest
from app.schemas.models import ModelBrief, ModelVersion
from app.services.analysis import comparisons
from app.services.context import Context
from app.services.registry import datasets, models
from app.web import judging
from app.web.forms import Fields, TheFields, TheSender, validated
from app.web.jobs import watch
from app.web.rendering import render
from app.web.reports.evidence import fairest_first
from app.web.route import new_page_router
from oddsmith.errors import InvalidError, Notice, OddsmithError
from oddsmith.evaluation.comparison import RankingMetric

router = new_page_router()

_NAMES = Paging(limit=50)
_VERSIONS_OF_EACH = Paging(limit=5)


@router.get("/compare")
def show_choice(context: TheContext, request: Request, model: Annotated[str | None, Query()] = None) -> Response:
    """A challenger comes ticked with the live version. Only a test dataset can judge models of different datasets."""
    ticked = [models.get(context, model)] if model else []
    if ticked and ticked[0].live_version not in (None, ticked[0].version):
        ticked.append(models.get(context, ticked[0].name))
    chosen = [("models", version.reference) for version in ticked]
    if len({version.dataset and version.dataset.sha256 for version in ticked}) > 1:
        chosen.append(("method", "test"))
    return _form(context, request, Fields(chosen), ticked)


@router.post("/compare")
def compare(context: TheContext, caller: TheSender, request: Request, fields: TheFields) -> Response:
    asked = {"models": fields.getlist("models"), "metric": fields.get("metric")}
    try:
        if len(fields.getlist("models")) < 2:
            raise InvalidError("too_few_models", "Tick at least two models.")
        return watch(comparisons.start(context, caller, validated(ComparisonRequest, asked | judging.trial_of(fields))))
    except OddsmithError as error:
        return _form(context, request, fields, [], error)


@router.get("/comparisons/{comparison_id}")
def show_comparison(context: TheContext, request: Request, comparison_id: str) -> Response:
    comparison = comparisons.REPORTS.get(context, comparison_id)
    return render(
        request,
        "comparison.html",
        comparison=comparison,
        shared_warnings=_shared_warnings(comparison),
        has_curves=bool(comparisons.roc_lines(context, comparison_id)),
    )


def _shared_warnings(comparison: Comparison) -> dict[tuple[str, ...], list[Notice]]:
    """Returns each of the models' warnings once, under the models that drew it."""
    found = defaultdict(list)
    for warning in dict.fromkeys(warning for it in comparison.ranking for warning in it.warnings):
        found[tuple(it.model.reference for it in comparison.ranking if warning in it.warnings)].append(warning)
    return found


def _form(
    context: Context, request: Request, fields: Fields, ticked: list[ModelVersion], error: OddsmithError | None = None
) -> Response:
    """Offers each model's newest versions and its live one."""
    offered: list[ModelBrief | ModelVersion] = list(ticked)
    for newest in models.list_briefs(context, _NAMES).items:
        recent = models.list_briefs(context, _VERSIONS_OF_EACH, newest.name).items
        offered += recent
        if newest.live_version not in [None, *(version.version for version in recent)]:
            offered.append(models.get(context, newest.name))
    stored = datasets.list_datasets(context, Paging()).items
    trained_on = {version.dataset.id for version in offered if version.dataset}
    seen = {version.dataset.sha256 for version in ticked if version.dataset}
    tests = fairest_first([it for it in stored if it.sha256 not in seen], offered)
    tests.sort(key=lambda it: any(version.target not in it.column_names for version in ticked))
    return render(
        request,
        "compare.html",
        error,
        fields=fields,
        versions=list({version.reference: version for version in offered}.values()),
        choices=judging.choices([it for it in stored if it.id in trained_on], tests, {it.target for it in offered}),
        metrics=get_args(RankingMetric),
        earlier=comparisons.REPORTS.page(context, Paging(limit=20)).items,
    )
