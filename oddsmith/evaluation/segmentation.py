"""Dividing the rows judged by a column: by its levels, its quintiles or its periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InvalidError, Notice, quote
from oddsmith.evaluation.checks import check_may_hold_dates
from oddsmith.scoring.transforms.steps.missing_level import MISSING
from oddsmith.tabular.periods import Period, label_periods
from oddsmith.tabular.profile import Column
from oddsmith.tabular.values import Labels
from oddsmith.training.cases import Cases
from oddsmith.training.checks import require_columns

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

SegmentKind = Literal["level", "quintile", "period"]
MOST_LEVELS = 100
MOST_PERIODS = 240
_MOST_NUMBERS_AS_LEVELS = 20
_PERIODS: dict[str, Period] = {"month": "month", "quarter": "quarter", "year": "year"}


class SegmentSpec(NamedTuple):
    """A column to segment by, and how to divide it."""

    column: str
    kind: SegmentKind
    period: Period | None = None

    @property
    def name(self) -> str:
        return f"{self.column}:{self.period}" if self.period else self.column


@dataclass(frozen=True)
class Segmentation:
    """`codes` (n,) index `values`, for the cases that are judged."""

    name: str
    kind: SegmentKind
    values: tuple[str, ...]
    codes: NDArray[np.uint8]
    protected: bool


def parse_segment_spec(entry: str, columns: Mapping[str, Column]) -> SegmentSpec:
    """Parses an entry of `by`, and refuses what the dataset's profile shows to be impossible."""
    name, _, period = (entry, "", "") if entry in columns or ":" not in entry else entry.rpartition(":")
    require_columns([name if name in columns or period in _PERIODS else entry], columns)
    column = columns[name]
    if period in _PERIODS:
        check_may_hold_dates(column)
        return SegmentSpec(name, "period", _PERIODS[period])
    if column.type == "date" or name != entry:
        check_may_hold_dates(column)
        choices = ", ".join(quote(f"{name}:{each}") for each in _PERIODS)
        raise InvalidError("period_needed", f"{quote(name)} holds dates, so segment it by one of {choices}.")
    distinct = column.distinct or 0
    if column.type == "numeric" and (column.distinct is None or distinct > _MOST_NUMBERS_AS_LEVELS):
        return SegmentSpec(name, "quintile")
    _check_count(spec := SegmentSpec(name, "level"), distinct)
    return spec


def protected_specs(
    table: "Table", protected: Sequence[str], asked: Sequence[SegmentSpec]
) -> tuple[list[SegmentSpec], list[Notice]]:
    """Segments by the protected columns that `by` does not name. Nobody asked for these, so they only warn."""
    specs, warnings = [], []
    for name in protected:
        if all(spec.column != name for spec in asked):
            try:
                entry = f"{name}:year" if table.columns[name].type == "date" else name
                specs.append(parse_segment_spec(entry, table.columns))
            except InvalidError as error:
                warnings.append(unsegmented_warning(name, error))
    return specs, warnings


def unsegmented_warning(column: str, error: InvalidError) -> Notice:
    message = f"There are no figures by the protected column {quote(column)}. {error.detail}"
    return Notice(code="segments_left_out", message=message)


def read_labels(spec: SegmentSpec, table: "Table") -> Labels | None:
    """Reads every row's level or period. Quintiles have to wait until the rows to judge are known."""
    if spec.period:
        return label_periods(table.dates(spec.column), spec.period)
    return table.labels(spec.column) if spec.kind == "level" else None


def segment(
    spec: SegmentSpec, labels: Labels | None, table: "Table", cases: Cases, judged: Ints, *, protected: bool
) -> Segmentation:
    """`labels` are from `read_labels`, and `judged` are positions in the cases. Only those rows decide the segments."""
    rows = cases.rows[judged]
    # A feature's numbers are taken as the model read them, so that its missing codes are missing here too.
    features = [None if feature.levels else feature.name for feature in cases.features]
    if labels is not None:
        labels = Labels(labels.codes[rows], labels.levels)
    elif spec.column in features:
        labels = _quintiles(cases.values[:, features.index(spec.column)][judged])
    else:
        labels = _quintiles(table.numbers(spec.column).values[rows])
    found = _segmentation(spec, labels, protected=protected)
    codes = np.zeros(len(cases), dtype=np.uint8)
    codes[judged] = found.codes
    return replace(found, codes=codes)


def segment_rows(spec: SegmentSpec, table: "Table", rows: Ints, *, protected: bool) -> Segmentation:
    """Divides some rows of a table. The codes are for those rows alone."""
    labels = read_labels(spec, table)
    labels = (
        _quintiles(table.numbers(spec.column).values[rows])
        if labels is None
        else Labels(labels.codes[rows], labels.levels)
    )
    return _segmentation(spec, labels, protected=protected)


def _segmentation(spec: SegmentSpec, labels: Labels, *, protected: bool) -> Segmentation:
    occurs = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:] > 0
    values = tuple(compress(labels.levels, occurs))
    _check_count(spec, len(values))
    codes = np.append(occurs.cumsum() - 1, len(values)).astype(np.uint8)[labels.codes]
    return Segmentation(spec.name, spec.kind, (*values, MISSING), codes, protected)


def _quintiles(numbers: Floats) -> Labels:
    """Cuts numbers into fifths, closed on the right. Tied rows stay together, so there may be fewer than five."""
    is_missing = np.isnan(numbers)
    present = np.sort(numbers[~is_missing])
    if not len(present):
        return Labels(np.full(len(numbers), -1, dtype=np.int32), ())
    edges = np.unique(present[(len(present) - 1) * np.arange(1, 5) // 5])
    codes = np.zeros(len(numbers), dtype=np.int32)
    for edge in edges:
        codes += numbers > edge
    codes[is_missing] = -1
    shown = next(texts for digits in range(6, 18) if len(set(texts := _written(edges, digits))) == len(edges))
    middle = (f"over {low}, up to {high}" for low, high in pairwise(shown))
    return Labels(codes, (f"up to {shown[0]}", *middle, f"over {shown[-1]}"))


def _written(numbers: Floats, digits: int) -> list[str]:
    """Writes numbers to this many significant digits, but with every digit before the point."""
    return [f"{number:.0f}" if 10**digits <= abs(number) < 1e17 else f"{number:.{digits}g}" for number in numbers]


def _check_count(spec: SegmentSpec, count: int) -> None:
    most, noun, remedy = MOST_LEVELS, "different values", "Group them in a column of their own."
    if spec.period:
        most, noun, remedy = MOST_PERIODS, "periods", "Choose a longer period."
    if count > most:
        raise InvalidError(
            "too_many_segments",
            f"{quote(spec.name)} has {count:,} {noun}, and the limit for segments is {most}. {remedy}",
        )
