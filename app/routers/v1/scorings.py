from collections.abc import Iterator
from typing import Annotated, BinaryIO, Literal

import anyio
from fastapi import Body, Path, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from app.routers.infrastructure.common import StartJob, TheCaller, TheContext, ThePaging, example_of, starts_job
from app.routers.infrastructure.route import new_router
from app.schemas.common import Page
from app.schemas.scorings import Scoring, ScoringRequest
from app.services.jobs.submission import AnyJob
from app.services.registry import example
from app.services.serving import scorings

router = new_router("Scorings", "/v1/scorings")
ScoringId = Annotated[str, Path(description="The scoring's id.")]

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
_CHUNK_BYTES = 256 * 1024
_EXAMPLE = {"model": example.MODEL, "dataset": example.DATASET, "keep": ["default"], "top": 100}
_DOWNLOADS = {CSV: {"schema": {"type": "string"}}, PARQUET: {"schema": {"type": "string", "format": "binary"}}}


@router.post("", **starts_job(Scoring))
async def score_dataset(
    start: StartJob, body: Annotated[ScoringRequest, Body(openapi_examples=example_of(_EXAMPLE))]
) -> AnyJob:
    """Scores every row of a dataset. A faulty row gets its reason in the `error` column."""
    return await start(scorings.start, body)


@router.get("")
def list_scorings(
    context: TheContext,
    paging: ThePaging,
    model: Annotated[str | None, Query(description="Only those of this model's name, or `name@version`.")] = None,
) -> Page[Scoring]:
    """Stored scorings, newest first."""
    return scorings.REPORTS.page(context, paging, model)


@router.get("/{scoring_id}")
def get_scoring(context: TheContext, scoring_id: ScoringId) -> Scoring:
    """What was scored, and how many rows were faulty."""
    return scorings.REPORTS.get(context, scoring_id)


@router.get("/{scoring_id}/rows", response_class=Response, responses={200: {"content": _DOWNLOADS}})
async def download_scoring(
    context: TheContext,
    request: Request,
    scoring_id: ScoringId,
    file_format: Annotated[
        Literal["csv", "parquet"] | None, Query(alias="format", description="Overrides the `Accept` header.")
    ] = None,
) -> Response:
    """The scored rows as CSV, or as Parquet if `Accept` names it. No CSV cell runs as a formula in a spreadsheet."""
    if file_format == "parquet" or (file_format is None and "parquet" in request.headers.get("accept", "").lower()):
        path = await anyio.to_thread.run_sync(scorings.REPORTS.file, context, scoring_id)
        return FileResponse(path, media_type=PARQUET, filename=f"scoring-{scoring_id}.parquet")
    file = await scorings.open_csv(context, scoring_id)
    headers = {"Content-Disposition": f'attachment; filename="scoring-{scoring_id}.csv"'}
    return StreamingResponse(_chunks(file), media_type=CSV, headers=headers)


@router.delete("/{scoring_id}", status_code=204)
def delete_scoring(context: TheContext, caller: TheCaller, scoring_id: ScoringId) -> None:
    """Deletes a scoring and its rows."""
    scorings.REPORTS.delete(context, caller, scoring_id)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
