"""Uploading, reading and deleting datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.jobs.memory import growth_limited_to
from app.schemas.common import DatasetId, Page, Paging
from app.schemas.datasets import Dataset, SubsetRequest
from app.services.access import audit, callers
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission
from app.services.records import as_fingerprinted, is_named, made_before, make_once, page_of, resource_fields, slice_of
from app.storage.files import Sealed
from app.storage.tables import DatasetRow, ReportRow, VersionRow
from oddsmith.errors import ConflictError, NotFoundError, quote
from oddsmith.limits import MIB
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import Profile

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table
    from oddsmith.training.incomplete import DropCost

_BASE_MEMORY = 2048 * MIB


@dataclass(frozen=True)
class Upload:
    """A user's file, as it arrived."""

    path: Path
    sha256: str


@dataclass(frozen=True)
class WrittenTable:
    profile: Profile
    file: Sealed
    upload_sha256: str | None = None


async def create(context: Context, caller: Caller, name: str, upload: Upload, options: ReadOptions) -> Dataset:
    def save() -> Dataset:
        def make() -> DatasetRow:
            row = add(context, session, name, caller.name, written, "dataset.uploaded")
            given = options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
            row.profile = row.profile | {"options": given}
            return row

        with context.store.write() as session:
            request = [name, upload.sha256, as_fingerprinted(options)]
            return as_reply(make_once(session, caller, DatasetRow, request, make))

    with context.store.files.scratch() as scratch:
        written = await context.helpers.for_size(upload.path.stat().st_size).run(
            _ingest, context, upload, scratch / "table", options
        )
        return await anyio.to_thread.run_sync(save)


async def create_subset(context: Context, caller: Caller, reference: str, request: SubsetRequest) -> Dataset:
    asked = [reference, request.model_dump(mode="json")]

    def look_up() -> tuple[Dataset, bool]:
        with context.store.read() as session:
            made = made_before(session, caller, DatasetRow, asked)
            return as_reply(made or find(session, reference)), made is not None

    def save() -> Dataset:
        def make() -> DatasetRow:
            row = add(context, session, request.name, caller.name, written, "dataset.subset_created", parent=found.id)
            row.profile = row.profile | {
                "log_of": found.log_of,
                "parent": identify(found).model_dump(),
                **request.model_dump(include={"where"}),
            }
            return row

        with context.store.write() as session:
            return as_reply(make_once(session, caller, DatasetRow, asked, make))

    found, is_repeat = await anyio.to_thread.run_sync(look_up)
    if is_repeat:
        return found
    with context.store.files.scratch() as scratch:
        helpers = context.helpers.for_size(8 * found.rows * len(found.columns))
        written = await helpers.run(_write_subset, context, found, request, scratch / "table")
        return await anyio.to_thread.run_sync(save)


def write_table(context: Context, table: "Table", profile: Profile, path: Path) -> WrittenTable:
    """The slow half of storing a table that the service made, done before the transaction. `path` is in scratch."""
    table.write(path)
    return WrittenTable(profile, context.store.files.seal(path))


def add(
    context: Context, session: Session, name: str, created_by: str, written: WrittenTable, action: str, **details: str
) -> DatasetRow:
    """Records a table as a dataset, in the caller's transaction, and audits the `action`."""
    sha256 = written.upload_sha256 or written.file.checksum
    row = DatasetRow(name=name, sha256=sha256, profile=written.profile.model_dump(mode="json"), created_by=created_by)
    context.store.files.add(session, row, written.file)
    audit.record(session, created_by, action, name, id=row.id, sha256=row.sha256, **details)
    return row


def find(session: Session, reference: str) -> DatasetRow:
    for column in (DatasetRow.id, DatasetRow.name):
        newest = sa.select(DatasetRow).where(is_named(column, reference)).order_by(DatasetRow.position.desc()).limit(1)
        if row := session.scalar(newest):
            return row
    raise NotFoundError("not_found", f"There is no dataset with the id or name {quote(reference)}.", topic="dataset")


def get(context: Context, reference: str) -> Dataset:
    with context.store.read() as session:
        return as_reply(find(session, reference))


def list_datasets(context: Context, paging: Paging) -> Page[Dataset]:
    with context.store.read() as session:
        return page_of(session, DatasetRow, paging, as_reply)


def open_table(
    context: Context, reference: str, names: Sequence[str] | None = None, offset: int = 0, rows: int | None = None
) -> "Table":
    """For child processes: it brings polars into memory."""
    from oddsmith.tabular.table import Table

    with context.store.read() as session:
        row = find(session, reference)
    dataset = as_reply(row)
    return Table.open(
        context.store.files.path(row), dataset.columns, names, offset, rows, dataset.reading.missing_values
    )


def drop_cost(context: Context, dataset_id: str, target: str, features: list[str]) -> "DropCost":
    """For child processes: what a training would lose by dropping incomplete rows."""
    from oddsmith.training.incomplete import cost_of_dropping

    return cost_of_dropping(open_table(context, dataset_id, [target, *features]), target, features)


async def read_rows(context: Context, reference: str, paging: Paging) -> Page[dict[str, Any]]:
    dataset = await anyio.to_thread.run_sync(get, context, reference)
    audit.note_read(dataset.name, "rows")
    positions, following = slice_of(paging, dataset.rows)
    return Page(items=await context.scorers.run(_cells, context, dataset.id, positions), next=following)


def delete(context: Context, caller: Caller, reference: str) -> None:
    with context.store.write() as session:
        row = find(session, reference)
        if version := session.scalar(sa.select(VersionRow).filter_by(dataset_id=row.id).limit(1)):
            is_seen = callers.current().sees(version.name)
            model = f"The model {version.name}@{version.version}" if is_seen else "Another model"
            raise ConflictError(
                "in_use", f"{model} was trained on this dataset and needs it to be evaluated. Delete the model first."
            )
        if job_id := submission.unfinished_needing(session, row.id):
            raise ConflictError("in_use", f"The job {job_id} needs this dataset. Wait for it to end, or cancel it.")
        screened = ReportRow.document["dataset", "id"].as_string() == row.id  # A screening holds its levels.
        session.execute(sa.delete(ReportRow).where(ReportRow.kind == "screening", screened))
        session.delete(row)
        audit.record(session, caller.name, "dataset.deleted", row.name, id=row.id)
    context.store.sweep()


def as_reply(row: DatasetRow) -> Dataset:
    return Dataset(**row.profile, **resource_fields(row), name=row.name, sha256=row.sha256)


def identify(dataset: Dataset) -> DatasetId:
    return DatasetId(id=dataset.id, name=dataset.name, sha256=dataset.sha256)


def _ingest(context: Context, upload: Upload, destination: Path, options: ReadOptions) -> WrittenTable:
    from oddsmith.tabular.ingest import ingest

    # A library may unpack a whole batch of a small file before its size can be checked.
    with growth_limited_to(_BASE_MEMORY + 12 * context.settings.max_upload_bytes):
        profile = ingest(upload.path, destination, options, context.settings)
    return WrittenTable(profile, context.store.files.seal(destination), upload.sha256)


def _write_subset(context: Context, parent: Dataset, request: SubsetRequest, path: Path) -> WrittenTable:
    from oddsmith.tabular.subsets import subset

    return write_table(context, *subset(open_table(context, parent.id), parent, request.where), path)


def _cells(context: Context, dataset_id: str, positions: slice) -> list[dict[str, Any]]:
    table = open_table(context, dataset_id, offset=positions.start, rows=positions.stop - positions.start)
    return table.records()
