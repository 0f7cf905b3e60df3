"""Separation: a direction in which no row's fit gets worse and some get better, so the likelihood has no maximum.

It is reported only with such a direction in hand, checked against every row. Large coefficients, or fitted
probabilities of 0 and 1, prove nothing: a merely strong predictor gives those too.
"""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.linear.likelihood import Likelihood
from oddsmith.classifiers.numerics.arithmetic import slices
from oddsmith.errors import Notice, listing

NEGLIGIBLE = 1e-7  # a component of a direction, against its largest
ROUNDING = 1e-9  # a row's margin, against the terms that sum to it
MAX_PRUNED_TERMS = 50


def separating_direction(likelihood: Likelihood, coefficients: Floats, step: Floats) -> Floats | None:
    """Under complete separation the coefficients are such a direction. Otherwise Newton's step becomes one."""
    for candidate in (coefficients, step):
        direction = np.where(np.abs(candidate) > NEGLIGIBLE * np.abs(candidate).max(), candidate, 0)
        if _gains(likelihood, direction) > 0:
            return direction
    return None


def _gains(likelihood: Likelihood, direction: Floats) -> float:
    """How many pairs of a row and a rival class the direction moves apart; −∞ if it moves any the wrong way."""
    gains = 0
    for moves, sizes, rows in likelihood.moves(np.vstack([direction, np.zeros(direction.shape[1])])):
        own = likelihood.y[rows], np.arange(moves.shape[1])
        margins, noise = moves[own] - moves, ROUNDING * (sizes[own] + sizes)
        if (margins < -noise).any():
            return -np.inf
        gains += int(np.count_nonzero(margins > noise))
    return gains


def separation_notice(design: Design, likelihood: Likelihood, direction: Floats) -> Notice:
    gains = _gains(likelihood, direction)
    complete = gains == len(design.y) * (len(design.classes) - 1)
    involved = _needed_terms(likelihood, direction, gains)
    alone = _separating_alone(design)
    terms = alone if alone and complete else alone + [k for k in involved if k not in alone]
    kind, extent = ("Complete", "every row") if complete else ("Quasi-complete", "some rows")
    return Notice(
        code="separation",
        message=f"{kind} separation: {listing((design.terms[k] for k in terms), 20)} can tell the classes apart "
        f"without error for {extent}. The likelihood has no maximum, so those coefficients, with their standard "
        "errors and p-values, mean nothing. Set ridge above 0 (try 1), merge rare levels, or check for a column that "
        "leaks the target.",
    )


def _needed_terms(likelihood: Likelihood, direction: Floats, gains: float) -> list[int]:
    """The direction's terms, weightiest first, less those it separates just as well without."""
    if likelihood.basis.rotation is None:
        sizes = np.abs(direction).max(axis=0)
        for column in [k for k in np.argsort(sizes) if k > 0 and sizes[k] > 0][:MAX_PRUNED_TERMS]:
            without = direction.copy()
            without[:, column] = 0
            if _gains(likelihood, without) >= gains:
                direction = without
    sizes = np.abs(likelihood.basis.unrotate(direction.T)[1:]).max(axis=1)
    return [int(k) for k in np.argsort(-sizes) if sizes[k] > NEGLIGIBLE * sizes.max()]


def _separating_alone(design: Design) -> list[int]:
    """The columns on which some cut has whole classes on each side of it, rows on the cut aside."""
    by_class = [_ranges(design, np.flatnonzero(design.y == j)) for j in range(len(design.classes))]
    lows, highs = np.array(by_class).transpose(1, 0, 2)
    order = np.lexsort((highs, lows), axis=0)
    lows, highs = np.take_along_axis(lows, order, axis=0), np.take_along_axis(highs, order, axis=0)
    apart = (np.maximum.accumulate(highs)[:-1] <= lows[1:]).any(axis=0)
    return [int(column) for column in np.flatnonzero(apart & (lows.min(axis=0) < highs.max(axis=0)))]


def _ranges(design: Design, rows: Ints) -> tuple[Floats, Floats]:
    """Each column's least and greatest value in these rows."""
    blocks = [rows[block] for block in slices(len(rows), 20_000)]
    if design.coded is None:
        found = [(x.min(axis=0), x.max(axis=0)) for x in map(design.x.__getitem__, blocks)]
    else:
        found = [design.coded.take(block).ranges() for block in blocks]
    lows, highs = zip(*found, strict=True)
    return np.min(lows, axis=0), np.max(highs, axis=0)
