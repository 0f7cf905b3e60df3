from typing import Annotated, Any

from fastapi import Query, Response

from app.routers.infrastructure.common import ModelRef, TheContext, example_of
from app.routers.infrastructure.route import new_router
from app.services.registry import exports
from app.services.registry.exports import Download
from oddsmith.sql import Dialect

router = new_router("Models", "/v1/models/{ref}")

_ZIP, _SQL, _CSV = "application/zip", "text/plain", "text/csv"


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/export", **_gives(_ZIP))
async def export_model(context: TheContext, ref: ModelRef) -> Response:
    """The version as one file. Types marked `carries_training_rows` hold customers' rows inside it."""
    return _attachment(await exports.model_file(context, ref), _ZIP)


@router.get("/export.sql", **_gives(_SQL))
async def export_sql(
    context: TheContext,
    ref: ModelRef,
    dialect: Annotated[Dialect, Query(description="The database to write for.", openapi_examples=example_of("sqlite"))],
    table: Annotated[str, Query(min_length=1, max_length=200, description="The table to score.")] = "applicants",
    schema: Annotated[str | None, Query(min_length=1, max_length=200, description="The table's schema.")] = None,
    prefix: Annotated[str, Query(max_length=50, description="Goes before the names of the added columns.")] = "",
) -> Response:
    """One SELECT that gives the table's columns with `probability` and `label`, and any `points` and `grade`.

    For two classes, and for every type that does not measure a row against stored rows or clusters."""
    return _attachment(await exports.sql(context, ref, dialect, [schema, table] if schema else [table], prefix), _SQL)


@router.get("/scorecard.csv", **_gives(_CSV))
async def export_scorecard(context: TheContext, ref: ModelRef) -> Response:
    """A scorecard's bins with their points, a line each."""
    return _attachment(await exports.scorecard(context, ref), _CSV)


def _attachment(download: Download, media_type: str) -> Response:
    """A file's name is made of a model's, which needs no quoting."""
    headers = {"Content-Disposition": f'attachment; filename="{download.filename}"'}
    return Response(download.content, headers=headers, media_type=media_type)
