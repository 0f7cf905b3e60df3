"""Finding training rows in a test dataset, and telling copies from rows that are alike by chance.

Rows are compared by their values, so the order of rows and columns, and any added column, make no difference.

In an honest test set of m rows, about m·2·N₂/n repeat a row that occurs just once among the n training rows, where N₂
counts the rows that occur twice there (Good and Turing's estimate). Copies show as an excess over that.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats
from oddsmith.errors import Notice
from oddsmith.scoring.model import Model
from oddsmith.tabular.profile import Column
from oddsmith.tabular.spelling import level_key
from oddsmith.training.cases import Cases

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

Keys = NDArray[np.uint64]
_CHANCE = 1e-3
# A test set from another population can have somewhat more chance repeats than the training rows suggest.
_LEAST_EXCESS = 1.5
_FEWEST_FOR_SAME_ROWS = 30
# Most honest test sets are cleared by their few most varied columns, which saves reading the rest.
_PROBE_SIZES = (3, 8)
_BLANK = np.uint64(2**32)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Overlap(NamedTuple):
    repeats: int = 0
    """The test rows that equal a training row."""
    by_chance: int = 0
    """About how many would in an honest test set."""
    same_ids: int = 0
    """The further test rows whose log id is that of a training row."""


def find_overlap(
    model: Model, cases: Cases, test: "Table", trained_on: Mapping[str, Column], read: Callable[[list[str]], "Table"]
) -> Overlap | None:
    """None unless these cases of the test table repeat training rows beyond coincidence.

    `read` gives columns of the training dataset. Rows are compared on the model's columns, as the model reads them.
    If that shows nothing, they are compared on all that the tables share but identifiers, which may be numbered alike.
    """
    ours: dict[str, tuple[NDArray[Any], Sequence[str] | None]] = {}
    if has_target := model.recipe.target in trained_on:  # A derived one is compared by the columns behind it, below.
        ours[model.recipe.target] = cases.y, cases.classes
    ours |= {it.name: (cases.column(it.name)[1], it.levels) for it in model.fit_inputs}
    most_varied = sorted(ours, key=lambda name: -(trained_on[name].distinct or math.inf))
    for probe in (most_varied[:size] for size in _PROBE_SIZES if size < len(ours)):
        training = read(probe)
        if not _any_in_common(*_keys([_cells(training, name, *ours[name]) for name in probe])):
            return None

    shared = [name for name in trained_on if name in test.columns and name not in ours]
    others = [name for name in shared if "identifier" not in (trained_on[name].type, test.columns[name].type)]
    training = read([*ours, *others])
    columns = [_cells(training, name, *column) for name, column in ours.items()]
    required = columns[:has_target] if model.recipe.imputes else columns
    learnt = np.flatnonzero(
        np.all([np.ones(len(training), bool), *(theirs != _BLANK for theirs, _ in required)], axis=0)
    )

    def other(name: str) -> tuple[Keys, Keys]:
        if trained_on[name].type == test.columns[name].type == "numeric":
            return _cells(training, name, test.numbers(name).values[cases.rows], None)
        labels = test.labels(name)
        return _cells(training, name, labels.codes[cases.rows], labels.levels)

    def among(pairs: Sequence[tuple[Keys, Keys]]) -> Overlap | None:
        return _beyond_coincidence([(theirs[learnt], judged) for theirs, judged in pairs])

    return among(columns) or (among([*columns, *map(other, others)]) if others else None)


def overlap_warning(overlap: Overlap, rows: int, model_name: str) -> Notice:
    chance = f", where chance would explain about {overlap.by_chance:,}" if overlap.by_chance else ""
    by_id = f" {overlap.same_ids:,} of them have the log id of a training row." if overlap.same_ids else ""
    return Notice(
        code="overlaps_training",
        message=f"{overlap.repeats + overlap.same_ids:,} of the {rows:,} rows judged repeat rows that {model_name} was "
        f"trained on{chance}.{by_id} These figures are not out of sample, and flatter it. Judge it without those rows.",
    )


def _beyond_coincidence(columns: Sequence[tuple[Keys, Keys]]) -> Overlap | None:
    from scipy.special import bdtrc

    theirs, ours = _keys(columns)
    n, m = len(theirs), len(ours)
    (patterns, counts), (our_patterns, our_counts) = (np.unique(keys, return_counts=True) for keys in (theirs, ours))
    places = patterns.searchsorted(our_patterns).clip(max=len(patterns) - 1)
    times_learnt = np.where(patterns[places] == our_patterns, counts[places], 0)
    repeats = int(our_counts[times_learnt > 0].sum())
    if n == m >= _FEWEST_FOR_SAME_ROWS and np.array_equal(times_learnt, our_counts):
        return Overlap(repeats, 0)
    once, twice = int((times_learnt == 1).sum()), int((counts == 2).sum())
    # Both counts are near Poisson, in the ratio m : n/2, so given their sum the first is binomial.
    is_excess = once > _LEAST_EXCESS * m * 2 * twice / n and bdtrc(once - 1, once + twice, m / (m + n / 2)) < _CHANCE
    # That test needs a dozen copies or so. Rows that are as good as unique show even one.
    if is_excess or (once and len(patterns) == n and _coincidences(columns) < _CHANCE):
        return Overlap(repeats, min(round(m * int(counts[counts > 1].sum()) / n), repeats))
    return None


def _coincidences(columns: Sequence[tuple[Keys, Keys]]) -> float:
    """The pairs of a training row and a test row that would be equal if the columns were independent."""
    n, m = map(len, columns[0])
    counts = (np.unique(theirs, return_counts=True)[1] for theirs, _ in columns)
    return n * m * math.prod((int(each @ (each - 1)) + 1) / (n * (n - 1) + 1) for each in counts)


def _cells(training: "Table", name: str, values: NDArray[Any], levels: Sequence[str] | None) -> tuple[Keys, Keys]:
    """A column's training cells, and these numbers or codes of `levels`, as integers that are equal where they are."""
    if levels is None:
        theirs = training.days(name) if training.columns[name].type == "date" else training.numbers(name).values
        return _of_numbers(theirs), _of_numbers(values)
    known: dict[str, int] = {}

    def of_levels(codes: NDArray[Any], names: Sequence[str]) -> Keys:
        keys = [known.setdefault(level_key(level), len(known)) for level in names]
        cells: Keys = np.array([*keys, _BLANK], dtype=np.uint64)[np.nan_to_num(codes, nan=-1).astype(np.int64)]
        return cells

    labels = training.labels(name)
    return of_levels(labels.codes, labels.levels), of_levels(values, levels)


def _of_numbers(numbers: Floats) -> Keys:
    """Seven digits survive any program that the rows may have passed through. Adding 0 makes −0 into 0."""
    with np.errstate(over="ignore"):
        short = numbers.astype(np.float32) + np.float32(0)
    return np.where(np.isnan(short), _BLANK, short.view(np.uint32))


def _keys(columns: Sequence[tuple[Keys, Keys]]) -> tuple[Keys, Keys]:
    """A 64-bit hash of each row, for both tables."""
    theirs, ours = (np.zeros(len(cells), dtype=np.uint64) for cells in columns[0])
    for pair in columns:
        for keys, cells in zip((theirs, ours), pair, strict=True):
            keys += cells
            keys *= _MIXER
            keys ^= keys >> np.uint64(32)
    return theirs, ours


def _any_in_common(theirs: Keys, ours: Keys) -> bool:
    theirs.sort()
    ours.sort()
    return bool((theirs[theirs.searchsorted(ours).clip(max=len(theirs) - 1)] == ours).any())
