"""Bringing in a table, or a model's exported file."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from pydantic import BaseModel
from starlette.datastructures import UploadFile

from app.routers.infrastructure.common import TheCaller, TheContext
from app.routers.infrastructure.route import Policy
from app.routers.infrastructure.uploads import received_file
from app.schemas.common import Name
from app.schemas.datasets import Dataset, UploadRequest
from app.services.registry import datasets, example, versions
from app.storage.files import checksum_of
from app.web import controls
from app.web.entries import as_typed_words, typed_words
from app.web.forms import Fields, TheSender, read_fields, sent_once, validated
from app.web.names import as_name
from app.web.rendering import redirect, render
from app.web.route import new_page_router, own_path
from oddsmith.errors import InvalidError, OddsmithError, UnsupportedError, quote
from oddsmith.tabular.options import MISSING_VALUES, ReadOptions

router = new_page_router()

_WORD_LISTS = ("missing_values", "extra_missing_values")
_SETTINGS = controls.controls_of(ReadOptions, skip=("types", *_WORD_LISTS))
_USUAL = {"missing_values": MISSING_VALUES}


class _Import(BaseModel):
    name: Name


@router.get("/upload")
def show_upload(context: TheContext, request: Request, again: str | None = None, then: str = "") -> Response:
    """`again` is a dataset that was misread, whose settings fill the form. `then` is a page that wants the file."""
    earlier = datasets.get(context, again) if again else None
    fields = _fields_of(_USUAL | (earlier.options if earlier else {}))
    return _form(request, Fields([*fields, ("then", then), ("name", earlier.name if earlier else "")]), earlier=earlier)


@router.post("/upload")
@Policy(body_limit="max_upload_bytes")
async def upload(context: TheContext, caller: TheCaller, request: Request) -> Response:
    try:
        async with _received(request) as (file, stem, fields):
            asked = {"name": fields.get("name") or as_name(stem, "data"), **_options(fields)}
            # Only the parsed form tells a box that was emptied from one that was not sent.
            sent = await request.form()
            asked |= {name: typed_words(fields.get(name, "")) for name in _WORD_LISTS if name in sent}
            if asked.get("missing_values") == list(filter(None, MISSING_VALUES)):
                del asked["missing_values"]
            options = validated(UploadRequest, asked)
            dataset = await datasets.create(
                context, sent_once(caller, fields, file.sha256), options.name, file, options
            )
    except OddsmithError as error:
        return _form(request, request.scope.get("fields", Fields(_fields_of(_USUAL))), error)
    if "then" in fields:
        return redirect(f"{own_path(fields['then'])}?{urlencode({'dataset': dataset.id})}#file")
    return redirect(f"/datasets/{dataset.id}")


@router.post("/upload/example")
async def upload_example(context: TheContext, caller: TheSender) -> Response:
    bundled = datasets.Upload(example.DATA, checksum_of(example.DATA))
    dataset = await datasets.create(context, caller, example.DATASET, bundled, ReadOptions())
    return redirect(f"/datasets/{dataset.id}")


@router.get("/import")
def show_import(request: Request) -> Response:
    return render(request, "import.html")


@router.post("/import")
@Policy(body_limit="max_upload_bytes")
async def import_model(context: TheContext, caller: TheCaller, request: Request) -> Response:
    try:
        async with _received(request) as (file, _, fields):
            name, sender = validated(_Import, fields).name, sent_once(caller, fields, file.sha256)
            version = await versions.import_file(context, sender, name, file, promote=False)
    except OddsmithError as error:
        return render(request, "import.html", error)
    return redirect(f"/models/{version.reference}#summary")


@asynccontextmanager
async def _received(request: Request) -> AsyncIterator[tuple[datasets.Upload, str, Fields]]:
    """Give the form's file, the stem of its name, and the other fields."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise UnsupportedError("unsupported_media_type", "Send the file with this form.")
    async with received_file(request) as received:
        # The form has been parsed by now, and the request remembers it.
        fields, file = await read_fields(request), (await request.form()).get("file")
        yield received, PurePath((file.filename if isinstance(file, UploadFile) else None) or "").stem, fields


def _form(
    request: Request, fields: Fields, error: OddsmithError | None = None, earlier: Dataset | None = None
) -> Response:
    return render(request, "upload.html", error, fields=fields, settings=_SETTINGS, earlier=earlier)


def _options(fields: Fields) -> dict[str, Any]:
    types = []
    for row in (name.removeprefix("column.") for name in fields if name.startswith("column.")):
        if f"type.{row}" not in fields:
            raise InvalidError("invalid_choice", f"Choose the type of {quote(fields[f'column.{row}'])} from the list.")
        types.append(f"{fields[f'column.{row}']}:{fields[f'type.{row}']}")
    return controls.values_of(_SETTINGS, fields) | ({"types": types} if types else {})


def _fields_of(options: dict[str, Any]) -> list[tuple[str, str]]:
    fields = controls.fields_of(_SETTINGS, options)
    fields += [(name, as_typed_words(options[name])) for name in _WORD_LISTS if name in options]
    for row, override in enumerate(options.get("types", ())):
        column, _, kind = override.rpartition(":")
        fields += [(f"column.{row}", column), (f"type.{row}", kind)]
    return fields
