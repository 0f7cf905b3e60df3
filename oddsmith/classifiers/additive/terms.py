"""How a feature enters an additive model: its knots, its coefficients, and the shapes that its prior is made of."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.credibility import credible_rows, slot_credibility
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.slots import Slots, tally

Kind = Literal["trend", "bend", "steps", "levels", "codes"]

TAIL = 0.005  # the share of rows beyond each outer knot, so that an outlier cannot stretch the last segment
EVEN_ROW_PRECISION = 0.25  # p·(1 − p) at even odds: the most that one row can say about log-odds
LEAST_SPREAD = 0.02  # so that a number that few rows vary in is not expected to have an enormous effect on them


class Shape(NamedTuple):
    """A part of a prior: the `covariance` (k, k) that it adds to the coefficients for each unit of its variance."""

    kind: Kind
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Term:
    """`heights` (slots, k) turns the k coefficients into each slot's effect.

    The first `steps` coefficients are the rises from one knot, or bin, to the next. The others are the effects of
    levels, special codes and blanks. `doubt` (k,) is the precision with which each is held at the average row's effect,
    for want of rows.
    """

    slots: Slots
    joined: bool
    rows: Ints
    heights: Floats
    steps: int
    monotone: int
    shapes: list[Shape]
    doubt: Floats


def place(slots: Slots, joined: bool, column: Floats) -> tuple[Ints, Floats]:
    """Each value's slot (n,), and the share (n,) of its effect that comes from the slot before."""
    slot, before = slots.find(column), np.zeros(len(column))
    if joined:
        knots = np.array(slots.cuts)
        slot[slot == len(knots)] -= 1
        between = (slot > 0) & (slot < len(knots))
        upper, lower = knots[slot[between]], knots[slot[between] - 1]
        before[between] = np.maximum(upper - column[between], 0) / (upper - lower)
    return slot, before


def term_of(design: Design, index: int, weights: Floats, most_knots: int) -> Term:
    predictor, column = design.predictors[index], np.ascontiguousarray(design.x[:, index])
    knots = _knots(*tally(predictor, column), most_knots) if predictor.is_continuous else ()
    joined = len(knots) > 1
    slots = Slots.of(predictor, knots if joined else predictor.cuts or ())
    slot, before = place(slots, joined, column)
    rows = np.bincount(slot, minlength=len(slots))
    mass = np.bincount(slot, weights * (1 - before), len(slots))
    mass[:-1] += np.bincount(slot, weights * before, len(slots))[1:]

    steps = 0 if slots.levels is not None or not mass[: slots.ordinary].any() else len(slots.cuts) - joined
    # A feature with one value throughout has no effect to estimate.
    free = np.flatnonzero(rows) if np.count_nonzero(rows) > 1 else np.arange(0)
    free = free if slots.levels is not None else free[free >= slots.ordinary]
    heights = np.zeros((len(slots), steps + len(free)))
    heights[free, steps + np.arange(len(free))] = 1
    is_code = np.append(np.zeros(steps, dtype=bool), free >= slots.ordinary)
    shapes = [Shape("codes", np.diag(is_code * 1.0))] if is_code.any() else []
    if steps:
        shares = mass[: steps + 1] / mass[: steps + 1].sum()
        climbed = np.tri(slots.ordinary, steps, -1)
        heights[: slots.ordinary, :steps] = centred = climbed - shares @ climbed[: steps + 1]
        for kind, covariance in _curve_shapes(shares):
            spread = np.einsum("s,sk,sk->", shares, centred[: steps + 1] @ covariance, centred[: steps + 1])
            shapes.append(Shape(kind, np.pad(covariance / max(spread, LEAST_SPREAD), (0, len(free)))))
    elif not is_code.all():
        shapes.append(Shape("levels", np.diag(~is_code * 1.0)))
    lacking = 1 - slot_credibility(slot, len(slots), design)[free]
    heights[free] += np.outer(lacking, mass / mass.sum() @ heights)
    doubt = np.append(np.zeros(steps), lacking * credible_rows(len(column)) * EVEN_ROW_PRECISION)
    return Term(slots, joined, rows, heights, steps, predictor.monotone, shapes, doubt)


def _knots(values: Floats, counts: Ints, most: int) -> Floats:
    """Evenly spaced quantiles. A heavy tie also gets its neighbours, so that the curve can leave it at once."""
    if len(values) <= most:
        return values
    ends = counts.cumsum()
    chosen = np.searchsorted(ends, np.linspace(TAIL, 1 - TAIL, most) * ends[-1])
    heavy = np.flatnonzero(counts > 2 * ends[-1] / most)
    knots: Floats = values[np.unique(np.concatenate([chosen, heavy - 1, heavy + 1]).clip(0, len(values) - 1))]
    return knots


def _curve_shapes(shares: Floats) -> list[Shape]:
    """Covariances of the rises between knots that hold these shares of the rows.

    A trend is one slope throughout, a bend is a slope that wanders, and steps are independent. The distance between
    knots is the root of the share of rows between them, so skew and outliers do not matter.
    """
    gaps = np.sqrt(shares[:-1] + shares[1:] + 1e-4)
    gaps /= gaps.sum()
    shapes = [Shape("trend", np.outer(gaps, gaps))]
    if len(gaps) > 1:
        middles, centring = gaps.cumsum() - gaps / 2, np.eye(len(gaps)) - gaps
        slopes = centring @ np.minimum.outer(middles, middles) @ centring.T
        shapes += [Shape("bend", 10 * np.outer(gaps, gaps) * slopes), Shape("steps", np.diag(gaps))]
    return shapes
