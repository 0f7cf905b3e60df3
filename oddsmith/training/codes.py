"""Finding special values: numbers such as 9999 or −8, which stand for a fact and are no quantity."""

import re
from functools import lru_cache

import numpy as np

from oddsmith.arrays import Floats, Ints

MAX_CODES = 5  # at each end of a column
MIN_ROWS, MIN_SHARE = 5, 0.0005  # of a tie that counts as heavy
SAMPLE_ROWS = 20_000
SHORT_SCALE = 20  # distinct values, as of a rating or of months in arrears

_NINES = re.compile(r"-?9+[5-9]")
_DECIMAL_NINES = [float(f"{'9' * digits}.{fraction}") for digits in range(2, 13) for fraction in ("9", "99", "999")]
_FAMILY_REACH = 4


def find_codes(values: Floats) -> tuple[float, ...]:
    """Returns the special values of a numeric column (n,), in order. Blanks are NaN, and the target is not needed.

    A code is a whole number other than 0, or one like 999.9: a heavy tie far outside the other values, or one of a few
    negative numbers in a column that is otherwise not negative.

    >>> find_codes(np.array([*range(100), *[9999] * 10, *[-8] * 10], dtype=float))
    (-8.0, 9999.0)
    """
    sample = values if len(values) <= SAMPLE_ROWS else values[_sampled_rows(len(values))]
    distinct, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if counts.max(initial=0) < MIN_ROWS:
        return ()
    codes: list[float] = []
    if _negatives_are_codes(distinct, counts):
        negatives = np.unique(values[values < 0])  # The sample may have missed a rare one.
        codes = negatives.tolist() if _are_few_and_whole(negatives) else []
    for side in (-1, 1):
        rest = ~np.isin(distinct, codes)
        codes += (side * _far_ties(side * distinct[rest][::side], counts[rest][::side])).tolist()
    return tuple(sorted(codes))


@lru_cache(maxsize=2)
def _sampled_rows(rows: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))


def _are_few_and_whole(distinct: Floats) -> bool:
    return 0 < len(distinct) <= MAX_CODES and bool((distinct % 1 == 0).all())


def _negatives_are_codes(distinct: Floats, counts: Ints) -> bool:
    """Tells codes from a scale that runs through zero, such as −2 to 8, and from the thin tail of a quantity."""
    below = int(np.searchsorted(distinct, 0))
    others = distinct[below:]
    if not _are_few_and_whole(distinct[:below]) or len(others) < 2 or counts[:below].max() < MIN_ROWS:
        return False
    if -distinct[below - 1] > np.diff(others).min():
        return True
    if below == 1:
        return len(others) >= 5
    usual = np.median(counts[distinct > 0][:5])
    return len(others) > SHORT_SCALE and bool(counts[:below].max() > 2 * usual + MIN_ROWS)


def _far_ties(distinct: Floats, counts: Ints) -> Floats:
    """Returns the heavy ties that lie far above the other values, which are in order.

    The gap is measured in units of the others' reach, from their middle to their edge. A few stray values may lie
    beyond that edge, but a top-coded column runs right up to its tie.
    """
    is_heavy = counts >= max(MIN_ROWS, MIN_SHARE * counts.sum())
    could_be_code = ((distinct == distinct.round()) & (distinct != 0)) | np.isin(np.abs(distinct), _DECIMAL_NINES)
    heavy = np.flatnonzero(is_heavy & could_be_code)[-MAX_CODES:]
    for ties in (heavy[start:] for start in range(len(heavy))):
        lowest = distinct[ties[0]]
        is_nines = _NINES.fullmatch(str(int(lowest)))
        least_variety, least_gap = (2, 1) if is_nines else (10, 5)
        # A survey's 98 may have a rare 96 beside it.
        family = np.union1d(ties, np.flatnonzero(could_be_code & (np.abs(distinct - lowest) <= _FAMILY_REACH)))
        ties = family if is_nines and len(family) <= MAX_CODES else ties
        others, ends = np.delete(distinct, ties), np.delete(counts, ties).cumsum()
        if len(others) < least_variety:
            continue
        strays = min(counts[ties].sum() // 20, ends[-1] // 100)
        middle, edge = np.searchsorted(ends, [ends[-1] / 2, ends[-1] - strays])
        reach = others[edge] - others[min(middle, edge // 2)]
        if edge + 1 >= least_variety and lowest - others[edge] > least_gap * reach:
            return distinct[ties]
    return distinct[:0]
