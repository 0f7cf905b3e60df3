"""Fitting tables for pairs of features, by small smoothed Newton steps that held-out rows must approve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.additive.pairs import TICK, PairTables
from oddsmith.classifiers.credibility import HANDFUL, slot_credibility
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.arithmetic import sigmoid
from oddsmith.classifiers.numerics.folds import inner_splits
from oddsmith.classifiers.numerics.slots import Slots, quantile_slots
from oddsmith.classifiers.whole_features import evidence_weights, shift_to_base_rate

BINS = 32
REACH = 0.05  # the share of a number's bins over which a cell's say in another falls by a factor of e
RIDGE = 5.0
LEARNING_RATE = 0.15
MAX_ROUNDS = 60
LEAST_GAIN = 6.0  # in held-out deviance, for a table to be kept
LEAST_ROUND_GAIN = 0.5


class Boosted(NamedTuple):
    """The `tables`, a `shift` of the intercept to go with them, and `held_out` log-odds, NaN where there are none."""

    tables: PairTables
    shift: float
    held_out: Floats


class _Side(NamedTuple):
    """A feature in pairs: each row's slot, and a `kernel` (slots, slots) by which neighbouring bins share evidence."""

    slots: Slots
    found: Ints
    kernel: Floats
    monotone: int


class _Table:
    """One pair's `effects` (folds, slots, slots), each fold's fitted without that fold's rows."""

    def __init__(self, first: _Side, second: _Side, folds: int) -> None:
        self._sides = first, second
        self.effects = np.zeros((folds, len(first.slots), len(second.slots)))
        self.cells = first.found * len(second.slots) + second.found
        self.gain = 0.0

    def by_row(self, effects: Floats) -> Floats:
        return effects.reshape(len(effects), -1).take(self.cells, axis=1)

    def step(self, residuals: Floats, variances: Floats) -> Floats:
        """Return a change to `effects`, from each fold's derivatives (folds, n)."""
        first, second = self._sides
        sums, spreads = (
            first.kernel
            @ np.reshape([np.bincount(self.cells, fold, self.effects[0].size) for fold in it], self.effects.shape)
            @ second.kernel
            for it in (residuals, variances)
        )
        moved = self.effects + LEARNING_RATE * sums / (spreads + RIDGE)
        for side, along in ((first, moved.swapaxes(1, 2)), (second, moved)):
            if side.monotone:
                _put_in_order(along[..., : side.slots.ordinary][..., :: side.monotone])
        change: Floats = moved - self.effects
        return change


def boost_pairs(design: Design, pairs: Sequence[tuple[int, int]], log_odds: Floats) -> Boosted | None:
    """Fit tables that add to the rows' positive `log_odds` (n,). None if no table helps held-out rows."""
    if not pairs or not (splits := inner_splits(design)):
        return None
    sides = {column: _side(design, column) for column in {column for pair in pairs for column in pair}}
    tables = {(a, b): _Table(sides[a], sides[b], len(splits)) for a, b in pairs}
    positive, weights = design.y == design.positive, evidence_weights(design)
    held = np.concatenate([fold * len(positive) + rows for fold, (_, rows) in enumerate(splits)])
    held_rows, fitted_on = held % len(positive), np.tile(weights, (len(splits), 1))
    fitted_on.flat[held] = 0
    signs, held_weights = np.where(positive, -1, 1)[held_rows], weights[held_rows]

    def deviance(by_fold: Floats) -> float:
        return 2 * float(held_weights @ np.logaddexp(0, signs * by_fold.take(held)))

    by_fold = np.tile(log_odds, (len(splits), 1))
    best, active = deviance(by_fold), list(tables.values())
    for _ in range(MAX_ROUNDS):
        before = best
        for table in active:
            p = sigmoid(by_fold)
            change = table.step(fitted_on * (positive - p), fitted_on * p * (1 - p))
            if (gain := best - deviance(tried := by_fold + table.by_row(change))) > 0:
                table.effects += change
                table.gain, best, by_fold = table.gain + gain, best - gain, tried
        active = [table for table in active if table.gain]
        if before - best < LEAST_ROUND_GAIN:
            break
    if not (kept := {pair: table for pair, table in tables.items() if table.gain >= LEAST_GAIN}):
        return None
    held_out = np.full(len(positive), np.nan)
    held_out[held_rows] = log_odds[held_rows] + sum(it.by_row(it.effects).take(held) for it in kept.values())
    stored, means = _stored(design, kept, sides)
    shift = shift_to_base_rate(design, held_out)
    return Boosted(stored, means + shift, held_out + shift)


def _side(design: Design, column: int) -> _Side:
    predictor = design.predictors[column]
    slots = quantile_slots(predictor, design.x[:, column], BINS)
    found = slots.find(design.x[:, column])
    kernel = np.diag(slot_credibility(found, len(slots), design) >= HANDFUL).astype(np.float64)
    if predictor.levels is None:
        bins = np.arange(slots.ordinary)
        kernel[: len(bins), : len(bins)] = np.exp(-np.abs(bins[:, None] - bins) / (REACH * len(bins)))
    return _Side(slots, found, kernel, predictor.monotone)


def _put_in_order(values: Floats) -> None:
    """Make the last axis rise, in place, as the mean of its rising envelopes. Any order on another axis survives."""
    from_below = np.minimum.accumulate(values[..., ::-1], axis=-1)[..., ::-1]
    values[...] = (np.maximum.accumulate(values, axis=-1) + from_below) / 2


def _stored(design: Design, tables: dict[tuple[int, int], _Table], sides: dict[int, _Side]) -> tuple[PairTables, float]:
    """Return the folds' average tables less their means, strongest first, and the sum of those means."""
    shares = design.row_weights / design.row_weights.sum()
    ticks, importances, shift = {}, {}, 0.0
    for pair, table in tables.items():
        effects = table.effects.mean(axis=0).ravel()
        shift += (mean := float(shares @ effects[table.cells]))
        ticks[pair] = np.rint((effects - mean) / TICK).astype(np.int64)
        importances[pair] = TICK * float(shares @ np.abs(ticks[pair])[table.cells])
    order = sorted(tables, key=lambda pair: -importances[pair])
    used = sorted({column for pair in order for column in pair})
    stored = PairTables(
        columns=tuple(used),
        features=tuple(sides[column].slots for column in used),
        shares=np.concatenate([np.bincount(sides[it].found, shares, len(sides[it].slots)) for it in used]),
        members=np.searchsorted(used, order),
        ticks=np.concatenate([ticks[pair] for pair in order]),
        importances=np.array([importances[pair] for pair in order]),
    )
    return stored, shift
