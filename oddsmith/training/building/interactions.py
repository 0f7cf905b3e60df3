"""Finding features that tell little alone and more together, so that selection does not lose them."""

from collections.abc import Sequence

import numpy as np

from oddsmith.training.building.residuals import SHORTLIST, Residuals, coarse_cells, pairs_among
from oddsmith.training.building.working_model import Candidate, WorkingModel

BANDS = 4
FALSE_ALARMS = 0.01  # the chance of finding any pair, where none adds anything
_CELLS = 2 * BANDS + 1  # of one feature, at most


def find_interactions(
    model: WorkingModel, candidates: Sequence[Candidate], order: Sequence[int]
) -> list[tuple[int, int]]:
    """Returns the pairs whose table adds more than its margins, given better pairs. `order` is strongest first."""
    pairs, residuals = pairs_among(order), Residuals.of(model)
    cells = [coarse_cells(it.feature, it.values, BANDS) for it in candidates]
    scan = residuals.for_scanning(len(pairs))
    sampled = [it[scan.rows] for it in cells]
    alone = [scan.rough_gain(it).excess for it in sampled]
    rough = [scan.rough_gain(sampled[a] * _CELLS + sampled[b]).excess - alone[a] - alone[b] for a, b in pairs]

    def p_value(pair: tuple[int, int]) -> float:
        first, second = (cells[index] for index in pair)
        return residuals.gain(first * _CELLS + second).less(residuals.gain(first), residuals.gain(second)).p_value

    shortlist = {pairs[index]: p_value(pairs[index]) for index in np.argsort(rough, kind="stable")[::-1][:SHORTLIST]}
    found, level = [], FALSE_ALARMS / max(len(pairs), 1)
    for a, b in sorted(shortlist, key=shortlist.__getitem__):
        if shortlist[a, b] < level and p_value((a, b)) < level:
            found.append((a, b))
            residuals = residuals.given(cells[a] * _CELLS + cells[b])
    return found
