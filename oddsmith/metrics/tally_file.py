"""An evaluation's tallies as one `.npz` file: that of all its rows, then one for each segment.

The first tally's arrays have bare names, and those of tally k start with `k/`. Arrays about weights are left out where
there are none.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from oddsmith.metrics.ranking import Ranking
from oddsmith.metrics.sample import Sample
from oddsmith.metrics.tally import Tally

_SCORES, _UNROUNDED = "scores", "unrounded"
_SIDES = ("positives", "negatives")


def save(path: Path, tallies: Sequence[Tally]) -> None:
    arrays = {_prefix(k) + name: array for k, tally in enumerate(tallies) for name, array in _arrays(tally).items()}
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load(path: Path, classes: Sequence[str], segments: int = 0) -> list[Tally]:
    """The tally of all rows, and those of this many segments."""
    with np.load(path, allow_pickle=False) as arrays:
        return [_tally(arrays, _prefix(k), tuple(classes)) for k in range(1 + segments)]


def _prefix(k: int) -> str:
    return f"{k}/" if k else ""


def _arrays(tally: Tally) -> dict[str, Any]:
    arrays: dict[str, Any] = {"rows": np.array(tally.rows), "counts": tally.counts}
    if tally.is_weighted:
        arrays |= {"totals": tally.totals, "squares": tally.squares}
    rankings = [*tally.probabilities.items(), (_SCORES, tally.scores), (_UNROUNDED, tally.unrounded)]
    for name, ranking in rankings:
        for side, sample in zip(_SIDES, (ranking.positives, ranking.negatives), strict=True) if ranking else ():
            arrays |= {f"{name}.{side}": sample.values, f"{name}.{side}.weights": sample.weights}
    return {name: array for name, array in arrays.items() if array is not None}


def _tally(arrays: Mapping[str, Any], prefix: str, classes: tuple[str, ...]) -> Tally:
    def ranking(name: object) -> Ranking | None:
        keys = [f"{prefix}{name}.{side}" for side in _SIDES]
        if keys[0] not in arrays:
            return None
        return Ranking(*(Sample(arrays[key], arrays.get(f"{key}.weights")) for key in keys))

    counts = arrays[f"{prefix}counts"]
    probabilities = {j: found for j in range(len(classes)) if (found := ranking(j))}
    return Tally(
        classes=classes,
        positive=next(iter(probabilities)) if len(classes) == 2 else None,
        rows=int(arrays[f"{prefix}rows"]),
        counts=counts,
        totals=arrays.get(f"{prefix}totals", counts.astype(np.float64)),
        squares=arrays.get(f"{prefix}squares", counts.astype(np.float64)),
        probabilities=probabilities,
        scores=ranking(_SCORES),
        unrounded=ranking(_UNROUNDED),
    )
