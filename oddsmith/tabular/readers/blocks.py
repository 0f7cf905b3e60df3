"""A CSV or Parquet file of any size, as blocks of rows to be scored. Only one block is in memory at a time."""

import gzip
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import polars as pl

from oddsmith.errors import UnsupportedError
from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.readers.bodies import Wanted, csv_table, named_cells, open_csv, untyped_table
from oddsmith.tabular.readers.columnar import parquet_batches
from oddsmith.tabular.readers.formats import binary_format
from oddsmith.tabular.readers.tidy import without_blank_rows
from oddsmith.tabular.table import Table

_GZIP = b"\x1f\x8b"


class Block(NamedTuple):
    """`kept` has the columns to copy, as the file has them. `share` is how much of the file has been read."""

    table: Table
    kept: list[pl.Series]
    share: float


def read_blocks(
    path: Path, wanted: Wanted, keep: Collection[str], options: ReadOptions, column_order: tuple[str, ...]
) -> Iterator[Block]:
    """`wanted` and `column_order` are as for a CSV body."""
    with path.open("rb") as packed, gzip.open(packed) as unpacked:
        file = cast(BinaryIO, unpacked) if packed.peek(2).startswith(_GZIP) else packed
        format_ = options.format or binary_format(file.read(512)) or "csv"
        if format_ == "parquet" and file is packed:
            for columns, rows, share in parquet_batches(path, {*wanted, *keep}):
                table = untyped_table([it for it in columns if it.name in wanted], rows, options.missing_words)
                yield Block(table, [_writable(it) for name in keep for it in columns if it.name == name], share)
        elif format_ in ("csv", "tsv"):
            everything = dict.fromkeys(keep, ()) | dict(wanted)
            delimited = open_csv(file, everything, options, Limits())
            for batch in delimited.batches():
                raw = without_blank_rows(delimited.table([batch]))
                named = named_cells(raw, everything, options, column_order)
                table = csv_table(raw, {name: named[name] for name in wanted if name in named}, options)
                kept = [named[name].spelled().alias(name) for name in keep if name in named]
                if len(table):
                    yield Block(table, kept, packed.tell() / path.stat().st_size)
        else:
            raise UnsupportedError(
                "unsupported_format",
                "Only CSV, which may be in gzip, and Parquet are read in blocks. Save it as either.",
            )


def _writable(series: pl.Series) -> pl.Series:
    """Lists, bytes, periods and durations as text, since CSV can hold none of them."""
    is_odd = series.dtype in (pl.Object, pl.Binary, pl.Duration) or isinstance(series.dtype, pl.Extension)
    return Cells.from_series(series).spelled().alias(series.name) if is_odd else series
