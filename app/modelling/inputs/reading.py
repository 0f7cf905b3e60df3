"""Binding callers' rows to a model's features by name, as an (n, features) matrix of values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from math import isfinite, nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from app.arrays import Floats
from app.errors import MAX_FAULTS, Fault, InvalidError, listing, quote
from app.modelling.inputs.cells import LevelMatcher, cell_fault, complaint, to_number
from app.modelling.model import Model

if TYPE_CHECKING:
    from app.tabular.table import Table

Cells = Sequence[Any] | NDArray[Any]
_Complaints = Iterator[tuple[int, str]]

_PLAIN_NUMBERS = frozenset({float, int})
_ABSENT = object()


class Binder:
    """Built once per loaded model."""

    def __init__(self, model: Model) -> None:
        self._imputes = model.imputes
        self._matchers = {f.name: LevelMatcher(f.levels) if f.levels else None for f in model.features}
        self._lookups = [(name, matcher and matcher.exact) for name, matcher in self._matchers.items()]

    def rows(self, rows: Sequence[Any]) -> Floats:
        """From objects keyed by column name, as JSON gives them."""
        # Nearly every request holds plain numbers and exact levels. Any other takes the careful path below.
        cells: list[float] = []
        try:
            for name, codes in self._lookups:
                cells += [codes[row[name]] for row in rows] if codes else [row[name] for row in rows]
            if _PLAIN_NUMBERS.issuperset(map(type, cells)) and isfinite(sum(cells, 0.0)):
                return np.array(cells, dtype=np.float64).reshape(len(self._lookups), len(rows)).T
        except (KeyError, TypeError, OverflowError):
            pass
        shapeless = (index for index, row in enumerate(rows) if not isinstance(row, dict))
        message = "A row is an object with a value for each column."
        if faults := [Fault(row=index, message=message) for index in islice(shapeless, MAX_FAULTS)]:
            raise _refusal(faults)
        return self.columns({name: [row.get(name, _ABSENT) for row in rows] for name in self._matchers})

    def columns(self, columns: Mapping[str, Cells]) -> Floats:
        """From one list or one-dimensional array per column."""
        self._require(columns)
        lengths = {name: len(columns[name]) for name in self._matchers}
        if len(set(lengths.values())) > 1:
            shown = ", ".join(f"{quote(name)} has {length}" for name, length in lengths.items())
            raise InvalidError("unequal_columns", f"Every column needs the same number of rows, but {shown}.")
        values = np.empty((max(lengths.values()), len(lengths)), order="F")
        faults = [
            Fault(row=row, column=name, message=message)
            for out, (name, matcher) in zip(values.T, self._matchers.items(), strict=True)
            for row, message in islice(self._bind_cells(columns[name], matcher, out), MAX_FAULTS)
        ]
        if faults:
            raise _refusal(faults)
        return values

    def lenient_table(self, table: "Table") -> tuple[Floats, dict[int, str]]:
        """From a table, with the reason for each row that cannot be scored. A faulty cell's value is NaN."""
        values, complaints = self._bind_table(table, self._imputes)
        errors: dict[int, str] = {}
        for name, found in complaints.items():
            for row, message in found:
                errors[row] = f"{errors.get(row, '')} {name}: {message}".lstrip()
        return values, errors

    def checked_table(self, table: "Table", *, allow_missing: bool = False) -> Floats:
        """From a table that is refused whole if any row is faulty."""
        values, complaints = self._bind_table(table, self._imputes or allow_missing)
        faults = [
            cell_fault(row, table.lines, name, message)
            for name, found in complaints.items()
            for row, message in islice(found, MAX_FAULTS)
        ]
        if faults:
            raise _refusal(faults)
        return values

    def _require(self, present: Mapping[str, object]) -> None:
        if absent := [name for name in self._matchers if name not in present]:
            raise InvalidError(
                "missing_column",
                f"There is no column {listing(absent)}. The model needs {listing(self._matchers, 30)}.",
                [Fault(column=name, message="The column is missing.") for name in absent],
            )

    def _bind_cells(self, cells: Cells, matcher: LevelMatcher | None, out: Floats) -> _Complaints:
        """Fills `out`, yielding the row and complaint for each cell that it cannot."""
        if _bind_plain(cells, matcher, out):
            return
        read, levels = (matcher.match, matcher.levels) if matcher else (to_number, None)
        for row, cell in enumerate(cells.tolist() if isinstance(cells, np.ndarray) else cells):
            value = nan if cell is None and self._imputes else read(cell)
            if value is not None:
                out[row] = value
            elif cell is _ABSENT:
                yield row, "The column is missing." + (" Send null to have it imputed." if self._imputes else "")
            else:
                yield row, complaint(cell, levels)

    def _bind_table(self, table: "Table", allow_missing: bool) -> tuple[Floats, dict[str, _Complaints]]:
        self._require(table.columns)
        values = np.empty((len(table), len(self._matchers)), order="F")
        complaints = {}
        for out, (name, matcher) in zip(values.T, self._matchers.items(), strict=True):
            rejected = bind_column(table, name, matcher, out)
            rows = sorted(rejected) if allow_missing else np.flatnonzero(np.isnan(out)).tolist()
            complaints[name] = _complaints(rows, rejected, matcher.levels if matcher else None)
        return values, complaints


def bind_column(table: "Table", name: str, matcher: LevelMatcher | None, out: Floats) -> dict[int, str]:
    """Fills `out` (n,), with NaN where a cell is missing or rejected. Returns each rejected cell's text, by row."""
    if matcher is None:
        numbers = table.numbers(name)
        out[:] = numbers.values
        infinite = np.flatnonzero(np.isinf(out)).tolist()
        rejected = numbers.strays | {row: str(out[row]) for row in infinite}
        out[infinite] = nan
        return rejected
    labels = table.labels(name)
    out[:] = np.append(matcher.recode(labels.levels), nan)[labels.codes]
    return {
        row: labels.levels[labels.codes[row]] for row in np.flatnonzero(np.isnan(out) & (labels.codes >= 0)).tolist()
    }


def _bind_plain(cells: Cells, matcher: LevelMatcher | None, out: Floats) -> bool:
    """Fills `out` at once if every cell is a finite number, or an exact level."""
    with suppress(KeyError, TypeError, OverflowError):
        if matcher:
            out[:] = [matcher.exact[cell] for cell in cells]
            return True
        if cells.dtype.kind in "iuf" if isinstance(cells, np.ndarray) else _PLAIN_NUMBERS.issuperset(map(type, cells)):
            out[:] = cells
            return bool(np.isfinite(out).all())
    return False


def _complaints(rows: Sequence[int], rejected: Mapping[int, str], levels: Sequence[str] | None) -> _Complaints:
    describe = cache(lambda cell: complaint(cell, levels))
    return ((row, describe(rejected.get(row))) for row in rows)


def _refusal(faults: list[Fault]) -> InvalidError:
    faults.sort(key=lambda fault: fault.line or fault.row or 0)
    first = faults[0]
    place = f"Row {first.row}" if first.line is None else f"Line {first.line}"
    column = "" if first.column is None else f", column {quote(first.column)}"
    more = f" `errors` lists every faulty cell, up to {MAX_FAULTS}." if len(faults) > 1 else ""
    return InvalidError("invalid_rows", f"{place}{column}: {first.message}{more}", faults)
