"""A zip of `model.json` and `.npy` arrays. Unpacking it runs no code, and takes no more memory than it says."""

import io
import re
import zlib
from math import prod
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from oddsmith.classifiers.fitted import Arrays
from oddsmith.errors import TooLargeError, UnreadableError, quote
from oddsmith.limits import MIB, Limits

_MANIFEST = "model.json"
# Parsed, JSON takes many times its size. The largest arrays are not in it.
_MOST_MANIFEST_BYTES = 64 * MIB
_ARRAY_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(<[fi]8)', 'fortran_order': False, 'shape': \(([0-9, ]{1,99})\), \} *\n",
    re.DOTALL,
)


def pack(manifest: str, arrays: Arrays) -> bytes:
    file = io.BytesIO()
    # `ZipInfo` has a fixed date, so equal models are equal files.
    with ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_MANIFEST), manifest)
        for name, array in arrays.items():
            with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
    return file.getvalue()


def unpack(data: bytes, limits: Limits | None) -> tuple[Any, Arrays]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            members = {member.filename: member for member in archive.infolist()}
            manifest = members.pop(_MANIFEST)
            if limits:
                _check_unpacked_size(sum(member.file_size for member in archive.infolist()), limits.max_upload_bytes)
                _check_unpacked_size(manifest.file_size, _MOST_MANIFEST_BYTES, _MANIFEST)
            document = from_json(_read(archive, manifest), allow_inf_nan=False)
            return document, {name.removesuffix(".npy"): _array(_read(archive, it)) for name, it in members.items()}
    except (BadZipFile, KeyError, ValueError, EOFError, RuntimeError, OSError, OverflowError, zlib.error) as error:
        cause = f"it has no {_MANIFEST}" if isinstance(error, KeyError) else quote(str(error), 100)
        raise UnreadableError(
            "not_a_model",
            f"This is not a whole Oddsmith model file ({cause}). Send the file that exporting a model gave, unchanged.",
        ) from None


def _check_unpacked_size(size: int, most: int, part: str = "the model") -> None:
    if size > most:
        raise TooLargeError("unpacks_too_large", f"Unpacked, {part} is over the limit of {most:,} bytes.")


def _read(archive: ZipFile, member: ZipInfo) -> bytes:
    """Unpacks no more than the stated size, which `zipfile` can promise of deflate alone, and only if given it."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError("a member is compressed by another method than deflate")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _array(data: bytes) -> NDArray[Any]:
    """Reads an `.npy` member as `pack` writes it. NumPy's reader parses literals, and trusts a header's size."""
    header = _ARRAY_HEADER.match(data)
    if header is None:
        raise ValueError("a member is not an array of plain numbers")
    numbers = np.frombuffer(data, header[1].decode(), offset=header.end())
    shape = [int(length) for length in header[2].replace(b",", b" ").split()]
    if prod(shape) != len(numbers):
        raise ValueError("an array is not of its stated size")
    return numbers.reshape(shape).copy()
