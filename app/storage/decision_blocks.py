"""Decisions as they are stored: in blocks of bytes, which are joined without being decoded."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

from oddsmith.arrays import Floats, Ints

Details = Mapping[str, Any]

# A look-up decodes a whole block, and an erasure rewrites one.
BLOCK_ROWS = 1000
HASH = np.dtype("<u4")
_FLOAT = "<f8"
# Of a row's details: the further columns that its log keeps, and whether it came without an id.
KEPT, MADE_UP_ID = "kept", "made_up_id"


class Layout(BaseModel, frozen=True):
    """What a version's blocks hold. `inputs` gives each one's levels, or None for a number or one of the `dates`."""

    inputs: dict[str, tuple[str, ...] | None]
    dates: tuple[str, ...] = ()
    classes: tuple[str, ...]
    positive: int | None

    def split(self, numbers: bytes) -> tuple[Ints, Floats, Floats]:
        """A block's numbers as labels (n,), probabilities (n, classes) and the values that were read (n, inputs)."""
        first_value = 1 + len(self.classes)
        matrix = np.frombuffer(numbers, _FLOAT).reshape(-1, first_value + len(self.inputs))
        return matrix[:, 0].astype(np.int64), matrix[:, 1:first_value], matrix[:, first_value:]

    def probability(self, labels: Ints, probabilities: Floats) -> Floats:
        """(n,) of the positive class or, above two classes, of the label."""
        chosen: Floats = probabilities[np.arange(len(labels)), labels if self.positive is None else self.positive]
        return chosen


class Block(NamedTuple):
    """`ids`, `cells` and `details` are JSON arrays without their brackets, with an item for each row.

    `hashes` has the CRC-32 of each id. `numbers` is a float64 matrix, row by row, in the order of `Layout.split`.
    A row's cells are its inputs as they were sent, and its details are an object with the rest of its answer.
    """

    rows: int
    ids: bytes
    hashes: bytes
    numbers: bytes
    cells: bytes
    details: bytes

    @classmethod
    def of(
        cls, ids: Sequence[str], numbers: Floats, cells: Sequence[Sequence[Any]], details: Sequence[Details]
    ) -> Self:
        matrix = numbers.astype(_FLOAT, copy=False).tobytes()
        return cls(len(ids), _pack(ids), hashes_of(ids).tobytes(), matrix, _pack(cells), _pack(details))

    @classmethod
    def of_one(cls, decision_id: str, numbers: Sequence[float], cells: Sequence[Any], details: Details) -> Self:
        """Like `of` for one row, in a fraction of the time."""
        id_hash = crc32(decision_id.encode()).to_bytes(4, "little")
        packed = struct.pack(f"<{len(numbers)}d", *numbers)
        return cls(1, orjson.dumps(decision_id), id_hash, packed, orjson.dumps(cells), orjson.dumps(details))

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        rows, ids, hashes, numbers, cells, details = zip(*blocks, strict=True)
        return cls(sum(rows), b",".join(ids), b"".join(hashes), b"".join(numbers), b",".join(cells), b",".join(details))

    def without(self, unwanted: str) -> Self:
        """Leave out every row of one id."""
        ids, cells, details = unpack(self.ids), unpack(self.cells), details_of(self.details, self.rows)
        kept = [row for row, each in enumerate(ids) if each != unwanted]
        matrix = np.frombuffer(self.numbers, _FLOAT).reshape(self.rows, -1)[kept]
        return self.of([ids[row] for row in kept], matrix, [cells[row] for row in kept], [details[row] for row in kept])


def cut(ids: Sequence[str], numbers: Floats, cells: Sequence[Sequence[Any]], details: Sequence[Details]) -> list[Block]:
    """Encode rows as blocks of at most `BLOCK_ROWS`."""
    parts = (slice(start, start + BLOCK_ROWS) for start in range(0, len(ids), BLOCK_ROWS))
    return [Block.of(ids[part], numbers[part], cells[part], details[part]) for part in parts]


def merge(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same rows in the same order, with neighbours joined while they fit in one block."""
    pending: list[Block] = []
    rows = 0
    for block in blocks:
        if rows + block.rows > BLOCK_ROWS:
            yield Block.join(pending)
            pending, rows = [], 0
        pending.append(block)
        rows += block.rows
    if pending:
        yield Block.join(pending)


def details_of(packed: bytes | None, rows: int) -> list[Details]:
    return unpack(packed) if packed else [{}] * rows


def hashes_of(ids: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(crc32, map(str.encode, ids)), HASH)


def unpack(*parts: bytes) -> list[Any]:
    """The items of one or more blocks' `ids` or `cells`."""
    items: list[Any] = orjson.loads(b"[%b]" % b",".join(parts))
    return items


def _pack(items: Sequence[Any]) -> bytes:
    return orjson.dumps(items)[1:-1]
