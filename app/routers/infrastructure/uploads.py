"""Receiving a file, as the raw body or as a form's field, straight to disk."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
from fastapi import Request
from starlette.datastructures import UploadFile

from app.routers.infrastructure.bodies import BLOCK_BYTES
from app.services.registry.datasets import Upload
from oddsmith.errors import InvalidError


def file_body(description: str) -> dict[str, Any]:
    """For `openapi_extra`: both ways of sending a file, the form first so that the page shows a file picker."""
    file = {"type": "string", "format": "binary", "description": description}
    form = {"type": "object", "properties": {"file": file}, "required": ["file"]}
    content = {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": file}}
    return {"requestBody": {"required": True, "content": content}}


@asynccontextmanager
async def received_file(request: Request) -> AsyncIterator[Upload]:
    with request.scope["context"].store.files.scratch() as scratch:
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        yield await _save(_form_field(request) if is_form else request.stream(), scratch / "upload")


async def _form_field(request: Request) -> AsyncIterator[bytes]:
    async with request.form(max_files=1) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise InvalidError("file_missing", "The form has no file in a field named `file`, as in `-F file=@a.csv`.")
        while block := await file.read(BLOCK_BYTES):
            yield block


async def _save(chunks: AsyncIterator[bytes], path: Path) -> Upload:
    digest, block = hashlib.sha256(), bytearray()
    with path.open("wb") as file:

        def write_block() -> None:
            digest.update(block)
            file.write(block)
            block.clear()

        async for chunk in chunks:
            block.extend(chunk)
            if len(block) >= BLOCK_BYTES:
                await anyio.to_thread.run_sync(write_block)
        await anyio.to_thread.run_sync(write_block)
    return Upload(path, digest.hexdigest())
