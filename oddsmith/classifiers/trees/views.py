"""Features as LightGBM is shown them. It sees only slots, so each of its splits is exactly a set of slots."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.credibility import HANDFUL, slot_credibility
from oddsmith.classifiers.design import Design
from oddsmith.classifiers.numerics.slots import Slots, quantile_slots

MOST_BINS, FEWEST_BINS = 255, 16
BIN_BUDGET = 8000  # over all features, as scoring keeps a table of slots by trees


class View(NamedTuple):
    """A column for LightGBM, made from feature `column`. `values` (slots,) is what it holds for each slot."""

    column: int
    values: Floats
    categorical: bool
    monotone: int = 0


def prepare(design: Design) -> tuple[tuple[Slots, ...], Ints, list[View]]:
    """Each feature's slots, every row's slot (n, p) in them, and the views."""
    bins = max(FEWEST_BINS, min(MOST_BINS, BIN_BUDGET // len(design.predictors)))
    features = tuple(quantile_slots(it, column, bins) for it, column in zip(design.predictors, design.x.T, strict=True))
    slots, views = np.empty(design.x.shape, dtype=np.int64), []
    for column, feature in enumerate(features):
        slots[:, column] = found = feature.find(design.x[:, column])
        views += _views(column, feature, found, design)
    return features, slots, views


def _views(column: int, slots: Slots, found: Ints, design: Design) -> list[View]:
    """From the training rows' slots `found` (n,). A slot with a handful of them is shown as an average one.

    Special codes get a column of their own, so that `monotone` binds only the ordinary numbers.
    """
    rows, every = np.bincount(found, minlength=len(slots)), np.arange(len(slots))
    credible = slot_credibility(found, len(slots), design) >= HANDFUL
    if slots.levels is not None:
        average = _average_level(found, rows * credible, design) if credible.any() else 0
        return [View(column, np.where(credible, every, average) * 1.0, categorical=True)]
    median = rows[: slots.ordinary].cumsum().searchsorted(rows[: slots.ordinary].sum() / 2)
    shown = np.where(credible | (every < slots.ordinary), every, median)
    numbers = np.where(shown < slots.ordinary, shown, np.nan)
    views = [View(column, numbers, categorical=False, monotone=design.predictors[column].monotone)]
    if np.count_nonzero(credible[slots.ordinary :]) > 1:
        views.append(View(column, np.maximum(shown - slots.ordinary + 1.0, 0), categorical=True))
    return views


def _average_level(found: Ints, rows: Ints, design: Design) -> int:
    """The level whose mix of classes is most surely like that of all rows: least squared gap, plus its variance."""
    classes, present = len(design.classes), np.flatnonzero(rows)
    totals = np.bincount(found * classes + design.y, design.weights, len(rows) * classes).reshape(-1, classes)[present]
    overall = totals.sum(axis=0) / totals.sum()
    gaps = np.square(totals / totals.sum(axis=1, keepdims=True) - overall).sum(axis=1)
    return int(present[np.argmin(gaps + (1 - overall @ overall) / rows[present])])
