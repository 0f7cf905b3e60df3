from typing import Annotated

from fastapi import Body, Path, Query

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.schemas.drift_checks import DriftCheck, DriftRequest
from app.services.analysis import drift_checks
from app.services.jobs.submission import AnyJob
from app.services.registry import example

router = new_router("Drift checks", "/v1/drift-checks")
CheckId = Annotated[str, Path(description="The drift check's id.")]
_EXAMPLE = {"model": example.MODEL, "dataset": example.DATASET}


@router.post("", **starts_job(DriftCheck))
async def check_drift(
    start: StartJob, body: Annotated[DriftRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """The population stability of the score and of each feature. New levels and missing values are counted."""
    return await start(drift_checks.start, body)


@router.get("")
def list_drift_checks(
    context: TheContext,
    paging: ThePaging,
    model: Annotated[str | None, Query(description="Only those of this model's name, or `name@version`.")] = None,
) -> Page[DriftCheck]:
    """Stored drift checks, newest first."""
    return drift_checks.REPORTS.page(context, paging, model)


@router.get("/{check_id}")
def get_drift_check(context: TheContext, check_id: CheckId) -> DriftCheck:
    """One drift check's indices."""
    return drift_checks.REPORTS.get(context, check_id)


@router.delete("/{check_id}", status_code=204)
def delete_drift_check(context: TheContext, caller: TheCaller, check_id: CheckId) -> None:
    """Deletes a drift check."""
    drift_checks.REPORTS.delete(context, caller, check_id)
