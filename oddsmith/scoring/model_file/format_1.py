"""Format 1 had a fill, a centre and a scale for each feature. They become a chain of steps."""

from typing import Any

from pydantic import BaseModel

from oddsmith.scoring.inputs.features import Feature


class _Pipeline(BaseModel, defer_build=True):
    features: list[Feature]
    terms: list[list[tuple[int, int | None]]]
    centre: list[float]
    scale: list[float]
    fill: list[float] | None


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """The manifest in format 2. How the training cells were read is not in the file, so it gets the usual rules."""
    old = _Pipeline.model_validate(document)
    fills = [None] * len(old.features) if old.fill is None else old.fill
    kept = {key: value for key, value in document.items() if key not in ("centre", "scale", "fill")}
    return kept | {
        "format": 2,
        "reading": {"numbers": {it.name: {"percent": "unknown"} for it in old.features if it.levels is None}},
        "chains": list(map(_chain, old.features, fills, old.centre, old.scale)),
        # A dummy went by its level, and the first level has none.
        "terms": [[(feature, 0 if level is None else level - 1) for feature, level in term] for term in old.terms],
        "recalibration": None,
    }


def _chain(feature: Feature, fill: float | None, centre: float, scale: float) -> dict[str, Any]:
    number = {"step": "number", "centre": centre, "scale": scale}
    return {
        "steps": [] if fill is None else [{"step": "impute", "fill": fill}],
        "basis": {"step": "dummies", "codes": list(range(len(feature.levels)))} if feature.levels else number,
    }
