"""Finding ratios of two numbers, such as debt to income, that say more than the two do apart."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.parallel import Progress, parallel_map
from oddsmith.scoring.inputs.features import Feature
from oddsmith.training.building.residuals import SHORTLIST, Gain, Residuals, bands, pairs_among
from oddsmith.training.building.working_model import Candidate, WorkingModel, candidate_of, quantities

BANDS = 16
FALSE_ALARMS = 0.01  # the chance of taking any ratio, where none adds anything
FEWEST_VALUES = 5  # of a number that is worth dividing
_PAIRS_PER_TASK = 200


class Ratio(NamedTuple):
    numerator: Feature
    denominator: Feature

    @property
    def name(self) -> str:
        return f"{self.numerator.name} / {self.denominator.name}"


def divide(numerator: Floats, denominator: Floats) -> Floats:
    """Divides as an expression does: what is not finite is blank."""
    with np.errstate(all="ignore"):
        ratio = numerator / denominator
    ratio[np.isinf(ratio)] = np.nan
    return ratio


def find_ratios(
    model: WorkingModel,
    candidates: Sequence[Candidate],
    most: int,
    is_allowed: Callable[[Ratio], bool],
    progress: Progress,
) -> dict[Ratio, Candidate]:
    """Returns up to `most` ratios of the candidates, which come strongest first, and includes them in the model.

    Every pair gets a rough look. The best are then tested one at a time, each given the ratios already taken.
    """
    numbers = {
        index: quantities(it.feature, it.values)
        for index, it in enumerate(candidates)
        if it.feature.levels is None and len(np.unique(it.ranks)) >= FEWEST_VALUES
    }
    as_denominator = {index: _merit_as_denominator(values) for index, values in numbers.items()}
    pairs = [(a, b) if as_denominator[b] >= as_denominator[a] else (b, a) for a, b in pairs_among(list(numbers))]
    shortlist = _shortlist(Residuals.of(model).for_scanning(len(pairs)), numbers, pairs, progress)
    cells = {(a, b): bands(divide(numbers[a], numbers[b]), BANDS) for a, b in shortlist}
    own_cells = {index: bands(numbers[index], BANDS) for pair in shortlist for index in pair}

    found: dict[Ratio, Candidate] = {}
    while cells and len(found) < most:
        residuals = Residuals.of(model)
        # A ratio gets no credit for what finer bins of one of its parts would gain.
        alone = {index: max(residuals.gain(it).excess, 0) for index, it in own_cells.items()}
        p_values = {
            (a, b): residuals.gain(it).less(Gain(max(alone[a], alone[b]), 0)).p_value for (a, b), it in cells.items()
        }
        a, b = min(p_values, key=p_values.__getitem__)
        if p_values[a, b] > FALSE_ALARMS / len(pairs):
            break
        del cells[a, b]
        if is_allowed(ratio := Ratio(candidates[a].feature, candidates[b].feature)):
            values = divide(numbers[a], numbers[b])
            found[ratio] = candidate_of(Feature.of(ratio.name, values, None), values, model.outcomes)
            model.include(found[ratio])
    return found


def _merit_as_denominator(values: Floats) -> tuple[bool, float, float]:
    """Prefers a number that is never negative, then one that is seldom zero, then the larger."""
    known = values[~np.isnan(values)]
    return bool((known >= 0).all()), -float(np.mean(known == 0)), float(np.median(np.abs(known)))


def _shortlist(
    residuals: Residuals, numbers: dict[int, Floats], pairs: list[tuple[int, int]], progress: Progress
) -> list[tuple[int, int]]:
    sampled = {index: values[residuals.rows] for index, values in numbers.items()}
    alone = {index: max(residuals.rough_gain(bands(values, BANDS)).excess, 0) for index, values in sampled.items()}

    def gains_from(start: int) -> list[float]:
        return [
            residuals.rough_gain(bands(divide(sampled[a], sampled[b]), BANDS)).excess - max(alone[a], alone[b])
            for a, b in pairs[start : start + _PAIRS_PER_TASK]
        ]

    gains: list[float] = []
    for more in parallel_map(gains_from, range(0, len(pairs), _PAIRS_PER_TASK)):
        gains += more
        progress(len(gains) / len(pairs))
    return [pairs[index] for index in np.argsort(gains, kind="stable")[::-1][:SHORTLIST]]
