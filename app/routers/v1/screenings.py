from typing import Annotated

from fastapi import Body, Path, Query

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.schemas.screenings import Screening, ScreeningRequest
from app.services.analysis import screenings
from app.services.jobs.submission import AnyJob
from app.services.registry import example

router = new_router("Screenings", "/v1/screenings")
ScreeningId = Annotated[str, Path(description="The `id` of a screening: its job's `result.id`.")]
_EXAMPLE = {"dataset": example.DATASET, "target": "default"}


@router.post("", **starts_job(Screening))
async def screen_columns(
    start: StartJob, body: Annotated[ScreeningRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Ranks a dataset's columns by what each tells of the outcome, and flags leaks, codes and sensitive columns."""
    return await start(screenings.start, body)


@router.get("")
def list_screenings(
    context: TheContext,
    paging: ThePaging,
    dataset: Annotated[str | None, Query(description="Only those of this dataset, by its id or name.")] = None,
) -> Page[Screening]:
    """Screenings, newest first."""
    return screenings.page(context, paging, dataset)


@router.get("/{screening_id}")
def get_screening(context: TheContext, screening_id: ScreeningId) -> Screening:
    """One screening's columns, strongest first."""
    return screenings.REPORTS.get(context, screening_id)


@router.delete("/{screening_id}", status_code=204)
def delete_screening(context: TheContext, caller: TheCaller, screening_id: ScreeningId) -> None:
    """Deletes a screening. The dataset stays."""
    screenings.REPORTS.delete(context, caller, screening_id)
