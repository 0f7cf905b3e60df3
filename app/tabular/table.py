"""A typed table, stored or sent in a request, whose columns can each be had as numbers or as labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tabular.inference.numerals import Numerals
from app.tabular.profile import Column
from app.tabular.raw import Cells, nulls
from app.tabular.values import Labels, Numbers, natural_order

# The prefixes also stop polars from taking a user's column name, such as * or ^a$, for a pattern.
_NUMBERS, _TEXT, _LINE = "numbers:", "text:", "line"
_ROW_GROUP_ROWS = 2**16


@dataclass(frozen=True)
class Table:
    """`lines` (n,) is each row's line in an editor or row in a sheet; None if the format has no such thing."""

    columns: dict[str, Column]
    lines: NDArray[np.int64] | None
    _cells: dict[str, Cells]
    _rows: int

    @classmethod
    def of(cls, columns: Sequence[tuple[Column, Cells]], rows: int, lines: pl.Series | None) -> "Table":
        return cls(
            {column.name: column for column, _ in columns},
            None if lines is None else lines.to_numpy(),
            {column.name: cells for column, cells in columns},
            rows,
        )

    @classmethod
    def open(
        cls,
        path: Path,
        columns: Sequence[Column],
        names: Iterable[str] | None = None,
        offset: int = 0,
        rows: int | None = None,
    ) -> "Table":
        """Reads the columns in `names` (those of them that exist), for `rows` rows from `offset`."""
        wanted = None if names is None else set(names)
        chosen = [column for column in columns if wanted is None or column.name in wanted]
        stored = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        parts = {_LINE, *(prefix + column.name for column in chosen for prefix in (_NUMBERS, _TEXT))}
        frame = stored.select(name for name in stored.collect_schema() if name in parts).slice(offset, rows).collect()

        def cells(name: str) -> Cells:
            return Cells(frame.height, *(frame.get_column(part + name, default=None) for part in (_NUMBERS, _TEXT)))

        lines = None if frame[_LINE].has_nulls() else frame[_LINE]
        return cls.of([(column, cells(column.name)) for column in chosen], frame.height, lines)

    def write(self, path: Path) -> None:
        parts = {_LINE: nulls(self._rows, pl.Int64) if self.lines is None else pl.Series(self.lines)}
        for name, cells in self._cells.items():
            pair = {_NUMBERS + name: cells.numbers, _TEXT + name: cells.text}
            parts |= {key: series for key, series in pair.items() if series is not None}
        with path.open("wb") as file:
            # Measurements barely compress, and levels are stored once each in any case.
            pl.DataFrame(parts).write_parquet(
                file, compression="uncompressed", statistics=False, row_group_size=_ROW_GROUP_ROWS
            )

    def __len__(self) -> int:
        return self._rows

    def numbers(self, name: str) -> Numbers:
        column, cells = self.columns[name], self._cells[name]
        if column.type != "numeric":
            numbers = Numerals.of(cells).numbers(column.decimal)
        else:
            numbers = nulls(self._rows, pl.Float64) if cells.numbers is None else cells.numbers
        strays = {}
        if cells.text is not None:
            rows = (numbers.is_null() & cells.text.is_not_null()).arg_true()
            strays = dict(zip(rows, cells.text.gather(rows), strict=True))
        return Numbers(numbers.cast(pl.Float64).to_numpy(), strays)

    def labels(self, name: str) -> Labels:
        text = self._cells[name].spelled()
        levels = natural_order(text.unique().drop_nulls())
        codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
        return Labels(codes.to_numpy(), levels)

    def cells(self, names: Iterable[str]) -> pl.DataFrame:
        """The values to show or export. A numeric column with strays comes as text, so that they can be seen."""
        return pl.DataFrame({name: self._shown(name) for name in names})

    def records(self) -> list[dict[str, float | str | None]]:
        """Each row by column name, with numbers as numbers and strays as text."""
        columns = [self._values(name) for name in self.columns]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def _shown(self, name: str) -> pl.Series:
        cells = self._cells[name]
        return cells.spelled() if cells.numbers is None or self.columns[name].strays else cells.numbers

    def _values(self, name: str) -> list[float | str | None]:
        cells = self._cells[name]
        if cells.numbers is None:
            return cells.spelled().to_list()
        return [text if number is None else number for number, text in zip(cells.numbers, cells.spelled(), strict=True)]
