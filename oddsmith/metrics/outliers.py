"""Finding the segments or periods in which a two-class model behaves unlike in the rest.

One calibration line is fitted to all of a column's segments, so a fault that they share is charged to none. Each then
meets two score tests against that line: of a level of its own, and of a flatter slope. The worst is set aside, and the
rest are tested again. A slope, unlike an AUC, does not fall merely because a segment's rows resemble each other.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.errors import Notice, quote
from oddsmith.metrics.calibration import fit_intercept, fit_line, logit, sigmoid
from oddsmith.metrics.sample import Sample, sums_by_code
from oddsmith.metrics.tally import Tally

Finding = Literal["miscalibrated", "weak"]

# Shared out among all the tests of one evaluation.
_CHANCE = 0.03
_MATERIAL_LOG_ODDS = math.log(1.25)
_FEWEST_FOR_A_SLOPE = 10
_MOST_NAMED = 5
_BIN_EDGES = sigmoid(np.arange(-12, 12.1, 0.25))
_ROUNDING = 1e-9


class _Bins(NamedTuple):
    """Predictions pooled in narrow bins of log-odds, so that the tests cost the same on any number of rows."""

    log_odds: Floats
    """(segments, bins)"""
    rows: Floats
    """(segments, 2, bins): the positive rows, then the negative ones."""
    weights: Floats
    """(segments, 2, bins): their Σ w."""
    squares: Floats
    """(segments, 2, bins): their Σ w²."""

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> Self:
        """Rows that were judged many times count once."""
        sums = np.array(
            [
                np.array([_sums_by_bin(ranking.positives), _sums_by_bin(ranking.negatives)]) / tally.times_judged
                for tally in tallies
                for ranking in tally.probabilities.values()
            ]
        )
        rows, weights, squares, expected = np.moveaxis(sums, 2, 0)
        total = weights.sum(axis=1)
        means = np.divide(expected.sum(axis=1), total, out=np.full_like(total, 0.5), where=total > 0)
        return cls(logit(means.clip(0, 1)), rows, weights, squares)

    def take(self, segments: Ints) -> Self:
        return type(self)(*(array[segments] for array in self))

    def recalibrated(self) -> Floats:
        """(segments, bins): the probabilities on the one line that suits all these segments best."""
        sides, used = np.indices(self.weights.shape)[1], self.weights > 0
        x = np.broadcast_to(self.log_odds[:, None], used.shape)[used]
        observed = x, sides[used] == 0, self.weights[used]
        intercept, slope = fit_line(*observed) or (fit_intercept(*observed), 1.0)
        return sigmoid(intercept + slope * self.log_odds)


class _Gap(NamedTuple):
    """Each segment's departure from the common line."""

    z: Floats
    log_odds: Floats


def find_outliers(columns: Sequence[Sequence[Tally]], design_effect: float = 1.0) -> list[list[Finding | None]]:
    """Returns a finding, or None, for each segment of each column. `design_effect` multiplies every variance."""
    segments = sum(map(len, columns))
    # A level can be off either way, and a slope only one: three tails for each segment.
    least_z = -NormalDist().inv_cdf(_CHANCE / (3 * max(segments, 1))) * math.sqrt(design_effect)
    return [_outliers_among(tallies, least_z) for tallies in columns]


def outlier_warning(findings: Mapping[str, tuple[Finding, Tally]]) -> list[Notice]:
    """Returns one warning that names them all, if there are any. The keys are the segments' names in a sentence."""
    if not findings:
        return []
    said = [f"In {name}, {_in_words(*found)}." for name, found in findings.items()]
    if others := list(findings)[_MOST_NAMED:]:
        said[_MOST_NAMED:] = [f"Also out of line: {'; '.join(others)}."]
    advice = "That is out of line with the other rows, by more than chance. Find out what is different there."
    return [Notice(code="segment_differs", message=" ".join([*said, advice]))]


def _in_words(finding: Finding, tally: Tally) -> str:
    ((positive, ranking),) = tally.probabilities.items()
    if finding == "weak":
        return f"the model ranks cases less well, with an AUC of {tally.ranking(positive).areas().auc:.3f}"
    return (
        f"{ranking.positive_share:.1%} of {tally.rows:,} rows are {quote(tally.classes[positive])}, "
        f"where {ranking.mean:.1%} were expected"
    )


def _outliers_among(tallies: Sequence[Tally], least_z: float) -> list[Finding | None]:
    findings: list[Finding | None] = [None] * len(tallies)
    if len(tallies) < 2 or tallies[0].positive is None:
        return findings
    bins, rest = _Bins.of(tallies), np.arange(len(tallies))
    while len(rest) > 1 and (worst := _worst(bins.take(rest), least_z)):
        position, findings[rest[worst[0]]] = worst
        rest = np.delete(rest, position)
    return findings


