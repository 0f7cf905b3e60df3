"""Finding features that tell little alone and more together, so that selection does not lose them."""

from collections.abc import Collection, Sequence

import numpy as np

from oddsmith.training.building.residuals import SHORTLIST, Residuals, coarse_cells, pairs_among
from oddsmith.training.building.working_model import Candidate, WorkingModel

BANDS = 4
FALSE_ALARMS = 0.01  # the chance of finding any pair, where none adds anything
_CELLS = 2 * BANDS + 1  # of one feature, at most


def find_interactions(
    model: WorkingModel, candidates: Sequence[Candidate], order: Sequence[int], kept: Collection[int]
) -> list[tuple[int, int]]:
    """Returns the pairs, not both `kept`, whose table adds more than its margins. `order` is strongest first."""
    pairs = [(a, b) for a, b in pairs_among(order) if a not in kept or b not in kept]
    cells = [coarse_cells(it.feature, it.values, BANDS) for it in candidates]
    residuals = Residuals.of(model)
    scan = residuals.for_scanning(len(pairs))
    sampled = [it[scan.rows] for it in cells]
    alone = [scan.rough_gain(it).excess for it in sampled]
    rough = [scan.rough_gain(sampled[a] * _CELLS + sampled[b]).excess - alone[a] - alone[b] for a, b in pairs]

    p_values = {}
    for a, b in (pairs[index] for index in np.argsort(rough, kind="stable")[::-1][:SHORTLIST]):
        table = residuals.gain(cells[a] * _CELLS + cells[b])
        p_values[a, b] = table.less(residuals.gain(cells[a]), residuals.gain(cells[b])).p_value
    return [pair for pair in sorted(p_values, key=p_values.__getitem__) if p_values[pair] < FALSE_ALARMS / len(pairs)]
