from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse

from app.routers.infrastructure.common import DatasetRef, TheCaller, TheContext, ThePaging
from app.routers.infrastructure.route import Policy, new_router
from app.routers.infrastructure.uploads import file_body, received_file
from app.schemas.common import Page
from app.schemas.datasets import Dataset, SubsetRequest, UploadRequest
from app.services.registry import datasets, example

router = new_router("Datasets", "/v1")


@router.get("/example.csv", response_class=FileResponse, responses={200: {"content": {"text/csv": {}}}})
def download_example() -> FileResponse:
    """10,000 simulated card accounts to try the service with, from *An Introduction to Statistical Learning*."""
    return FileResponse(example.DATA, media_type="text/csv", filename=example.DATA.name)


@router.post(
    "/datasets",
    status_code=201,
    openapi_extra=file_body(
        "CSV, TSV, Excel, Parquet, JSON, JSON Lines, ARFF, SAS, Stata or SPSS; perhaps in gzip or zip."
    ),
)
@Policy(body_limit="max_upload_bytes")
async def upload_dataset(
    context: TheContext,
    caller: TheCaller,
    request: Request,
    response: Response,
    query: Annotated[UploadRequest, Query()],
) -> Dataset:
    """Stores a table and profiles its columns. Only `name` is needed: the rest overrides what is detected."""
    async with received_file(request) as upload:
        dataset = await datasets.create(context, caller, query.name, upload, query)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.post("/datasets/{ref}/subsets", status_code=201)
async def create_subset(
    context: TheContext, caller: TheCaller, response: Response, ref: DatasetRef, body: SubsetRequest
) -> Dataset:
    """Stores the rows that meet every condition as a dataset of their own."""
    dataset = await datasets.create_subset(context, caller, ref, body)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
def list_datasets(context: TheContext, paging: ThePaging) -> Page[Dataset]:
    """Every dataset, newest first."""
    return datasets.list_datasets(context, paging)


@router.get("/datasets/{ref}")
def get_dataset(context: TheContext, ref: DatasetRef) -> Dataset:
    """A dataset's columns, its warnings, and how its file was read."""
    return datasets.get(context, ref)


@router.get("/datasets/{ref}/rows")
async def list_dataset_rows(context: TheContext, ref: DatasetRef, paging: ThePaging) -> Page[dict[str, Any]]:
    """The rows in file order, each an object by column name."""
    return await datasets.read_rows(context, ref, paging)


@router.delete("/datasets/{ref}", status_code=204)
def delete_dataset(context: TheContext, caller: TheCaller, ref: DatasetRef) -> None:
    """Deletes one upload, unless a model or an unfinished job needs it."""
    datasets.delete(context, caller, ref)
