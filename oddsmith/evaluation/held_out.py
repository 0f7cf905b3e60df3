"""Training on one side of a split, so that the model that is served is the one that was judged."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.evaluation.methods import HeldOut
from oddsmith.evaluation.splits import split
from oddsmith.limits import Limits
from oddsmith.training.cases import Cases

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table


def learnt_from(method: HeldOut, cases: Cases, table: "Table") -> Ints:
    """Returns the positions of the cases that the method does not hold out."""
    return np.flatnonzero(split(method, cases, table, Limits()).draw(0).copies)


def chooser(method: HeldOut | None) -> Callable[[Cases, "Table"], Ints] | None:
    """Returns what training takes as `learn_from`."""
    return partial(learnt_from, method) if method else None
