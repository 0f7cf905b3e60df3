from typing import Annotated

from fastapi import Body, Path

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.schemas.evaluations import Comparison, ComparisonRequest
from app.services.analysis import comparisons
from app.services.jobs.submission import AnyJob
from app.services.registry import example

router = new_router("Comparisons", "/v1/comparisons")
ComparisonId = Annotated[str, Path(description="The `id` of a comparison: its job's `result.id`.")]
_EXAMPLE = {"models": [f"{example.MODEL}@1", f"{example.MODEL}@2"], "method": {"type": "cross_validation"}}


@router.post("", **starts_job(Comparison))
async def compare_models(
    start: StartJob, body: Annotated[ComparisonRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Ranks models on identical rows and folds, and says whether each one's gap to the best is more than noise.

    The example needs a second version: train again under the same name, with another classifier.
    """
    return await start(comparisons.start, body)


@router.get("")
def list_comparisons(context: TheContext, paging: ThePaging) -> Page[Comparison]:
    """Comparisons, newest first."""
    return comparisons.REPORTS.page(context, paging)


@router.get("/{comparison_id}")
def get_comparison(context: TheContext, comparison_id: ComparisonId) -> Comparison:
    """The ranking, with each model's metrics and its paired difference from the best."""
    return comparisons.REPORTS.get(context, comparison_id)


@router.delete("/{comparison_id}", status_code=204)
def delete_comparison(context: TheContext, caller: TheCaller, comparison_id: ComparisonId) -> None:
    """Removes a comparison. The models stay."""
    comparisons.REPORTS.delete(context, caller, comparison_id)
