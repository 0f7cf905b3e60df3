"""Reading a Parquet file, a slice at a time, since a small one can unpack to a huge table."""

from pathlib import Path

import polars as pl

from app.errors import UnreadableError, quote
from app.limits import Limits
from app.tabular.profile import Reading
from app.tabular.raw import CELL_BYTES, Cells, RawTable, check_unpacked, check_width, text_bytes

_SLICE_CELLS = 2_000_000


def read_parquet(path: Path, limits: Limits) -> RawTable:
    try:
        return _read(pl.scan_parquet(path, glob=False, hive_partitioning=False), limits)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = quote(str(error).partition("\n")[0].replace(str(path), "the file"), 120)
        raise UnreadableError(
            "unreadable_file", f"The Parquet file cannot be read: {reason}. Write it again, and send it whole."
        ) from None


def _read(file: pl.LazyFrame, limits: Limits) -> RawTable:
    schema = file.collect_schema()
    check_width(len(schema), limits)
    for name, dtype in schema.items():
        Cells.from_series(name, pl.Series(dtype=dtype))  # Refuses nested columns before they are unpacked.
    rows = file.select(pl.len()).collect().item() if schema else 0
    size = CELL_BYTES * rows * len(schema)
    check_unpacked(size, limits)

    parts: dict[str, list[Cells]] = {name: [] for name in schema}
    step = _SLICE_CELLS // max(1, len(schema))
    for offset in range(0, rows, step):
        for series in file.slice(offset, step).collect():
            size += text_bytes(series)
            check_unpacked(size, limits)
            parts[series.name].append(Cells.from_series(series.name, series))
    return RawTable(list(parts), [Cells.join(cells) for cells in parts.values()], None, Reading(format="parquet"))
