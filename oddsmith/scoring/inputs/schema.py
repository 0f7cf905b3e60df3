"""The one way in: whatever the route, a model reads columns of cells here, by the rules that read its training file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import islice
from math import inf, isnan
from operator import le
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, listing, quote
from oddsmith.scoring.inputs.cells import Blanks, LevelMatcher, LevelReader, NumberReader
from oddsmith.scoring.inputs.columns import Reader, SentCells, count_cells, read_column
from oddsmith.scoring.inputs.dates import DateReader
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.levels import spelling_code
from oddsmith.scoring.inputs.reading import DateReading, ModelReading, NumberReading
from oddsmith.scoring.inputs.rows import Rows, refusal
from oddsmith.scoring.lineage import Lineage
from oddsmith.tabular.options import MISSING_VALUES
from oddsmith.tabular.spelling import DecimalMark

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

FLAGS = ("outside_range", "imputed", "unseen")

_ABSENT = object()


class InputSchema:
    """Reads a model's `inputs`, whose `names` a row must have, and derives its `features` from them."""

    def __init__(self, lineage: Lineage, reading: ModelReading, not_all_blank: int = 0) -> None:
        """A row is refused if the first `not_all_blank` inputs are all blank."""
        self.lineage, self.reading, self.not_all_blank = lineage, reading, not_all_blank
        self.inputs, self.features = lineage.inputs, lineage.features
        self.names = [column.name for column in self.inputs]
        self._blanks = Blanks().plus(reading.missing_values, reading.decimal)
        self.readers = {column.name: self._reader_for(column) for column in self.inputs}
        self.derived_features = [(j, it) for j, it in enumerate(self.features) if it.name not in self.readers]
        self._low = [0.0 if feature.min is None else feature.min for feature in self.features]
        self._high = [inf if feature.max is None else feature.max for feature in self.features]

    @property
    def answers_empty_rows(self) -> bool:
        return not self.not_all_blank and all(feature.accepts_missing for feature in self.features)

    def described_by(self, missing_values: Iterable[str], decimal: DecimalMark | None = None) -> "InputSchema":
        """The schema for one table, of which its sender has said this much. The model's missing words still hold."""
        schema = copy(self)
        schema.readers = {name: _adapted(reader, missing_values, decimal) for name, reader in self.readers.items()}
        return schema

    def read(self, columns: Mapping[str, SentCells]) -> Rows:
        """From cells by column name. Columns that are no input are ignored."""
        return self._read(columns, self.readers, None)

    def read_records(self, records: Sequence[Any]) -> Rows:
        """From one object for each row, as JSON gives them."""
        try:
            return self.read({name: [record[name] for record in records] for name in self.names})
        except (KeyError, TypeError):
            shapeless = (row for row, record in enumerate(records) if not isinstance(record, Mapping))
        message = "A row is an object with a value for each column."
        if faults := [Fault(row=row, message=message) for row in islice(shapeless, MAX_FAULTS)]:
            raise refusal(faults)
        return self.read({name: [record.get(name, _ABSENT) for record in records] for name in self.names})

    def read_one(self, record: Any) -> tuple[list[float], list[float], dict[str, list[str]]] | None:
        """Gives one row's inputs, features and flags in plain floats, or None if it has a fault to report."""
        try:
            inputs: list[Any] = [reader.read(record[name]) for name, reader in self.readers.items()]
        except (KeyError, TypeError):
            return None
        if has_new_levels := None in inputs:
            for index, column in enumerate(self.inputs):
                if inputs[index] is None:
                    if not _is_new_level(column, record[column.name]):
                        return None
                    inputs[index] = spelling_code(str(record[column.name]))
        values = self.lineage.apply_one(inputs, has_new_levels=has_new_levels)
        if all(map(le, self._low, values)) and all(map(le, values, self._high)) and self.lineage.is_direct:
            return inputs, values, {}
        flags = self._flags_of_one(values)
        is_empty = self.not_all_blank and all(map(isnan, inputs[: self.not_all_blank]))
        return None if flags is None or is_empty else (inputs, values, flags)

    def read_table(self, table: "Table", *, keep_incomplete: bool = False) -> Rows:
        """From a stored dataset or a request's body, whose own missing words and decimal mark count too."""
        self._require(table.columns)
        readers = self.described_by(table.missing_values).readers
        columns: dict[str, SentCells] = {}
        for name, reader in readers.items():
            if not isinstance(reader, NumberReader):
                columns[name] = table.written_labels(name)
                readers[name] = reader.for_column(table.columns[name]) if isinstance(reader, DateReader) else reader
                continue
            written = table.written(name)
            if table.columns[name].percent == "fraction" and reader.trained.percent == "sign":
                written = replace(written, numbers=np.round(100 * written.numbers, 12))
            columns[name], readers[name] = written, replace(reader, decimal=written.decimal or reader.decimal)
        return self._read(columns, readers, table.lines, keep_incomplete=keep_incomplete)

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
        is_beyond = (values < self._low) | (values > self._high)
        masks = {"imputed": np.isnan(values)}
        if is_beyond.any():
            for feature, beyond, column in zip(self.features, is_beyond.T, values.T, strict=True):
                if feature.special:
                    beyond &= ~np.isin(column, feature.special)
            has_levels = np.array([feature.levels is not None for feature in self.features])
            masks |= {"outside_range": is_beyond & ~has_levels, "unseen": is_beyond & has_levels}
        return {flag: masks[flag] for flag in FLAGS if flag in masks and masks[flag].any()}

    def _flags_of_one(self, values: list[float]) -> dict[str, list[str]] | None:
        """Names the features that have each flag. None if one has a value that it does not accept."""
        found: dict[str, list[str]] = {}
        for feature, low, value, high in zip(self.features, self._low, values, self._high, strict=True):
            if not low <= value <= high and value not in feature.special:
                flag = "imputed" if value != value else "outside_range" if feature.levels is None else "unseen"
                if not {"imputed": feature.accepts_missing, "unseen": feature.accepts_unseen}.get(flag, True):
                    return None
                found.setdefault(flag, []).append(feature.name)
        return {flag: found[flag] for flag in FLAGS if flag in found} if found else found

    def overflow_fault(self, values: Floats, row: int) -> Fault:
        """Blames the row's number that is furthest from its training range."""
        low, high = np.array(self._low), np.array(self._high)
        with np.errstate(all="ignore"):
            excess = np.maximum(low - values[row], values[row] - high) / (high - low)
        index = int(np.where(np.isnan(excess) | np.isinf(high), -np.inf, excess).argmax())
        return Fault(
            row=row,
            column=self.features[index].name,
            message=f"{values[row, index]:g} is too large for this model's arithmetic; "
            f"it was trained on {low[index]:g} to {high[index]:g}. Check its units.",
        )

    def overflow_error(self, values: Floats, overflowed: Mask) -> InvalidError:
        rows = np.flatnonzero(overflowed)[:MAX_FAULTS].tolist()
        return refusal([self.overflow_fault(values, row) for row in rows], "value_too_large")

    def _reader_for(self, feature: Feature) -> Reader:
        if feature.levels is not None:
            return self._level_reader(feature.name, feature.levels)
        if feature.type == "date":
            return DateReader(self.reading.dates.get(feature.name, DateReading()), self._blanks_of(feature.name))
        trained = self.reading.numbers.get(feature.name) or NumberReading(decimal=self.reading.decimal)
        return NumberReader(feature, trained, self._blanks_of(feature.name))

    def _level_reader(self, name: str, levels: Sequence[str]) -> LevelReader:
        trained = self.reading.numbers.get(name)
        return LevelReader(LevelMatcher(levels, trained.decimal if trained else None), self._blanks_of(name))

    def _blanks_of(self, name: str) -> Blanks:
        return self._blanks.plus_declared(self.reading.declared_missing.get(name))

    def _read(
        self,
        columns: Mapping[str, SentCells],
        readers: Mapping[str, Reader],
        lines: Ints | None,
        *,
        keep_incomplete: bool = False,
    ) -> Rows:
        self._require(columns)
        lengths = {name: count_cells(columns[name]) for name in self.names}
        if len(set(lengths.values())) > 1:
            shown = ", ".join(f"{quote(name)} has {length}" for name, length in lengths.items())
            raise InvalidError("unequal_columns", f"Every column needs the same number of rows, but {shown}.")
        inputs = np.empty((max(lengths.values()), len(lengths)), order="F")
        faults, unread = {}, {}
        for out, column, reader in zip(inputs.T, self.inputs, readers.values(), strict=True):
            if cells := read_column(columns[column.name], reader, out):
                unread[column.name] = cells
                new = {row: str(cell) for row, cell in cells.items() if _is_new_level(column, cell)}
                out[list(new)] = list(map(cache(spelling_code), new.values()))
            accepts_blanks = column.accepts_missing or keep_incomplete
            if (cells or not accepts_blanks) and (found := dict(_faults(out, cells, reader, accepts_blanks))):
                faults[column.name] = found
        rows = Rows(
            self.lineage.apply(inputs, has_new_levels=bool(unread)),
            inputs,
            faults,
            unread,
            lines,
            [] if keep_incomplete else self._empty(inputs, unread),
        )
        return rows._replace(faults=faults | self._derived_faults(rows, keep_incomplete))

    def _empty(self, inputs: Floats, unread: Mapping[str, Mapping[int, object]]) -> list[int]:
        if not self.not_all_blank:
            return []
        rows = np.flatnonzero(np.isnan(inputs[:, 0]))
        rows = rows[np.isnan(inputs[rows, : self.not_all_blank]).all(axis=1)]
        return [row for row in rows.tolist() if not any(row in cells for cells in unread.values())]

    def _derived_faults(self, rows: Rows, keep_incomplete: bool) -> dict[str, dict[int, str]]:
        """Finds the sound rows whose derived features are blank or new, where that is refused."""
        faults = {}
        for index, feature in self.derived_features:
            values = rows.values[:, index]
            is_blank = np.isnan(values) & (not feature.accepts_missing and not keep_incomplete)
            is_new = (values == UNSEEN) & (feature.levels is not None and not feature.accepts_unseen)
            if len(refused := np.flatnonzero((is_blank | is_new) & ~rows.faulty)):
                origin = f"Derived from {listing(self.lineage.inputs_of(feature.name))}, it"
                blank, new = (
                    f"{origin} is blank, and this model does not impute.",
                    f"{origin} has a level not seen in training.",
                )
                faults[feature.name] = {row: blank if is_blank[row] else new for row in refused.tolist()}
        return faults

    def _require(self, present: Mapping[str, object]) -> None:
        if absent := [name for name in self.names if name not in present]:
            raise InvalidError(
                "missing_column",
                f"There is no column {listing(absent)}. The model needs {listing(self.names, 30)}.",
                [Fault(column=name, message="The column is missing.") for name in absent],
            )


def _is_new_level(column: Feature, cell: object) -> bool:
    """Tells whether a cell that could not be read is accepted, as a level that training lacked."""
    return column.accepts_unseen and column.levels is not None and isinstance(cell, str | int | float)


def _faults(
    values: Floats, unread: Mapping[int, object], reader: Reader, accepts_blanks: bool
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
            yield row, "The column is missing." + (" Send null to have it imputed." if accepts_blanks else "")
        elif isinstance(cell, str):
            yield row, messages.get(cell) or messages.setdefault(cell, reader.complaint(cell.strip()))
        else:
            yield row, reader.complaint(cell)


def _adapted(reader: Reader, missing_values: Iterable[str], decimal: DecimalMark | None = None) -> Reader:
    if declared := [word for word in missing_values if word not in MISSING_VALUES]:  # It knows the usual ones.
        reader = replace(reader, blanks=reader.blanks.plus(declared, decimal or "."))
    return replace(reader, decimal=decimal) if decimal and isinstance(reader, NumberReader) else reader
