"""How far a dataset has moved from a model's training rows."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, Field

from app.arrays import Floats, Mask
from app.errors import Notice
from app.modelling.inputs.cells import LevelMatcher
from app.modelling.inputs.features import Feature
from app.modelling.inputs.reading import bind_column
from app.modelling.model import Model
from app.modelling.population import Distribution, steady
from app.modelling.training.checks import require_columns

if TYPE_CHECKING:
    from app.tabular.table import Table

Status = Literal["stable", "shifted", "drifted"]

_SHIFTED, _DRIFTED = 0.10, 0.25
_VALUES_SHOWN = 20
_ROWS_FOR_A_STEADY_INDEX = 200


class Stability(BaseModel):
    psi: float = Field(description="The population stability index: 0 where nothing has moved.")
    status: Status = Field(description="`stable` under 0.10, `shifted` under 0.25, else `drifted`.")


class FeatureStability(Stability):
    name: str = Field(description="The feature.")
    missing: int = Field(description="Rows with no value. They make a bin of their own.")
    unseen: int = Field(description="Rows with a new level, or with text in place of a number. They make another.")
    unseen_values: list[str] = Field(description=f"Up to {_VALUES_SHOWN} of those values.")


class Drift(BaseModel):
    rows: int = Field(description="The dataset's rows.")
    score: Stability = Field(description="Of the probability. Above two classes, of the class that moved most.")
    features: list[FeatureStability] = Field(description="Of each feature, in the model's order.")
    warnings: list[Notice] = Field(description="What to know before trusting it.")


def drift(model: Model, table: "Table") -> Drift:
    require_columns((feature.name for feature in model.features), table.columns)
    values = np.empty((len(table), len(model.features)), order="F")
    faulty = np.zeros(len(table), dtype=bool)
    features = []
    for feature, expected, column in zip(model.features, model.population.features, values.T, strict=True):
        rejected = bind_column(table, feature.name, LevelMatcher(feature.levels) if feature.levels else None, column)
        features.append(_of_feature(feature, expected, column, list(rejected.values())))
        faulty[list(rejected) if model.imputes else np.isnan(column)] = True
    score, scored = _of_score(model, values, faulty)
    return Drift(rows=len(table), score=score, features=features, warnings=_warnings(model, len(table), scored))


def _of_feature(feature: Feature, expected: Distribution, column: Floats, unseen: list[str]) -> FeatureStability:
    present = column[~np.isnan(column)]
    missing = len(column) - len(present) - len(unseen)
    psi = expected.stability_index(present, missing, len(unseen))
    shown = [value[:100] for value in list(dict.fromkeys(unseen))[:_VALUES_SHOWN]]
    return FeatureStability(
        name=feature.name, psi=psi, status=_status(psi), missing=missing, unseen=len(unseen), unseen_values=shown
    )


def _of_score(model: Model, values: Floats, faulty: Mask) -> tuple[Stability, int]:
    """Over the rows that can be scored, and how many they are. If none can, all count as missing."""
    values[faulty] = model.typical_values
    predictions = model.predict_unchecked(values)
    probabilities = steady(predictions.probabilities[~(faulty | predictions.overflowed())])
    missing = 0 if len(probabilities) else len(values)
    judged = range(len(model.classes)) if model.positive is None else [model.positive]
    psi = max(model.population.probabilities[j].stability_index(probabilities[:, j], missing) for j in judged)
    return Stability(psi=psi, status=_status(psi)), len(probabilities)


def _status(psi: float) -> Status:
    return "stable" if psi < _SHIFTED else "shifted" if psi < _DRIFTED else "drifted"


def _warnings(model: Model, rows: int, scored: int) -> list[Notice]:
    warnings = []
    if scored < rows:
        message = (
            f"{rows - scored:,} of {rows:,} rows cannot be scored, for a missing, unseen or huge value. "
            "They count in each feature's index, but not in the score's."
        )
        warnings.append(Notice(code="rows_not_scored", message=message))
    if (fewest := min(rows, model.rows)) < _ROWS_FOR_A_STEADY_INDEX:
        message = f"With only {fewest} rows on one side, chance alone can make an index look shifted."
        warnings.append(Notice(code="few_rows", message=message))
    return warnings
