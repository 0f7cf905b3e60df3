"""Tables of each kind that users hold, to and from polars. pandas is used only if the caller imported it."""

import io
import sys
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.records import AnyFrame as AnyFrame
from oddsmith.records import Frame as Frame
from oddsmith.records import Records as Records
from oddsmith.records import is_frame as is_frame
from oddsmith.records import is_frame_of, plain_cell, plain_records

# By way of its shortest spelling, a single-precision 0.3 stays 0.3, as the service reads it, and so in its bin.
_WIDENED = pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)
_LARGEST_EXACT_FLOAT = 2**53


def is_pandas(table: object) -> bool:
    return is_frame_of("pandas", table)


def to_polars(table: Any, *, only: Collection[str] | None = None, with_index: bool = True) -> pl.DataFrame:
    """A pandas index counts as a column if it has a name. `only` spares the conversion of a frame's other columns."""
    if isinstance(table, pl.DataFrame):
        return table if only is None else pl.DataFrame([column for column in table if column.name in only])
    if not is_pandas(table):
        rows = to_records(table)
        names = dict.fromkeys(name for row in rows for name in row)
        return pl.DataFrame({name: _of_objects([row.get(name) for row in rows]) for name in names})
    if with_index and (indexes := [name for name in table.index.names if name and name not in table.columns]):
        table = table.reset_index(indexes)
    if only is not None:
        table = table.loc[:, [str(name) in only for name in table.columns]]
    if repeated := [name for name, count in Counter(map(str, table.columns)).items() if count > 1]:
        raise OddsmithError("duplicate_column", f"More than one column is named {repeated[0]!r}. Rename or drop one.")
    return pl.DataFrame({str(name): _of_pandas(column) for name, column in table.items()})


def to_records(table: Any) -> list[dict[str, Any]]:
    """Rows that JSON can hold, with each kind of blank as None."""
    return plain_records(to_polars(table).with_columns(_WIDENED).to_dicts() if is_frame(table) else table)


def like(table: Any, answers: pl.DataFrame) -> Any:
    """`answers` as the same kind of frame, under the same index."""
    if not is_pandas(table):
        return answers
    columns = {column.name: column.to_numpy(writable=True) for column in answers}
    return sys.modules["pandas"].DataFrame(columns, index=table.index)


def with_declared_types(frame: pl.DataFrame, reading: Mapping[str, Any]) -> dict[str, Any]:
    """Upload settings that keep a frame's categories as levels, even if they are spelled as numbers."""
    declared = [f"{column.name}:categorical" for column in frame if column.dtype in (pl.Categorical, pl.Enum)]
    given = reading.get("types", ())
    return {**reading, "types": [*declared, *([given] if isinstance(given, str) else given)]}


def as_file(table: Any, reading: Mapping[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """A Parquet file, and the settings to upload it with."""
    frame, file = to_polars(table), io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue(), with_declared_types(frame, reading)


def as_levels(cells: Any) -> pl.Series:
    return pl.Series([_level(plain_cell(cell)) for cell in cells], dtype=pl.String).cast(pl.Categorical)


def as_arrow(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_ipc_stream(stream)
    return stream.getvalue()


def from_arrow(stream: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(stream)


def from_parquet(file: bytes) -> pl.DataFrame:
    return pl.read_parquet(file)


def _of_pandas(column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "numpy_dtype", None) == np.float32:
        return pl.Series(column.to_numpy(np.float32, na_value=np.nan), nan_to_null=True)
    cells = column.to_numpy(dtype=object).tolist()
    if column.dtype.name == "category":
        return as_levels(cells)
    return _of_objects([plain_cell(cell) for cell in cells])


def _of_objects(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if kinds == {int} and all(abs(cell or 0) < 2**63 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64)
    has_long_ids = int in kinds and any(type(cell) is int and abs(cell) > _LARGEST_EXACT_FLOAT for cell in cells)
    if kinds in ({float}, {int, float}) and not has_long_ids:
        return pl.Series([None if cell is None else float(cell) for cell in cells], dtype=pl.Float64)
    return pl.Series(
        [_unmistakable(cell) if isinstance(cell, float) else _level(cell) for cell in cells], dtype=pl.String
    )


def _unmistakable(number: float) -> str | None:
    """A number among text. As text, 45.125 could be read as 45,125, and 45.1250 cannot."""
    return f"{number}0" if len(str(number).partition(".")[2]) == 3 else _level(number)


def _level(cell: Any) -> str | None:
    """Spelled as a file would spell it: 1 and true, not 1.0 and True."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return None if cell is None else str(cell)
