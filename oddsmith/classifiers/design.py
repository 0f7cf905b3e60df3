"""What a classifier is fitted on: the encoded rows, their classes and their weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.classifiers.fitted import Fitted
from oddsmith.classifiers.numerics.coded import CodedMatrix, Matrix

UNSEEN = -1.0  # the code of a level that training never had


class Predictor(NamedTuple):
    """A feature, for the classifiers that take features whole. `levels` is None for a number.

    `special` codes and `cuts` are in the column's units. `monotone` is +1 where the positive class's probability
    must never fall as the number rises, and −1 where it must never rise. A feature that `pools` gets no
    `UNSEEN`: its last level stands for the rare and the new. `groups` of levels are a card's given bins.
    """

    name: str
    levels: tuple[str, ...] | None = None
    special: tuple[float, ...] = ()
    cuts: tuple[float, ...] | None = None
    monotone: int = 0
    pools: bool = False
    groups: tuple[tuple[str, ...], ...] | None = None

    @property
    def is_continuous(self) -> bool:
        """Whether it is a number whose cuts, or knots, the classifier chooses."""
        return self.levels is None and self.cuts is None


@dataclass(frozen=True, eq=False)
class Design:
    """Encoded training rows: `x` (n, p), and `y` (n,), which indexes `classes`.

    `terms` names the p columns; none is constant, so there is no intercept. `positive` is set with two classes.
    Rows that share a value in `groups` (n,) stay together in inner folds. Sampling `weights` (n,) have mean 1.

    A classifier that `takes_features` gets one column for each of `predictors` instead, constant or not: numbers with
    their special codes in place, or level codes with `UNSEEN` for a new level, and NaN for a blank.

    One that `takes_codes` may get the p columns as `coded`, and `x` is then only their dense part. `start` is a fit of
    the same terms on similar rows, from which an iterative fit may set out.
    """

    x: Floats
    y: Ints
    classes: tuple[str, ...]
    terms: tuple[str, ...]
    positive: int | None = None
    groups: Ints | None = None
    seed: int = 0
    predictors: tuple[Predictor, ...] = ()
    weights: Floats | None = None
    coded: CodedMatrix | None = None
    start: Fitted | None = None

    @property
    def matrix(self) -> Matrix:
        """All p columns. Either kind gives dense rows when indexed."""
        return self.x if self.coded is None else self.coded

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.y, minlength=len(self.classes))

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @cached_property
    def class_weights(self) -> Floats:
        """(J,): each class's total weight."""
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)
