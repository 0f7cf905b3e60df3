"""A typed table, stored or sent in a request, whose columns can each be had as numbers or as labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import Notice
from oddsmith.tabular.inference.summary import summary_warning
from oddsmith.tabular.profile import Column
from oddsmith.tabular.stored import Notes, read_columns, write_columns
from oddsmith.tabular.typed import TypedColumn
from oddsmith.tabular.values import Labels, Numbers, Written


@dataclass(frozen=True)
class Table:
    """`lines` (n,) is each row's line in an editor or row in a sheet; None if the format has no such thing.

    `missing_values` are the words that were read as missing."""

    columns: dict[str, Column]
    lines: NDArray[np.int64] | None
    missing_values: tuple[str, ...]
    _typed: dict[str, TypedColumn]
    _rows: int

    @classmethod
    def of(
        cls,
        columns: Sequence[TypedColumn],
        rows: int,
        lines: pl.Series | None,
        missing_values: Iterable[str],
    ) -> "Table":
        return cls(
            {each.column.name: each.column for each in columns},
            None if lines is None else lines.to_numpy(),
            tuple(missing_values),
            {each.column.name: each for each in columns},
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
        missing_values: Iterable[str] = (),
    ) -> "Table":
        """Reads the columns in `names` (those of them that exist), for `rows` rows from `offset`.

        `missing_values` is for a file in format 1, which does not record its own."""
        wanted = None if names is None else set(names)
        chosen = [column for column in columns if wanted is None or column.name in wanted]
        typed, lines, notes = read_columns(path, chosen, offset, rows)
        known_lines = None if lines.has_nulls() else lines
        return cls.of(typed, len(lines), known_lines, notes.missing_values if notes else missing_values)

    def write(self, path: Path) -> None:
        notes = Notes(missing_values=self.missing_values)
        lines = None if self.lines is None else pl.Series(self.lines)
        write_columns(path, list(self._typed.values()), self._rows, lines, notes)

    def __len__(self) -> int:
        return self._rows

    def filter(self, keep: NDArray[np.bool_]) -> "Table":
        """Those rows, with each column summarised anew."""
        mask = pl.Series(keep)
        typed = {name: each.filter(mask) for name, each in self._typed.items()}
        columns = {name: each.column for name, each in typed.items()}
        lines = None if self.lines is None else self.lines[keep]
        return replace(self, columns=columns, lines=lines, _typed=typed, _rows=int(keep.sum()))

    def beside(self, other: "Table") -> "Table":
        """The same rows, with another table's columns too."""
        return replace(self, columns=self.columns | other.columns, _typed=self._typed | other._typed)

    def warnings(self) -> list[Notice]:
        """Of empty columns and strays."""
        names = [name for name, column in self.columns.items() if column.strays or column.missing == self._rows]
        return [summary_warning(self.columns[name], self._column(name).cells, self.lines) for name in names]

    def filled(self, name: str) -> NDArray[np.bool_]:
        return self._column(name).cells.filled().to_numpy()

    def numbers(self, name: str) -> Numbers:
        return self._column(name).numbers()

    def labels(self, name: str) -> Labels:
        return self._column(name).labels()

    def dates(self, name: str) -> NDArray[np.datetime64]:
        """(n,) in days, with NaT where a cell is missing. Any other cell that is not plainly a date is refused."""
        return self._column(name).dates(self.lines)

    def days(self, name: str) -> NDArray[np.float64]:
        """The same dates as days since 1970-01-01, with NaN where a cell is missing."""
        days: NDArray[np.float64] = (self.dates(name) - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        return days

    def written(self, name: str) -> Written:
        """The cells for a model to read as numbers. The table's own missing words and codes are empty."""
        return self._column(name).written()

    def written_labels(self, name: str) -> Labels:
        """The cells for a model to read as levels or dates: spellings are not merged, and a missing word stays."""
        return self._column(name).written_labels()

    def cells(self, names: Iterable[str]) -> pl.DataFrame:
        """The values to show or export. A numeric column with strays comes as text, so that they can be seen."""
        return pl.DataFrame({name: self._column(name).shown() for name in names})

    def records(self) -> list[dict[str, float | str | None]]:
        """Each row by column name, with numbers as numbers and strays as text."""
        columns = [self._column(name).values() for name in self.columns]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def _column(self, name: str) -> TypedColumn:
        return self._typed[name].dense(self._rows)
