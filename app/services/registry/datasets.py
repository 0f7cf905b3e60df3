"""Uploading, reading and deleting datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import ConflictError, NotFoundError, quote
from app.limits import Limits
from app.schemas.common import DatasetId, Page, Paging
from app.schemas.datasets import Dataset
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission as jobs
from app.services.records import is_named, make_once, page_of, resource_fields, slice_of
from app.storage.files import Sealed, seal
from app.storage.tables import DatasetRow, VersionRow
from app.tabular.options import ReadOptions
from app.tabular.profile import Profile

if TYPE_CHECKING:
    from app.tabular.table import Table


@dataclass(frozen=True)
class Upload:
    """A user's file, as it arrived."""

    path: Path
    sha256: str


async def create(context: Context, caller: Caller, name: str, upload: Upload, options: ReadOptions) -> Dataset:
    def save() -> Dataset:
        def make() -> DatasetRow:
            row = DatasetRow(
                name=name, sha256=upload.sha256, profile=profile.model_dump(mode="json"), created_by=caller.name
            )
            context.store.files.add(session, row, parquet)
            audit.record(session, caller.name, "dataset.uploaded", name, id=row.id, sha256=row.sha256)
            return row

        with context.store.write() as session:
            request = [name, upload.sha256, options.model_dump(mode="json")]
            return shape(make_once(session, caller, DatasetRow, request, make))

    with context.store.files.scratch() as scratch:
        profile, parquet = await context.helpers.run(_ingest, upload.path, scratch / "table", options, context.settings)
        return await anyio.to_thread.run_sync(save)


def find(session: Session, reference: str) -> DatasetRow:
    for column in (DatasetRow.id, DatasetRow.name):
        newest = select(DatasetRow).where(is_named(column, reference)).order_by(DatasetRow.position.desc()).limit(1)
        if row := session.scalar(newest):
            return row
    raise NotFoundError(
        "not_found", f"There is no dataset with the id or name {quote(reference)}. GET /v1/datasets lists them."
    )


def get(context: Context, reference: str) -> Dataset:
    with context.store.read() as session:
        return shape(find(session, reference))


def list_datasets(context: Context, paging: Paging) -> Page[Dataset]:
    with context.store.read() as session:
        return page_of(session, DatasetRow, paging, shape)


def open_table(
    context: Context, reference: str, names: Sequence[str] | None = None, offset: int = 0, rows: int | None = None
) -> "Table":
    """For child processes: it brings polars into memory."""
    from app.tabular.table import Table

    with context.store.read() as session:
        row = find(session, reference)
    return Table.open(context.store.files.path(row), shape(row).columns, names, offset, rows)


async def read_rows(context: Context, reference: str, paging: Paging) -> Page[dict[str, Any]]:
    dataset = await anyio.to_thread.run_sync(get, context, reference)
    positions, following = slice_of(paging, dataset.rows)
    return Page(items=await context.scorers.run(_cells, context, dataset.id, positions), next=following)


def delete(context: Context, caller: Caller, reference: str) -> None:
    with context.store.write() as session:
        row = find(session, reference)
        if version := session.scalar(select(VersionRow).filter_by(dataset_id=row.id).limit(1)):
            raise ConflictError(
                "in_use",
                f"The model {version.name}@{version.version} was trained on this dataset and needs it to be "
                "evaluated. Delete the model first.",
            )
        if job_id := jobs.unfinished_needing(session, row.id):
            raise ConflictError("in_use", f"The job {job_id} needs this dataset. Wait for it to end, or cancel it.")
        session.delete(row)
        audit.record(session, caller.name, "dataset.deleted", row.name, id=row.id)
    context.store.sweep()


def shape(row: DatasetRow) -> Dataset:
    return Dataset(**row.profile, **resource_fields(row), name=row.name, sha256=row.sha256)


def identify(dataset: Dataset) -> DatasetId:
    return DatasetId(id=dataset.id, name=dataset.name, sha256=dataset.sha256)


def _ingest(source: Path, destination: Path, options: ReadOptions, limits: Limits) -> tuple[Profile, Sealed]:
    from app.tabular.ingest import ingest

    return ingest(source, destination, options, limits), seal(destination)


def _cells(context: Context, dataset_id: str, positions: slice) -> list[dict[str, Any]]:
    table = open_table(context, dataset_id, offset=positions.start, rows=positions.stop - positions.start)
    return table.records()
