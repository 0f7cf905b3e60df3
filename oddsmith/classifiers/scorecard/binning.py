"""Binning one feature against the target: the likeliest bins whose rates rise, fall, or plainly turn once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.credibility import DECISIVE_DEVIANCE, HANDFUL, credibility, credible_rows
from oddsmith.classifiers.design import Predictor
from oddsmith.classifiers.numerics.slots import Slots, even_boundaries, tally
from oddsmith.classifiers.scorecard.merging import best_runs, twice_log_likelihood

FINE_BINS = 40
USUAL_SHARE = 0.05  # of the ordinary rows, under which a bin must be decisive
TAIL_SHARES = (0.0025, 0.01)  # where a small bin at either end may stop, besides the fine bins' edges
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
    binned as well. `credibility` (bins,) is how far each bin's own rate is to be believed.
    """

    slots: Slots
    bin_of: Ints
    totals: Floats
    counts: Ints
    p_value: float
    credibility: Floats

    def bins(self, column: Floats) -> Ints:
        return self.bin_of[self.slots.find(column)]


def bin_feature(
    predictor: Predictor, column: Floats, outcomes: Outcomes, most: int, least_share: float | None = None
) -> Binning:
    """Bin a column. A `least_share` of all rows is a hard limit; without one, a small bin must be decisive."""
    searched, cuts = predictor.is_continuous, predictor.cuts or ()
    if searched:
        values, rows = tally(predictor, column)
        shares = (*TAIL_SHARES, USUAL_SHARE)
        outer = np.multiply(shares, rows.sum()) if least_share is None else np.array([least_share * len(column)])
        cuts = _candidate_cuts(values, rows, outer)
    fine = Slots.of(predictor, cuts)
    totals = outcomes.totals(fine.find(column), len(fine))
    weighed = totals[:, :2] * outcomes.evidence
    ordinary = weighed[: fine.ordinary]
    if least_share is None:
        floor = min(USUAL_SHARE, credible_rows(len(column)) / len(column)) * weighed.sum()
        least, small_cost = max(USUAL_SHARE * ordinary.sum(), floor) * (1 - 1e-12), DECISIVE_DEVIANCE
    else:
        least, small_cost = least_share * weighed.sum() * (1 - 1e-12), np.inf
    if predictor.levels is not None:
        if predictor.groups is not None:
            groups = _given_groups(predictor.levels, predictor.groups, ordinary.sum(axis=1) > 0)
        else:
            rare = credibility(totals[:, 2:].sum(axis=1), weighed)[: fine.ordinary] < HANDFUL
            groups = _group_levels(ordinary, rare & (least_share is None and most > 2), most, least, small_cost)
        slots, freedom = fine, int((groups >= 0).sum()) - 1
    elif searched:
        starts = best_runs(ordinary, most, least, predictor.monotone, small_cost)
        slots, groups = Slots.of(predictor, np.take(fine.cuts, starts[1:] - 1)), np.arange(len(starts))
        totals = np.vstack([np.add.reduceat(totals[: fine.ordinary], starts), totals[fine.ordinary :]])
        freedom = min(fine.ordinary - 1, 2 * len(starts))  # the search is worth about as much again as the bins
    else:
        slots, groups, freedom = fine, np.arange(fine.ordinary), fine.ordinary - 1
    bin_of = _all_bins(slots, groups, totals)
    by_bin, counts = np.hsplit(np.array([np.bincount(bin_of, figure) for figure in totals.T]).T, 2)
    freedom += int(totals[slots.ordinary :].any(axis=1).sum())
    deviance = outcomes.evidence * float(twice_log_likelihood(by_bin).sum() - twice_log_likelihood(by_bin.sum(axis=0)))
    believed = credibility(counts.sum(axis=1), by_bin * outcomes.evidence)
    return Binning(slots, bin_of, by_bin, counts.astype(np.int64), _chi_squared_tail(deviance, freedom), believed)


