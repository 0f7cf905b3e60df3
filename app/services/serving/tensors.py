"""The Open Inference Protocol's tensors, as JSON or as bytes, to and from cells."""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain
from math import prod
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from app.schemas.inference import InputTensor
from oddsmith.errors import InvalidError, UnreadableError, quote

Elements = list[Any] | NDArray[Any]

_LENGTH = struct.Struct("<I")
_LARGEST_FP32 = float(np.finfo(np.float32).max)
_DTYPES = {"BOOL": "?", "BF16": "<u2"} | {
    f"{name}{8 * size}": f"<{kind}{size}"
    for name, kind, sizes in [("UINT", "u", (1, 2, 4, 8)), ("INT", "i", (1, 2, 4, 8)), ("FP", "f", (2, 4, 8))]
    for size in sizes
}


def share_out(tensors: Sequence[InputTensor], binary: memoryview) -> Iterator[memoryview | None]:
    """Each tensor's part of the bytes that follow the JSON, or None if it has its `data` there."""
    sizes = [tensor.parameters.binary_data_size if tensor.parameters else None for tensor in tensors]
    if (stated := sum(filter(None, sizes))) != len(binary):
        raise UnreadableError(
            "invalid_tensor",
            f"The inputs' `binary_data_size` adds up to {stated:,}, but {len(binary):,} bytes follow the JSON. "
            "Inference-Header-Content-Length gives the JSON's length.",
        )
    for size in sizes:
        yield None if size is None else binary[:size]
        binary = binary[size or 0 :]


def read(tensor: InputTensor, raw: memoryview | None) -> Elements:
    """The elements row by row, with None or NaN for a missing one."""
    cells: Elements
    if tensor.data is not None and raw is None:
        cells = _flattened(tensor, tensor.data)
        cells = list(map(_as_meant, cells)) if tensor.datatype == "FP32" else cells
    elif raw is not None and not tensor.data:
        cells = _texts(tensor, raw) if tensor.datatype == "BYTES" else _numbers(tensor, raw)
    else:
        raise invalid(tensor, "needs either `data` or the parameter `binary_data_size`")
    if len(cells) != prod(tensor.shape):
        raise invalid(tensor, f"has shape {tensor.shape}, but its data has length {len(cells):,}")
    if tensor.parameters and tensor.parameters.content_type == "pd_json":
        try:
            return [None if cell == "NaN" else orjson.loads(cell) for cell in cells]
        except orjson.JSONDecodeError:
            raise invalid(tensor, "has content type pd_json, so each element should be JSON text") from None
    return cells


def pack_text(text: str) -> bytes:
    encoded = text.encode()
    return _LENGTH.pack(len(encoded)) + encoded


def invalid(tensor: InputTensor, complaint: str) -> InvalidError:
    return InvalidError("invalid_tensor", f"The input {quote(tensor.name)} {complaint}.")


def _flattened(tensor: InputTensor, data: list[Any]) -> list[Any]:
    if not data or type(data[0]) is not list:
        return data
    width = prod(tensor.shape[1:])
    if any(type(row) is not list or len(row) != width for row in data):
        raise invalid(tensor, f"has shape {tensor.shape}, so each row of its nested data should have length {width}")
    return list(chain.from_iterable(data))


def _as_meant(cell: object) -> object:
    """Clients write a single-precision 0.3 into JSON as 0.30000001192092896. It is 0.3, as it is in binary."""
    if type(cell) is float and abs(cell) <= _LARGEST_FP32 and float(single := np.float32(cell)) == cell:
        return float(str(single))
    return cell


def _numbers(tensor: InputTensor, raw: memoryview) -> Elements:
    dtype = np.dtype(_DTYPES[tensor.datatype])
    if len(raw) != (size := prod(tensor.shape) * dtype.itemsize):
        raise invalid(tensor, f"is {tensor.datatype} of shape {tensor.shape}: {size:,} bytes, not {len(raw):,}")
    numbers = np.frombuffer(raw, dtype)
    if tensor.datatype == "BF16":  # The upper half of an FP32.
        numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
    # By way of its shortest spelling, a single-precision 0.1 stays 0.1, as in JSON, and so in its bin.
    return numbers.astype(str).astype(np.float64) if tensor.datatype == "FP32" else numbers


def _texts(tensor: InputTensor, raw: memoryview) -> list[str]:
    texts, end = [], 0
    try:
        for _ in range(prod(tensor.shape)):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(raw, end)[0]
            texts.append(str(raw[start:end], "utf-8"))
    except (struct.error, UnicodeDecodeError):
        end = -1
    if end != len(raw):
        raise invalid(
            tensor, f"should fill shape {tensor.shape} with UTF-8 texts, each after its length in 4 little-endian bytes"
        )
    return texts
