"""The one way in: whatever the route, a model reads columns of cells here, by the rules that read its training file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from math import inf, isnan
from operator import le
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, listing, quote
from oddsmith.scoring.inputs.cells import Blanks, LevelMatcher, LevelReader, NumberReader, Reader
from oddsmith.scoring.inputs.columns import SentCells, count_cells, read_column
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.reading import ModelReading, NumberReading
from oddsmith.scoring.inputs.rows import Rows, refusal
from oddsmith.tabular.options import MISSING_VALUES
from oddsmith.tabular.spelling import DecimalMark

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

FLAGS = ("outside_range", "imputed", "unseen")

_ABSENT = object()


class InputSchema:
    def __init__(
        self, features: Sequence[Feature], reading: ModelReading, *, accepts_blanks: bool, accepts_unseen: bool
    ) -> None:
        self.features, self.reading = features, reading
        self.names = [feature.name for feature in features]
        self.accepts_blanks, self.accepts_unseen = accepts_blanks, accepts_unseen
        self._blanks = Blanks().plus(reading.missing_values, reading.decimal)
        self.readers = {feature.name: self._reader_for(feature) for feature in features}
        self._low = [0.0 if feature.min is None else feature.min for feature in features]
        self._high = [inf if feature.max is None else feature.max for feature in features]

    def described_by(self, missing_values: Iterable[str], decimal: DecimalMark | None = None) -> "InputSchema":
        """The schema for one table, of which its sender has said this much. The model's missing words still hold."""
        schema = copy(self)
        schema.readers = {name: _adapted(reader, missing_values, decimal) for name, reader in self.readers.items()}
        return schema

    def read(self, columns: Mapping[str, SentCells]) -> Rows:
        """From cells by column name. Columns that are no feature are ignored."""
        return self._read(columns, self.readers, None, self.accepts_blanks)

    def read_records(self, records: Sequence[Any]) -> Rows:
        """From one object for each row, as JSON gives them."""
        if len(records) == 1 and (row := self.read_sound_record(records[0])):
            return Rows(np.array([row]), {}, {})
        try:
            return self.read({name: [record[name] for record in records] for name in self.names})
        except (KeyError, TypeError):
            shapeless = (row for row, record in enumerate(records) if not isinstance(record, Mapping))
        message = "A row is an object with a value for each column."
        if faults := [Fault(row=row, message=message) for row in islice(shapeless, MAX_FAULTS)]:
            raise refusal(faults)
        return self.read({name: [record.get(name, _ABSENT) for record in records] for name in self.names})

    def read_sound_record(self, record: Any) -> list[float] | None:
        """The same readers, without an array for each column. None if there is any fault to report."""
        try:
            row: list[Any] = [reader.read(record[name]) for name, reader in self.readers.items()]
        except (KeyError, TypeError):
            return None
        return None if None in row or (not self.accepts_blanks and any(map(isnan, row))) else row

    def read_table(self, table: "Table", *, keep_incomplete: bool = False) -> Rows:
        """From a stored dataset or a request's body, whose own missing words and decimal mark count too."""
        self._require(table.columns)
        readers = self.described_by(table.missing_values).readers
        columns: dict[str, SentCells] = {}
        for name, reader in readers.items():
            if isinstance(reader, LevelReader):
                columns[name] = table.written_labels(name)
                continue
            written = table.written(name)
            if table.columns[name].percent == "fraction" and reader.trained.percent == "sign":
                written = replace(written, numbers=np.round(100 * written.numbers, 12))
            columns[name], readers[name] = written, replace(reader, decimal=written.decimal or reader.decimal)
        return self._read(columns, readers, table.lines, self.accepts_blanks or keep_incomplete)

    def read_classes(self, table: "Table", target: str, classes: Sequence[str]) -> Ints:
        """(n,) each row's class, or -1 where it has none. A class that the model never saw is refused."""
        codes, reader = np.empty(len(table)), _adapted(self._level_reader(target, classes), table.missing_values)
        if unread := read_column(table.written_labels(target), reader, codes):
            raise InvalidError(
                "unseen_class",
                f"{quote(target)} holds {listing(dict.fromkeys(unread.values()))}, but the model's classes are "
                f"{listing(classes)}. Remove or relabel those rows.",
            )
        return np.nan_to_num(codes, nan=-1).astype(np.int64)

    def flags(self, values: Floats) -> dict[str, Mask]:
        """For each of `FLAGS` that any cell has, the cells (n, features) that have it."""
        if len(values) == 1 and self.is_ordinary(values.tolist()[0]):
            return {}
        is_beyond = (values < self._low) | (values > self._high)
        masks = {"imputed": np.isnan(values)}
        if is_beyond.any():
            for feature, beyond, column in zip(self.features, is_beyond.T, values.T, strict=True):
                if feature.special:
                    beyond &= ~np.isin(column, feature.special)
            has_levels = np.array([feature.levels is not None for feature in self.features])
            masks |= {"outside_range": is_beyond & ~has_levels, "unseen": is_beyond & has_levels}
        return {flag: masks[flag] for flag in FLAGS if flag in masks and masks[flag].any()}

    def is_ordinary(self, row: list[float]) -> bool:
        """Whether a row surely has no flag. NumPy would take longer over this than over the prediction."""
        return all(map(le, self._low, row)) and all(map(le, row, self._high))

    def overflow_fault(self, values: Floats, row: int) -> Fault:
        """Blames the row's number that is furthest from its training range."""
        low, high = np.array(self._low), np.array(self._high)
        with np.errstate(all="ignore"):
            excess = np.maximum(low - values[row], values[row] - high) / (high - low)
        index = int(np.where(np.isnan(excess) | np.isinf(high), -np.inf, excess).argmax())
        return Fault(
            row=row,
            column=self.names[index],
            message=f"{values[row, index]:g} is too large for this model's arithmetic; "
            f"it was trained on {low[index]:g} to {high[index]:g}. Check its units.",
        )

    def overflow_error(self, values: Floats, overflowed: Mask) -> InvalidError:
        rows = np.flatnonzero(overflowed)[:MAX_FAULTS].tolist()
        return refusal([self.overflow_fault(values, row) for row in rows], "value_too_large")

    def _reader_for(self, feature: Feature) -> Reader:
        if feature.levels:
            return self._level_reader(feature.name, feature.levels)
        trained = self.reading.numbers.get(feature.name) or NumberReading(decimal=self.reading.decimal)
        return NumberReader(feature, trained, self._blanks_of(feature.name))

    def _level_reader(self, name: str, levels: Sequence[str]) -> LevelReader:
        trained = self.reading.numbers.get(name)
        return LevelReader(LevelMatcher(levels, trained.decimal if trained else None), self._blanks_of(name))

    def _blanks_of(self, name: str) -> Blanks:
        return self._blanks.plus_declared(self.reading.declared_missing.get(name))

    def _read(
        self, columns: Mapping[str, SentCells], readers: Mapping[str, Reader], lines: Ints | None, accepts_blanks: bool
    ) -> Rows:
        self._require(columns)
        lengths = {name: count_cells(columns[name]) for name in self.names}
        if len(set(lengths.values())) > 1:
            shown = ", ".join(f"{quote(name)} has {length}" for name, length in lengths.items())
            raise InvalidError("unequal_columns", f"Every column needs the same number of rows, but {shown}.")
        values = np.empty((max(lengths.values()), len(lengths)), order="F")
        faults, unread = {}, {}
        for out, (name, reader) in zip(values.T, readers.items(), strict=True):
            if cells := read_column(columns[name], reader, out):
                unread[name] = cells
                if self.accepts_unseen and isinstance(reader, LevelReader):
                    out[[row for row, cell in cells.items() if isinstance(cell, str | int | float)]] = UNSEEN
            if (cells or not accepts_blanks) and (found := dict(self._faults(out, cells, reader, accepts_blanks))):
                faults[name] = found
        return Rows(values, faults, unread, lines)

    def _faults(
        self, values: Floats, unread: Mapping[int, object], reader: Reader, accepts_blanks: bool
    ) -> Iterator[tuple[int, str]]:
        if not len(rows := np.flatnonzero(np.isnan(values))):
            return
        blank = f"The value is missing, and this model does not impute. Send {reader.allowed}."
        messages: dict[str, str] = {}
        for row in rows.tolist():
            if row not in unread:
                if not accepts_blanks:
                    yield row, blank
            elif (cell := unread[row]) is _ABSENT:
                yield row, "The column is missing." + (" Send null to have it imputed." if self.accepts_blanks else "")
            elif isinstance(cell, str):
                yield row, messages.get(cell) or messages.setdefault(cell, reader.complaint(cell.strip()))
            else:
                yield row, reader.complaint(cell)

    def _require(self, present: Mapping[str, object]) -> None:
        if absent := [name for name in self.names if name not in present]:
            raise InvalidError(
                "missing_column",
                f"There is no column {listing(absent)}. The model needs {listing(self.names, 30)}.",
                [Fault(column=name, message="The column is missing.") for name in absent],
            )


def _adapted(reader: Reader, missing_values: Iterable[str], decimal: DecimalMark | None = None) -> Reader:
    if declared := [word for word in missing_values if word not in MISSING_VALUES]:  # It knows the usual ones.
        reader = replace(reader, blanks=reader.blanks.plus(declared, decimal or "."))
    return replace(reader, decimal=decimal) if decimal and isinstance(reader, NumberReader) else reader
