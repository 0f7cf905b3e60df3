"""Reading the files of SAS, Stata and SPSS, with their value labels and missing codes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from sys import float_info
from typing import Any, Literal

import polars as pl
import pyreadstat

from oddsmith.errors import Notice, UnreadableError, listing, quote
from oddsmith.limits import Limits
from oddsmith.tabular.calendars import calendar_of_format
from oddsmith.tabular.cells import Cells, null_unless, text_bytes
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.profile import DeclaredMissing, Reading
from oddsmith.tabular.raw import CELL_BYTES, Declared, RawTable, check_unpacked, check_width
from oddsmith.tabular.spelling import DAY_SECONDS

StatisticalFormat = Literal["sas7bdat", "xpt", "dta", "sav"]

_READERS: dict[StatisticalFormat, tuple[str, Any, dict[str, bool]]] = {
    "sas7bdat": ("SAS", pyreadstat.read_sas7bdat, {}),
    "xpt": ("SAS transport", pyreadstat.read_xport, {}),
    "dta": ("Stata", pyreadstat.read_dta, {}),
    # Asking for SPSS's missing codes as numbers is the only way to learn them.
    "sav": ("SPSS", pyreadstat.read_sav, {"user_missing": True}),
}
# A time of day, unless it runs past one.
_CLOCK = re.compile(r"[DM]?TIME|HHMM|MMSS|TOD|TIMEAMPM|(B|E|IS)8601TM|%-?TCH[H:MS._AP]*")
_SLICE_CELLS = 4_000_000
# Among more unlabelled numbers than this, a label marks a special code, not a level.
_MOST_UNLABELLED = 10


def read_statistical(path: Path, format_: StatisticalFormat, options: ReadOptions, limits: Limits) -> RawTable:
    program, read, settings = _READERS[format_]

    def read_part(**part: int) -> Any:
        return read(
            path, output_format="dict", encoding=options.encoding, disable_datetime_conversion=True, **settings, **part
        )

    try:
        _, metadata = read_part(metadataonly=True)
        names = metadata.column_names
        check_width(len(names), limits)
        check_unpacked(CELL_BYTES * (metadata.number_rows or 0) * len(names), limits)
        slices = list(_slices(read_part, len(names), limits))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise UnreadableError(
            "unreadable_file",
            f"The {program} file cannot be read: {quote(str(error), 120)}. Send it whole, or name its `encoding`.",
        ) from None

    table = RawTable([], [], None, Reading(format=format_, encoding=options.encoding or metadata.file_encoding))
    for position, name in enumerate(names):
        cells = Cells.join([part[position] for part in slices])
        if cells.numbers is not None and metadata.readstat_variable_types[name] == "float":  # Single precision.
            cells = Cells.from_series(cells.numbers.cast(pl.Float32))
        cells, missing = _without_missing(cells, metadata.missing_ranges.get(name, []))
        if (timed := _timed(cells, format_, metadata.original_variable_types.get(name) or "")) is not None:
            table.add(name, timed, Declared(missing=missing))
            continue
        cells, is_labelled, warnings = _labelled(name, cells, metadata.variable_value_labels.get(name, {}))
        table.add(name, cells, Declared(type="categorical" if is_labelled else None, missing=missing))
        table.warnings += warnings
    return table


def _slices(read_part: Any, width: int, limits: Limits) -> Iterator[list[Cells]]:
    step, offset, size = _SLICE_CELLS // max(1, width), 0, 0
    while width:
        columns = [Cells.from_values(cells) for cells in read_part(row_offset=offset, row_limit=step)[0].values()]
        size += sum(CELL_BYTES * each.rows + (0 if each.text is None else text_bytes(each.text)) for each in columns)
        check_unpacked(size, limits)
        if columns:
            yield columns
        if not columns or columns[0].rows < step:
            return
        offset += step


def _without_missing(cells: Cells, declared: Sequence[Mapping[str, Any]]) -> tuple[Cells, DeclaredMissing | None]:
    """The cells outside the declared ranges. A single value comes as a range too, and an end may be infinite."""
    numbers, text, codes, ranges, words = cells.numbers, cells.text, set(), [], []
    for low, high in ((each["lo"], each["hi"]) for each in declared):
        if isinstance(low, str):
            words.append(low)
            text = None if text is None else null_unless(text, text != low)
            continue
        if low == high:
            codes.add(low)
        else:
            ranges.append((max(-float_info.max, low), min(float_info.max, high)))
        if numbers is not None:
            inside = numbers.is_between(low, high)
            codes.update(numbers.filter(inside).unique().sort().head(100))
            numbers = null_unless(numbers, ~inside)
    missing = DeclaredMissing(codes=tuple(sorted(codes)), ranges=tuple(ranges), words=tuple(words))
    return Cells.of(cells.rows, numbers, text), missing if declared else None


def _timed(cells: Cells, format_: StatisticalFormat, shown_as: str) -> Cells | None:
    """The dates, times or durations that a display format makes of numbers. pyreadstat knows only some formats."""
    name, counts = shown_as.upper().rstrip("0123456789."), cells.numbers
    if counts is None:
        return None
    if _CLOCK.fullmatch(name):
        seconds = counts / 1000 if format_ == "dta" else counts
        if name == "DTIME" or (format_ != "dta" and not seconds.is_between(0, DAY_SECONDS, closed="left").all()):
            return Cells.from_floats(pl.Series(seconds.to_numpy() / DAY_SECONDS))
        return Cells.of(cells.rows, text=(seconds % DAY_SECONDS * 1e9).cast(pl.Int64).cast(pl.Time).cast(pl.String))
    if (calendar := calendar_of_format(format_, name)) is None:
        return None
    return Cells.from_series(calendar.moments(counts)).over(Cells.of(cells.rows, text=cells.spelled()))


def _labelled(name: str, cells: Cells, labels: Mapping[Any, str]) -> tuple[Cells, bool, list[Notice]]:
    if not labels:
        return cells, False, []
    text = cells.spelled()
    values = set(text.unique().drop_nulls())
    spellings = Cells.from_values(list(labels)).spelled()
    used = {code: label for code, label in zip(spellings, labels.values(), strict=True) if code in values and label}
    if not used:
        return cells, False, []
    if cells.numbers is None or len(values) - len(used) <= _MOST_UNLABELLED:
        return Cells.of(cells.rows, text=text.replace(used)), True, []
    message = (
        f"Column {quote(name)} is read as numbers, though some have labels: "
        f"{listing(f'{code} = {label}' for code, label in used.items())}. "
        "If those are not quantities, list them in `extra_missing_values`."
    )
    return cells, False, [Notice(code="labels_ignored", message=message)]
