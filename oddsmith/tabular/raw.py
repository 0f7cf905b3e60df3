"""A table as a file holds it, before its columns are typed. Every format's reader gives this."""

from dataclasses import dataclass, field, replace

import polars as pl

from oddsmith.errors import Notice, TooLargeError
from oddsmith.limits import Limits
from oddsmith.tabular.cells import Cells, filter_sparse
from oddsmith.tabular.left_out import LeftOutLines
from oddsmith.tabular.options import ColumnType
from oddsmith.tabular.profile import DeclaredMissing, Reading, Reason
from oddsmith.tabular.spelling import DecimalMark

# What even an empty cell takes in memory.
CELL_BYTES = 8
# How many cells a reader holds as Python objects at a time.
BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Declared:
    """What a file says of a column, beyond its cells. A sparse one has cells only for the rows at its `positions`."""

    type: ColumnType | None = None
    is_fraction: bool = False
    missing: DeclaredMissing | None = None
    positions: pl.Series | None = None


@dataclass
class RawTable:
    """`names` are as written, so perhaps blank or repeated. `lines` gives each row's line, if the format has lines.

    `height` is needed only if columns are sparse."""

    names: list[str]
    columns: list[Cells]
    lines: pl.Series | None
    reading: Reading
    warnings: list[Notice] = field(default_factory=list)
    declared: list[Declared] = field(default_factory=list)
    left_out: LeftOutLines = field(default_factory=LeftOutLines)
    has_doubtful_header: bool = False
    height: int | None = None

    def __post_init__(self) -> None:
        self.declared = self.declared or [Declared()] * len(self.names)

    @property
    def rows(self) -> int:
        return self.height if self.height is not None else self.columns[0].rows if self.columns else 0

    def add(self, name: str, cells: Cells, declared: Declared) -> None:
        self.names.append(name)
        self.columns.append(cells)
        self.declared.append(declared)

    def filter(self, keep: pl.Series) -> "RawTable":
        lines = None if self.lines is None else self.lines.filter(keep)
        table = replace(self, names=[], columns=[], declared=[], lines=lines, height=int(keep.sum()))
        for name, cells, declared in zip(self.names, self.columns, self.declared, strict=True):
            positions, own = filter_sparse(declared.positions, keep)
            table.add(name, cells.filter(own), replace(declared, positions=positions))
        return table

    def row_text(self, row: int) -> list[str]:
        """One row's cells, unpadded. No column may be sparse."""
        return [
            (cells.text is not None and (cells.text[row] or "").strip())
            or (
                ""
                if cells.numbers is None or (number := cells.numbers[row]) is None
                else _spell_one(number, cells.mark)
            )
            for cells in self.columns
        ]

    def leave_out(self, row: int, reason: Reason) -> None:
        """Accounts for a row that is about to be dropped."""
        text = (self.reading.delimiter or ", ").join(self.row_text(row))
        self.left_out.add(None if self.lines is None else self.lines[row], reason, text)


def check_width(columns: int, limits: Limits) -> None:
    if columns > limits.max_columns:
        raise TooLargeError(
            "too_many_columns",
            f"The table has {columns} columns, and the limit is {limits.max_columns} (max_columns). Send fewer.",
        )


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_upload_bytes:
        raise TooLargeError(
            "unpacks_too_large",
            f"Unpacked, the file is over the limit of {limits.max_upload_bytes} bytes (max_upload_bytes). "
            "Send fewer rows or columns.",
        )


def _spell_one(number: float, mark: DecimalMark | None) -> str:
    return str(number).removesuffix(".0").replace(".", mark or ".")
