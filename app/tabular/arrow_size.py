"""Measuring an Arrow stream from its message headers, before any of it is unpacked."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

_CONTINUATION = b"\xff\xff\xff\xff"
_SCHEMA, _DICTIONARY_BATCH, _RECORD_BATCH = 1, 2, 3


@dataclass
class StreamSize:
    rows: int = 0
    columns: int = 0
    unpacked_bytes: int = 0


@dataclass(frozen=True)
class _Flatbuffer:
    """One table of a FlatBuffers message. Fields go by their position in Arrow's Message.fbs and Schema.fbs."""

    data: memoryview
    start: int

    def number(self, field: int, code: str) -> int:
        position = self._position(field)
        return _read(self.data, code, position) if position else 0

    def child(self, field: int) -> "_Flatbuffer":
        if not (position := self._position(field)):
            raise ValueError("a message is incomplete")
        return _Flatbuffer(self.data, position + _read(self.data, "I", position))

    def has(self, field: int) -> bool:
        return bool(self._position(field))

    def length(self, field: int) -> int:
        return _read(self.data, "I", self.child(field).start) if self.has(field) else 0

    def pairs(self, field: int) -> Iterator[tuple[int, int]]:
        if length := self.length(field):
            first = self.child(field).start + 4
            yield from struct.iter_unpack("<QQ", self.data[first : first + 16 * length])

    def _position(self, field: int) -> int:
        layout = self.start - _read(self.data, "i", self.start)
        slot = 4 + 2 * field
        offset = _read(self.data, "H", layout + slot) if slot < _read(self.data, "H", layout) else 0
        return offset and self.start + offset


def measure_stream(data: bytes) -> StreamSize:
    """Raises ValueError if this is no whole Arrow stream."""
    size = StreamSize()
    try:
        for message, body in _messages(memoryview(data)):
            kind, header = message.number(1, "B"), message.child(2)
            if kind == _SCHEMA:
                size.columns += header.length(1)
            elif kind == _DICTIONARY_BATCH:
                size.unpacked_bytes += _unpacked_bytes(header.child(1), body)
            elif kind == _RECORD_BATCH:
                size.rows += header.number(0, "Q")
                size.unpacked_bytes += _unpacked_bytes(header, body)
    except struct.error:
        raise ValueError("a message is cut short") from None
    return size


def _messages(rest: memoryview) -> Iterator[tuple[_Flatbuffer, memoryview]]:
    while rest:
        if rest[:4] != _CONTINUATION:
            raise ValueError("it is not in the streaming format")
        if not (length := _read(rest, "I", 4)):
            return
        header, rest = rest[8 : 8 + length], rest[8 + length :]
        message = _Flatbuffer(header, _read(header, "I", 0))
        body_length = message.number(3, "Q")
        if len(header) < length or len(rest) < body_length:
            raise ValueError("a message is cut short")
        yield message, rest[:body_length]
        rest = rest[body_length:]


def _unpacked_bytes(batch: _Flatbuffer, body: memoryview) -> int:
    buffers, compressed = 0, batch.has(3)
    for offset, length in batch.pairs(2):
        # A compressed buffer opens with its full length.
        buffers += max(length, _read(body, "q", offset)) if compressed and length else length
    # A column of nulls has a length but no buffers.
    return max(buffers, sum(cells for cells, _ in batch.pairs(1)))


def _read(data: memoryview, code: str, position: int) -> int:
    if not 0 <= position < len(data):
        raise ValueError("a message points outside itself")
    return int(struct.unpack_from("<" + code, data, position)[0])
