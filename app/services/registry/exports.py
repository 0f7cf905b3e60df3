"""Taking a version away: as a model file, as SQL, or as a scorecard's table."""

from typing import NamedTuple

import anyio

from app.schemas.models import ModelVersion
from app.services.context import Context
from app.services.registry import loading, models
from oddsmith.errors import InvalidError
from oddsmith.scoring.model import Model
from oddsmith.scoring.model_file import archive
from oddsmith.sql import Dialect

_CARD_COLUMNS = ("label", "lower", "upper", "rows", "positives", "weight_of_evidence", "points")


class Download(NamedTuple):
    content: bytes
    filename: str


async def model_file(context: Context, reference: str) -> Download:
    version = await anyio.to_thread.run_sync(models.get, context, reference)
    return Download(await context.helpers.run(_model_file, context, version.reference), _filename(version, "oddsmith"))


async def sql(context: Context, reference: str, dialect: Dialect, table: list[str], prefix: str) -> Download:
    version = await anyio.to_thread.run_sync(models.get, context, reference)
    return Download(
        await context.helpers.run(_sql, context, version.reference, dialect, table, prefix), _filename(version, "sql")
    )


async def scorecard(context: Context, reference: str) -> Download:
    version = await anyio.to_thread.run_sync(models.get, context, reference)
    if "characteristics" not in version.summary:
        raise InvalidError(
            "not_a_scorecard", f"{version.reference} is {version.classifier['type']}, so it has no card."
        )
    return Download(await context.helpers.run(_scorecard, version), _filename(version, "csv"))


def has_sql(model: Model) -> bool:
    return model.positive is not None and model.fitted.has_sql(len(model.encoder.terms))


def _filename(version: ModelVersion, suffix: str) -> str:
    return f"{version.name}-{version.version}.{suffix}"


def _model_file(context: Context, reference: str) -> bytes:
    return archive.dump(loading.resolve(context, reference).model)


def _sql(context: Context, reference: str, dialect: Dialect, table: list[str], prefix: str) -> bytes:
    from oddsmith.export.sql.statement import as_sql

    return as_sql(loading.resolve(context, reference).model, reference, dialect, table, prefix).encode()


def _scorecard(version: ModelVersion) -> bytes:
    import polars as pl

    from oddsmith.tabular.export import spreadsheet_safe

    rows = [
        {"feature": feature["feature"], **{name: bin_.get(name) for name in _CARD_COLUMNS}}
        | {name: feature[name] for name in ("information_value", "coefficient")}
        for feature in version.summary["characteristics"]
        for bin_ in feature["bins"]
    ]
    everyone = {
        "feature": None,
        "label": "every row",
        "rows": version.rows,
        "points": version.summary["constant_points"],
    }
    return spreadsheet_safe(pl.DataFrame(rows or [everyone], infer_schema_length=None)).write_csv().encode()
