"""Parsing JSON within the depth limit."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic_core import from_json

from oddsmith.errors import Fault, TooLargeError, UnreadableError
from oddsmith.limits import Limits

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_BLOCK_BYTES = 2**18
_NOT_OPENING = bytes(set(range(256)) - set(b"[{"))
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1


def load_json(data: bytes, limits: Limits, first_line: int = 1, *, allow_nan: bool = False) -> Any:
    """`allow_nan` takes the bare NaN with which Python's own encoder writes a blank."""
    check_depth(data, limits)
    try:
        return orjson.loads(data.removeprefix(_BYTE_ORDER_MARK))
    except orjson.JSONDecodeError as error:
        if allow_nan and b"NaN" in data:
            with suppress(ValueError):
                return from_json(data.removeprefix(_BYTE_ORDER_MARK), allow_inf_nan=True)
        line = first_line + error.lineno - 1
        raise UnreadableError(
            "invalid_json",
            f"This is not valid JSON: {error.msg} at line {line}, character {error.colno}. "
            "Send UTF-8, with finite numbers and null for a missing value.",
            [Fault(line=line, message=error.msg)],
        ) from None


def check_depth(data: bytes, limits: Limits) -> None:
    if len(data) <= _BLOCK_BYTES and len(data.translate(None, _NOT_OPENING)) <= limits.max_json_depth:
        return
    if any(depths.max(initial=0) > limits.max_json_depth for depths in _opening_depths(data)):
        raise TooLargeError(
            "json_too_deep",
            f"The JSON is nested more than {limits.max_json_depth} deep (max_json_depth). Send flat rows.",
        )


def count_containers(data: bytes, depth: int, stop_after: int) -> int:
    """How many objects and arrays open at a depth, the outermost being at 1. Counting ends soon past `stop_after`."""
    count = 0
    for depths in _opening_depths(data):
        count += int(np.count_nonzero(depths == depth))
        if count > stop_after:
            break
    return count


def _opening_depths(data: bytes) -> Iterator[NDArray[np.int32]]:
    """The depth of each object and array, a block at a time, without parsing."""
    depth, in_string, escape = 0, False, b""
    for start in range(0, len(data), _BLOCK_BYTES):
        block = escape + data[start : start + _BLOCK_BYTES]
        if b"\\" in block:
            block = block.replace(b"\\\\", b"")
            escape = b"\\" if block.endswith(b"\\") else b""
            block = block.replace(b'\\"', b"")
        marks = np.frombuffer(block.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
        if not len(marks):
            continue
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_string
        steps = _DEPTH_STEP[marks[~quoted]]
        yield (depth + steps.cumsum(dtype=np.int32))[steps > 0]
        depth, in_string = depth + int(steps.sum()), bool(quoted[-1])
