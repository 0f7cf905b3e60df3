"""Reading Parquet and Arrow. arro3 reads every type of column; polars is the shortcut for the usual ones."""

import io
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

import polars as pl
from arro3.core import Array, DataType, RecordBatch, Schema
from arro3.io import read_ipc_stream
from arro3.io import read_parquet as open_parquet

from oddsmith.errors import Notice, OddsmithError, UnreadableError, listing, quote
from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells, is_opaque, text_bytes
from oddsmith.tabular.profile import Reading
from oddsmith.tabular.raw import CELL_BYTES, Declared, RawTable, check_unpacked, check_width

_SLICE_CELLS = 2_000_000
_BATCH_ROWS = 2**16
_UNREADABLE = "The Parquet file cannot be read: {}. Write it again, and send it whole."
_UUID_BYTES = 16
_STREAM_START = b"\xff\xff\xff\xff"
_USUAL = (
    DataType.is_integer,
    DataType.is_float32,
    DataType.is_float64,
    DataType.is_decimal128,
    DataType.is_boolean,
    DataType.is_string,
    DataType.is_large_string,
    DataType.is_string_view,
    DataType.is_binary,
    DataType.is_large_binary,
    DataType.is_binary_view,
    DataType.is_date,
    DataType.is_time,
    DataType.is_duration,
    DataType.is_null,
)


def read_parquet(path: Path, limits: Limits) -> RawTable:
    with _refusing("unreadable_file", _UNREADABLE, path):
        with path.open("rb") as file:
            schema = open_parquet(file).schema
        check_width(len(schema), limits)
        parts: list[list[Cells]] = [[] for _ in schema.names]
        opaque, size = [kind == DataType.binary(_UUID_BYTES) for kind in schema.types], 0
        for columns in _parquet_slices(path, schema, limits):
            for position, series in enumerate(columns):
                size += CELL_BYTES * len(series) + text_bytes(series)
                check_unpacked(size, limits)
                parts[position].append(Cells.from_series(series))
                opaque[position] |= is_opaque(series)
    intervals = [name for name, kind in zip(schema.names, schema.types, strict=True) if DataType.is_interval(kind)]
    message = f"The months of the intervals in {listing(intervals)} cannot be read. Write them as numbers of days."
    warnings = [Notice(code="unread_intervals", message=message)] if intervals else []
    declared = [
        Declared(type="identifier" if is_unusable or name in intervals else None)
        for name, is_unusable in zip(schema.names, opaque, strict=True)
    ]
    return RawTable(schema.names, list(map(Cells.join, parts)), None, Reading(format="parquet"), warnings, declared)


def parquet_batches(path: Path, names: Collection[str]) -> Iterator[tuple[list[pl.Series], int, float]]:
    """Yields each batch's columns among `names`, its count of rows, and the share of the file's rows read so far."""
    with _refusing("unreadable_file", _UNREADABLE, path), path.open("rb") as file:
        schema, done, total = open_parquet(file).schema, 0, math.inf
        if all(map(_is_usual, schema.types)):
            total = pl.scan_parquet(path, glob=False, hive_partitioning=False).select(pl.len()).collect().item()
        for batch in open_parquet(file, batch_size=min(_BATCH_ROWS, _SLICE_CELLS // max(1, len(schema)))):
            done += batch.num_rows
            yield _columns(batch, names), batch.num_rows, done / total


def read_arrow_stream(data: bytes, names: Collection[str], limits: Limits) -> tuple[int, list[pl.Series]]:
    """The stream's count of rows, and its columns among `names`."""
    with _refusing("invalid_arrow", "The body cannot be read as Arrow: {}. Send one whole IPC stream."):
        # Other bytes would be taken for the length of a huge first message.
        if not data.startswith(_STREAM_START) or int.from_bytes(data[4:8], "little") > len(data):
            raise ValueError("it is not in the streaming format")
        batches = read_ipc_stream(io.BytesIO(data))
        schema = batches.schema
        check_width(len(schema), limits)
        wanted = [name for name in schema.names if name in names]
        if wanted and all(map(_is_usual, schema.types)) and len(set(schema.names)) == len(schema):
            frame = pl.read_ipc_stream(data, columns=wanted)
            return frame.height, frame.get_columns()
        table = batches.read_all().combine_chunks()
        return table.num_rows, _columns(table.to_batches()[0], names) if table.num_rows else list(
            map(pl.Series, wanted)
        )


@contextmanager
def _refusing(code: str, message: str, path: Path | None = None) -> Iterator[None]:
    try:
        yield
    except (OddsmithError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # arro3 raises a bare Exception, and a panic in Rust is not even that.
        reason = str(error).partition("\n")[0].replace(str(path), "the file")
        raise UnreadableError(code, message.format(quote(reason, 120))) from None


def _parquet_slices(path: Path, schema: Schema, limits: Limits) -> Iterator[list[pl.Series]]:
    """A slice at a time, since a small file can unpack to a huge table."""
    step = _SLICE_CELLS // max(1, len(schema))
    if not all(map(_is_usual, schema.types)):
        with path.open("rb") as file:
            yield from (_columns(batch, schema.names) for batch in open_parquet(file, batch_size=min(step, 2**13)))
    elif len(schema):
        frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        rows = frame.select(pl.len()).collect().item()
        check_unpacked(CELL_BYTES * rows * len(schema), limits)
        yield from (frame.slice(offset, step).collect().get_columns() for offset in range(0, rows, step))


def _is_usual(kind: DataType) -> bool:
    if DataType.is_dictionary(kind):
        return kind.value_type is not None and _is_usual(kind.value_type)
    if DataType.is_timestamp(kind):
        return not (kind.tz or "").startswith(("+", "-"))
    return any(test(kind) for test in _USUAL)


def _columns(batch: RecordBatch, names: Collection[str]) -> list[pl.Series]:
    return [_as_series(batch.column(j)).alias(name) for j, name in enumerate(batch.schema.names) if name in names]


def _as_series(array: Array) -> pl.Series:
    kind = array.type
    if _is_usual(kind):
        return pl.Series(array)
    if kind == DataType.binary(_UUID_BYTES):
        return pl.Series([value and str(UUID(bytes=value)) for value in array.to_pylist()], dtype=pl.String)
    if DataType.is_fixed_size_binary(kind):
        return pl.Series(array.cast(DataType.binary()))
    if DataType.is_nested(kind) and not DataType.is_run_end_encoded(kind):
        return pl.Series(array.to_pylist(), dtype=pl.Object)
    text = pl.Series(array.cast(DataType.string_view()))
    if DataType.is_interval(kind) and "DayTime" in repr(
        kind
    ):  # Parquet's. It must not pass for a duration, since its months are lost.
        return "? months " + text
    is_whole = DataType.is_decimal(kind) and not text.str.contains(".", literal=True).any()  # Perhaps a long code.
    return text.cast(pl.Float64) if DataType.is_numeric(kind) and not is_whole else text
