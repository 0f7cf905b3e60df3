"""Parsing JSON within the depth limit."""

from typing import Any

import numpy as np
import orjson

from app.errors import Fault, TooLargeError, UnreadableError
from app.limits import Limits

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")], _DEPTH_STEP[list(b"]}")] = 1, -1


def load_json(data: bytes, limits: Limits, first_line: int = 1) -> Any:
    check_depth(data, limits)
    try:
        return orjson.loads(data.removeprefix(_BYTE_ORDER_MARK))
    except orjson.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UnreadableError(
            "invalid_json",
            f"This is not valid JSON: {error.msg} at line {line}, character {error.colno}. "
            "Send UTF-8, with finite numbers and null for a missing value.",
            [Fault(line=line, message=error.msg)],
        ) from None


def check_depth(data: bytes, limits: Limits) -> None:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = data.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    if len(structure) <= limits.max_json_depth:
        return
    marks = np.frombuffer(structure, np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    if _DEPTH_STEP[marks[~in_string]].cumsum(dtype=np.int32).max(initial=0) > limits.max_json_depth:
        raise TooLargeError(
            "json_too_deep",
            f"The JSON is nested more than {limits.max_json_depth} deep (max_json_depth). Send flat rows.",
        )
