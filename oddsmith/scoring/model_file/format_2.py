"""Format 2 had no plan apart from the recipe: its inputs were its features, and the recipe held its threshold."""

from typing import Any

from pydantic import BaseModel

from oddsmith.scoring.calibration import Recalibration
from oddsmith.scoring.decision_settings import DecisionSettings

Document = dict[str, Any]

_TAKE_FEATURES_WHOLE = ("additive", "scorecard", "boosted_trees")


class _Recipe(BaseModel, extra="allow", defer_build=True):
    target: str
    seed: int = 0
    classifier: Document
    missing: str = "drop"
    unseen: str = "error"
    positive_class: Any = None
    transforms: dict[str, Document] = {}


class _Manifest(BaseModel, defer_build=True):
    recipe: _Recipe
    classes: list[str]
    positive: int | None
    features: list[Document]
    recalibration: Document | None


def upgraded(document: Document) -> Document:
    """Gives the manifest in format 3. Defaults that have since changed are written out, for its refits."""
    old = _Manifest.model_validate(document)
    recipe, features = old.recipe, with_tolerances(old.features, document["recipe"])
    if recipe.positive_class is None:
        recipe.positive_class = dict(enumerate(old.classes)).get(-1 if old.positive is None else old.positive)
    if recipe.classifier.get("type") in _TAKE_FEATURES_WHOLE:
        for name in (str(it.get("name")) for it in features if it.get("type") == "numeric"):
            steps = recipe.transforms.setdefault(name, {})
            steps["special"] = steps.get("special") or []
    return {key: value for key, value in document.items() if key != "recalibration"} | {
        "format": 3,
        "recipe": recipe.model_dump(),
        "target": recipe.target,
        "seed": recipe.seed,
        "features": features,
        "inputs": features,
        "derived": {},
        "refuses_empty_rows": False,
        "decision_settings": decision_settings(document["recipe"], old.recalibration),
        "selection": None,
        "leaderboard": None,
    }


def with_tolerances(features: list[Document], recipe: Document) -> list[Document]:
    """Has each feature say for itself whether it accepts a blank and a new level."""
    imputes, averages = recipe.get("missing") in ("impute", "indicate"), recipe.get("unseen") == "average"
    return [feature | {"accepts_missing": imputes, "accepts_unseen": averages} for feature in features]


def decision_settings(recipe: Document, recalibration: Document | None) -> Document:
    """The recipe's threshold was on the fit's scale, and one chosen after a calibration took its place."""
    threshold, grades = recipe.get("threshold"), recipe.get("grades") or ()
    settings = DecisionSettings(threshold=threshold, grades=grades)
    if recalibration is not None:
        line, chosen = (
            Recalibration.model_validate({"calibrations": recalibration.get("calibrations")}),
            recalibration.get("threshold"),
        )
        if chosen is None and settings.threshold is not None:
            chosen = line.moved_threshold(settings.threshold)
        settings = DecisionSettings(recalibration=line, threshold=chosen, grades=grades)
    return settings.model_dump(mode="json")
