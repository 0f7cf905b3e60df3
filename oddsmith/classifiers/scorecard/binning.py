"""Binning one feature against the target: the likeliest bins whose rates rise, fall, or plainly turn once."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.design import Predictor
from oddsmith.classifiers.numerics.slots import Slots, even_boundaries, tally
from oddsmith.classifiers.scorecard.merging import best_runs, twice_log_likelihood

FINE_BINS = 40
LEVEL_SHRINKAGE = 2.0  # rows of the rarer class by which a level's rate is pulled to the average before ordering


class Outcomes(NamedTuple):
    """Each row's class and weight (n,). The weights times `evidence` give a likelihood that tests can use."""

    positive: Mask
    weights: Floats
    evidence: float

    def totals(self, index: Ints, size: int) -> Floats:
        """(size, 4): the weight of the negatives and of the positives that have each index, then their numbers."""
        cells = 2 * index + self.positive
        return np.hstack(
            [np.bincount(cells, it, 2 * size).reshape(size, 2) for it in (self.weights, None)], dtype=float
        )


@dataclass(frozen=True, eq=False)
class Binning:
    """`bin_of` (slots,) gives each slot's bin, `totals` (bins, 2) each bin's weight of negatives and positives.

    `counts` (bins, 2) are their numbers of rows. `p_value` is roughly the chance that pure noise would have been
    binned as well.
    """

    slots: Slots
    bin_of: Ints
    totals: Floats
    counts: Ints
    p_value: float

    def bins(self, column: Floats) -> Ints:
        return self.bin_of[self.slots.find(column)]


def bin_feature(predictor: Predictor, column: Floats, outcomes: Outcomes, most: int, least_share: float) -> Binning:
    least = least_share * outcomes.weights.sum() * outcomes.evidence * (1 - 1e-12)
    searched = predictor.is_continuous
    cuts = _candidate_cuts(*tally(predictor, column), least_share * len(column)) if searched else predictor.cuts
    fine = Slots.of(predictor, cuts or ())
    totals = outcomes.totals(fine.find(column), len(fine))
    ordinary = totals[: fine.ordinary, :2] * outcomes.evidence
    if predictor.levels is not None:
        slots, groups = fine, _group_levels(ordinary, most, least)
        freedom = int((groups >= 0).sum()) - 1
    elif searched:
        starts = best_runs(ordinary, most, least, predictor.monotone)
        slots, groups = Slots.of(predictor, np.take(fine.cuts, starts[1:] - 1)), np.arange(len(starts))
        totals = np.vstack([np.add.reduceat(totals[: fine.ordinary], starts), totals[fine.ordinary :]])
        freedom = min(fine.ordinary - 1, 2 * len(starts))  # the search is worth about as much again as the bins
    else:
        slots, groups, freedom = fine, np.arange(fine.ordinary), fine.ordinary - 1
    bin_of = _all_bins(slots, groups, totals)
    by_bin, counts = np.hsplit(np.array([np.bincount(bin_of, figure) for figure in totals.T]).T, 2)
    freedom += int(totals[slots.ordinary :].any(axis=1).sum())
    deviance = outcomes.evidence * float(twice_log_likelihood(by_bin).sum() - twice_log_likelihood(by_bin.sum(axis=0)))
    return Binning(slots, bin_of, by_bin, counts.astype(np.int64), _chi_squared_tail(deviance, freedom))


def _all_bins(slots: Slots, groups: Ints, totals: Floats) -> Ints:
    """After the ordinary bins come one for each special code, one for blanks if any, and one for unseen levels."""
    bin_of = np.full(len(slots), -1)
    bin_of[: slots.ordinary] = groups
    extra = len(slots.special) + int(totals[slots.blank].any())
    bin_of[slots.ordinary : slots.ordinary + extra] = groups.max(initial=-1) + 1 + np.arange(extra)
    # A number has no other value left over, since a blank is filled where training had none.
    bin_of[bin_of < 0] = 0 if slots.levels is None else bin_of.max() + 1
    return bin_of


def _candidate_cuts(values: Floats, counts: Ints, least_rows: float) -> list[float]:
    """Near even quantiles, and where the smallest allowed outer bins end, since risk gathers in the tails.

    Each is as round as moving a few rows toward the middle allows.
    """
    ends, rows = counts.cumsum(), counts.sum()
    outer = [np.searchsorted(ends, least_rows), np.searchsorted(ends, rows - least_rows, side="right") - 1]
    after = np.union1d(even_boundaries(counts, FINE_BINS), outer)
    after = after[(after >= 0) & (after < len(values) - 1)]
    slack = np.where(2 * ends[after] < rows, 1, -1) * rows / FINE_BINS / 4
    furthest = np.where(
        slack > 0, np.searchsorted(ends, ends[after] + slack, "right") - 1, ends.searchsorted(ends[after] + slack)
    )
    first, last = np.minimum(after, furthest), np.maximum(after, furthest).clip(max=len(values) - 2)
    exact = (first == last) & (counts[after] > 1)  # a value that rows share is itself the plainest cut
    bounds = zip(values[first].tolist(), values[last + 1].tolist(), exact.tolist(), strict=True)
    return sorted({low if is_exact else _roundest(low, high) for low, high, is_exact in bounds})


def _roundest(low: float, high: float) -> float:
    """A number with the fewest digits in [low, high)."""
    if low <= 0 < high:
        return 0.0
    for digits in range(16):
        for near in (low, low / 2 + high / 2):
            if low <= (rounded := float(f"{near:.{digits}e}")) < high:
                return rounded
    return low


def _group_levels(totals: Floats, most: int, least: float) -> Ints:
    """Each level's bin, safest first, or −1 for a level without rows."""
    groups, present = np.full(len(totals), -1), np.flatnonzero(totals.any(axis=1))
    if len(present):
        overall = totals.sum(axis=0) + 1
        shrunken = totals[present] + LEVEL_SHRINKAGE * overall / overall.min()
        order = present[np.argsort(shrunken[:, 1] / shrunken[:, 0], kind="stable")]
        fine = np.append(0, even_boundaries(totals[order].sum(axis=1), FINE_BINS) + 1)
        starts = fine[best_runs(np.add.reduceat(totals[order], fine), most, least, direction=1)]
        groups[order] = np.searchsorted(starts, np.arange(len(order)), side="right") - 1
    return groups


def _chi_squared_tail(statistic: float, freedom: int) -> float:
    """By Wilson and Hilferty's cube root, which is close enough to screen features."""
    if freedom < 1 or statistic <= 1e-9:
        return 1.0
    spread = 2 / (9 * freedom)
    return math.erfc(((statistic / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(2 * spread)) / 2
