"""Bringing a file in."""

from pathlib import PurePath

from fastapi import Request, Response
from starlette.datastructures import UploadFile

from app.routers.infrastructure.common import TheCaller, TheContext
from app.routers.infrastructure.route import Policy
from app.routers.infrastructure.uploads import received_file
from app.schemas.datasets import UploadRequest
from app.services.registry import datasets, example
from app.storage.files import checksum_of
from app.web.forms import NO_FIELDS, TOKEN, TheSender, as_name, read_fields, sent_once, validated
from app.web.rendering import redirect, render
from app.web.route import new_page_router
from oddsmith.errors import OddsmithError, UnsupportedError
from oddsmith.tabular.options import ReadOptions

router = new_page_router("/upload")

_LISTS = ("types", "missing_values", "extra_missing_values")


@router.get("")
def show_upload(request: Request) -> Response:
    return render(request, "upload.html", fields=NO_FIELDS)


@router.post("")
@Policy(body_limit="max_upload_bytes")
async def upload(context: TheContext, caller: TheCaller, request: Request) -> Response:
    fields = NO_FIELDS
    try:
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            raise UnsupportedError("unsupported_media_type", "Send the file with this form.")
        async with received_file(request) as received:
            # The form has been parsed by now, and the request remembers it.
            fields, file = await read_fields(request), (await request.form()).get("file")
            file_name = file.filename if isinstance(file, UploadFile) else None
            lists = {name: fields[name].splitlines() for name in _LISTS if name in fields}
            typed = {name: text for name, text in fields.items() if name != TOKEN}
            named = {"name": as_name(PurePath(file_name or "").stem, "data")}
            asked = validated(UploadRequest, named | typed | lists)
            dataset = await datasets.create(
                context, sent_once(caller, fields, received.sha256), asked.name, received, asked
            )
    except OddsmithError as error:
        return render(request, "upload.html", error, fields=fields)
    return redirect(f"/datasets/{dataset.id}")


@router.post("/example")
async def upload_example(context: TheContext, caller: TheSender) -> Response:
    bundled = datasets.Upload(example.DATA, checksum_of(example.DATA))
    dataset = await datasets.create(context, caller, example.DATASET, bundled, ReadOptions())
    return redirect(f"/datasets/{dataset.id}")