def _worst(bins: _Bins, least_z: float) -> tuple[int, Finding] | None:
    by_class = bins.rows.sum(axis=2)
    if not by_class.sum(axis=0).all():
        return None
    p = bins.recalibrated()
    level, slope = _gap(bins, p, np.ones_like(p)), _gap(bins, p, _standardised(bins, p))
    # A gap between a segment and the rest is as much the rest's. It is laid on the smaller side, unless the larger one
    # is further from what was expected of it.
    is_further = _is_further_than_the_rest(bins)
    may_be_blamed = is_further | (2 * by_class.sum(axis=1) <= by_class.sum())
    has_a_slope = np.minimum(by_class, by_class.sum(axis=0) - by_class).min(axis=1) >= _FEWEST_FOR_A_SLOPE
    strengths: dict[Finding, Floats] = {
        "miscalibrated": np.abs(level.z) * (may_be_blamed & (np.abs(level.log_odds) > _MATERIAL_LOG_ODDS)),
        "weak": -slope.z * (has_a_slope & (slope.log_odds < -_MATERIAL_LOG_ODDS)),
    }
    z, _, position, finding = max(
        (round(z, 3), is_further[position], position, finding)
        for finding, of_segments in strengths.items()
        for position, z in enumerate(of_segments.tolist())
    )
    return (position, finding) if z > least_z else None


def _gap(bins: _Bins, p: Floats, shape: Floats) -> _Gap:
    """Tests adding a multiple of `shape` (segments, bins) to one segment's log-odds, for each segment in turn."""
    (positives, negatives), (positive_squares, negative_squares) = (
        np.moveaxis(each, 1, 0) for each in (bins.weights, bins.squares)
    )
    information = (positives + negatives) * p * (1 - p)
    line = np.stack([np.ones_like(p), bins.log_odds])

    def products(amounts: Floats) -> tuple[Floats, Floats]:
        return np.einsum("sb,isb,jsb->ij", amounts, line, line), np.einsum("sb,isb->si", amounts * shape, line)

    # The common line has already absorbed this much of each segment's shape.
    of_line, with_shape = products(information)
    absorbed = with_shape @ np.linalg.pinv(of_line, hermitian=True)

    def left_over(amounts: Floats) -> Floats:
        of_line, with_shape = products(amounts)
        own: Floats = (amounts * shape**2).sum(axis=1)
        left: Floats = own + (absorbed * (absorbed @ of_line - 2 * with_shape)).sum(axis=1)
        return np.where(left > _ROUNDING * own, left, np.inf)

    score = ((positives * (1 - p) - negatives * p) * shape).sum(axis=1)
    # The larger of the variance seen and the variance foreseen keeps a handful of rows from raising an alarm.
    lightest = (bins.squares.sum(axis=(0, 2)) / bins.weights.sum(axis=(0, 2))).min()
    seen = left_over(positive_squares * (1 - p) ** 2 + negative_squares * p**2)
    foreseen = left_over(information)
    return _Gap(score / np.sqrt(np.maximum(seen, lightest * foreseen)), score / foreseen)


def _standardised(bins: _Bins, p: Floats) -> Floats:
    """Returns the log-odds with a mean of 0 and a deviation of 1 in each segment, or 0 where they are all alike."""
    information = bins.weights.sum(axis=1) * p * (1 - p) + np.finfo(float).tiny
    centred = bins.log_odds - np.average(bins.log_odds, axis=1, weights=information, keepdims=True)
    deviation = np.sqrt(np.average(centred**2, axis=1, weights=information, keepdims=True))
    standardised: Floats = np.divide(centred, deviation, out=np.zeros_like(p), where=deviation > _ROUNDING)
    return standardised


def _is_further_than_the_rest(bins: _Bins) -> Mask:
    """Says whether each segment misses the model's own expectation by more than the other segments together."""
    total = bins.weights.sum(axis=1)
    own = np.stack([bins.weights[:, 0], total * sigmoid(bins.log_odds), total]).sum(axis=2)
    ours, theirs = (
        np.abs(logit((observed / weight).clip(0, 1)) - logit((expected / weight).clip(0, 1)))
        for observed, expected, weight in (own, own.sum(axis=1, keepdims=True) - own)
    )
    return np.greater(ours, theirs)


def _sums_by_bin(sample: Sample) -> list[Floats]:
    """Returns each bin's rows, Σ w, Σ w² and Σ w·p."""
    sizes = np.diff(sample.rows_up_to(_BIN_EDGES), prepend=0, append=len(sample))
    codes, w = np.repeat(np.arange(len(sizes)), sizes), sample.weights
    if w is None:
        return [sizes * 1.0] * 3 + [sums_by_code(codes, sample.values, len(sizes))]
    return [sizes * 1.0, *(sums_by_code(codes, amounts, len(sizes)) for amounts in (w, w * w, w * sample.values))]
