"""Decisions as they are stored: in blocks of bytes, which are joined without being decoded."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

from oddsmith.arrays import Floats, Ints

# A look-up decodes a whole block, and an erasure rewrites one.
BLOCK_ROWS = 1000
HASH = np.dtype("<u4")
_FLOAT = "<f8"


class Layout(BaseModel, frozen=True):
    """What a version's blocks hold. `features` gives each one's levels, or None if it is numeric."""

    features: dict[str, tuple[str, ...] | None]
    classes: tuple[str, ...]
    positive: int | None

    def split(self, numbers: bytes) -> tuple[Ints, Floats, Floats]:
        """A block's numbers as labels (n,), probabilities (n, classes) and the values that were read (n, features)."""
        first_value = 1 + len(self.classes)
        matrix = np.frombuffer(numbers, _FLOAT).reshape(-1, first_value + len(self.features))
        return matrix[:, 0].astype(np.int64), matrix[:, 1:first_value], matrix[:, first_value:]

    def probability(self, labels: Ints, probabilities: Floats) -> Floats:
        """(n,) of the positive class or, above two classes, of the label."""
        chosen: Floats = probabilities[np.arange(len(labels)), labels if self.positive is None else self.positive]
        return chosen


class Block(NamedTuple):
    """`ids` and `cells` are JSON arrays without their brackets, with an item for each row.

    `hashes` has the CRC-32 of each id. `numbers` is a float64 matrix, row by row, in the order of `Layout.split`.
    """

    rows: int
    ids: bytes
    hashes: bytes
    numbers: bytes
    cells: bytes

    @classmethod
    def of(cls, ids: Sequence[str], numbers: Floats, cells: Sequence[Sequence[Any]]) -> Self:
        return cls(len(ids), _pack(ids), hashes_of(ids).tobytes(), numbers.astype(_FLOAT).tobytes(), _pack(cells))

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        rows, ids, hashes, numbers, cells = zip(*blocks, strict=True)
        return cls(sum(rows), b",".join(ids), b"".join(hashes), b"".join(numbers), b",".join(cells))


def cut(ids: Sequence[str], numbers: Floats, cells: Sequence[Sequence[Any]]) -> list[Block]:
    """Rows as blocks of at most `BLOCK_ROWS`."""
    parts = (slice(start, start + BLOCK_ROWS) for start in range(0, len(ids), BLOCK_ROWS))
    return [Block.of(ids[part], numbers[part], cells[part]) for part in parts]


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


def without(unwanted: str, ids: bytes, numbers: bytes, cells: bytes) -> Block:
    """A stored block less every row of one id."""
    all_ids, all_cells = unpack(ids), unpack(cells)
    kept = [row for row, each in enumerate(all_ids) if each != unwanted]
    matrix = np.frombuffer(numbers, _FLOAT).reshape(len(all_ids), -1)
    return Block.of([all_ids[row] for row in kept], matrix[kept], [all_cells[row] for row in kept])


def hashes_of(ids: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(crc32, map(str.encode, ids)), HASH)


def unpack(*parts: bytes) -> list[Any]:
    """The items of one or more blocks' `ids` or `cells`."""
    items: list[Any] = orjson.loads(b"[%b]" % b",".join(parts))
    return items


def _pack(items: Sequence[Any]) -> bytes:
    return orjson.dumps(items)[1:-1]