def _all_bins(slots: Slots, groups: Ints, totals: Floats) -> Ints:
    """After the ordinary bins come one for each special code, one for blanks if any, and one for unseen levels."""
    bin_of = np.full(len(slots), -1)
    bin_of[: slots.ordinary] = groups
    extra = len(slots.special) + int(totals[slots.blank].any())
    bin_of[slots.ordinary : slots.ordinary + extra] = groups.max(initial=-1) + 1 + np.arange(extra)
    # A number has no other value left over, since a blank is filled where training had none.
    bin_of[bin_of < 0] = 0 if slots.levels is None else bin_of.max() + 1
    return bin_of


def _candidate_cuts(values: Floats, counts: Ints, outer_rows: Floats) -> tuple[float, ...]:
    """Near even quantiles, and where outer bins of `outer_rows` end, since risk gathers in the tails.

    Each is as round as moving a few rows toward the middle allows.
    """
    ends, rows = counts.cumsum(), counts.sum()
    outer = np.append(np.searchsorted(ends, outer_rows), np.searchsorted(ends, rows - outer_rows, side="right") - 1)
    after = np.union1d(even_boundaries(counts, FINE_BINS), outer)
    after = after[(after >= 0) & (after < len(values) - 1)]
    beyond = np.minimum(ends[after], rows - ends[after])
    slack = np.where(2 * ends[after] < rows, 1, -1) * np.minimum(rows / FINE_BINS, beyond) / 4
    furthest = np.where(
        slack > 0, np.searchsorted(ends, ends[after] + slack, "right") - 1, ends.searchsorted(ends[after] + slack)
    )
    first, last = np.minimum(after, furthest), np.maximum(after, furthest).clip(max=len(values) - 2)
    exact = (first == last) & (counts[after] > 1)  # a value that rows share is itself the plainest cut
    bounds = zip(values[first].tolist(), values[last + 1].tolist(), exact.tolist(), strict=True)
    return tuple(sorted({low if is_exact else _roundest(low, high) for low, high, is_exact in bounds}))


def _roundest(low: float, high: float) -> float:
    """A number with the fewest digits in [low, high)."""
    if low <= 0 < high:
        return 0.0
    for digits in range(16):
        for near in (low, low / 2 + high / 2):
            if low <= (rounded := float(f"{near:.{digits}e}")) < high:
                return rounded
    return low


def _given_groups(levels: Sequence[str], given: Sequence[Sequence[str]], present: Mask) -> Ints:
    """Each level's bin, or −1 for a level without rows. Those that no group names share the last bin."""
    place = {level: index for index, group in enumerate(given) for level in group}
    groups = np.full(len(levels), -1)
    groups[present] = np.unique(np.array([place.get(it, len(given)) for it in levels])[present], return_inverse=True)[1]
    return groups


def _group_levels(totals: Floats, rare: Mask, most: int, least: float, small_cost: float) -> Ints:
    """Each level's bin, safest first, or −1 for a level without rows. The `rare` share the last bin."""
    rare = rare & totals.any(axis=1)
    groups, present = np.full(len(totals), -1), np.flatnonzero(totals.any(axis=1) & ~rare)
    if len(present):
        overall = totals.sum(axis=0) + 1
        shrunken = totals[present] + LEVEL_SHRINKAGE * overall / overall.min()
        order = present[np.argsort(shrunken[:, 1] / shrunken[:, 0], kind="stable")]
        fine = np.append(0, even_boundaries(totals[order].sum(axis=1), FINE_BINS) + 1)
        starts = fine[best_runs(np.add.reduceat(totals[order], fine), most - int(rare.any()), least, 1, small_cost)]
        groups[order] = np.searchsorted(starts, np.arange(len(order)), side="right") - 1
    groups[rare] = groups.max(initial=-1) + 1
    return groups


def _chi_squared_tail(statistic: float, freedom: int) -> float:
    """By Wilson and Hilferty's cube root, which is close enough to screen features."""
    if freedom < 1 or statistic <= 1e-9:
        return 1.0
    spread = 2 / (9 * freedom)
    return math.erfc(((statistic / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(2 * spread)) / 2
