"""How far a dataset has moved from a model's training rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import Notice
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.scoring.inputs.rows import Rows
from oddsmith.scoring.model import Model
from oddsmith.scoring.population import Distribution, as_binned, round_for_binning
from oddsmith.training.checks import require_columns
from oddsmith.training.derived import with_derived
from oddsmith.training.preparation import read_weights

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

Status = Literal["stable", "shifted", "drifted"]

SHIFTED, DRIFTED = 0.10, 0.25
_LEAST_SHARE = 1e-4
_VALUES_SHOWN = 20
ROWS_FOR_A_STEADY_INDEX = 200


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

    @property
    def status(self) -> Status:
        """That of the score or the feature that has moved most."""
        return status(max(part.psi for part in (self.score, *self.features)))


def drift(model: Model, table: "Table") -> Drift:
    """Weighs the rows as the training rows were, if the table has the model's weight column."""
    model = model.deciding_by(policy=None)
    require_columns(model.schema.names, table.columns)
    rows, weights = model.schema.read_table(table), None
    if model.population.is_weighted:
        weighed = with_derived(table, model.recipe, [model.recipe.weight_column])
        weights = read_weights(weighed, model.recipe, np.arange(len(table)))
    features = [_of_feature(model, index, rows, weights) for index in range(len(model.features))]
    score, scored = _of_score(model, rows.values, rows.faulty, weights)
    warnings = reading_warnings(model.schema, table) + _warnings(model, len(table), scored)
    return Drift(rows=len(table), score=score, features=features, warnings=warnings)


def feature_totals(model: Model, index: int, values: Floats, unread: Mask, weights: Floats | None) -> Floats:
    """Returns the weight in each training bin of a feature, then of its blanks, then of its new levels and stray text.

    All arrays are (n,). `unread` marks the values that are NaN although their cell was not blank.
    """
    feature, expected = model.features[index], model.population.features[index]
    binned, _ = as_binned(feature, model.encoder.chains[index], values)
    codes, blank = np.searchsorted(expected.edges, binned), len(expected.shares)
    codes[np.isnan(binned)] = blank
    codes[unread | (binned == UNSEEN) if feature.levels else unread] = blank + 1
    return _totals(codes, weights, expected)


def score_totals(model: Model, probabilities: Floats, weights: Floats | None) -> dict[int, Floats]:
    """Returns the same for the uncalibrated probabilities (n, classes), by each class that is judged."""
    expected, rounded = model.population.probabilities, round_for_binning(probabilities)
    return {
        j: _totals(np.searchsorted(expected[j].edges, rounded[:, j]), weights, expected[j])
        for j in (range(len(model.classes)) if model.positive is None else [model.positive])
    }


def score_index(model: Model, totals: Mapping[int, Floats]) -> float:
    """Returns the index of the class that moved most. If no row was scored, all count as missing."""
    expected = model.population.probabilities
    return max(stability_index(expected[j], own if own.any() else np.eye(len(own))[-2]) for j, own in totals.items())


def stability_index(expected: Distribution, totals: Floats) -> float:
    """Returns the population stability index of rows with these totals by bin."""
    ours = np.maximum(totals / totals.sum(), _LEAST_SHARE)
    theirs = np.maximum([*expected.shares, expected.missing, 0], _LEAST_SHARE)
    return float((ours - theirs) @ np.log(ours / theirs))


def status(psi: float) -> Status:
    return "stable" if psi < SHIFTED else "shifted" if psi < DRIFTED else "drifted"


def _totals(codes: Ints, weights: Floats | None, expected: Distribution) -> Floats:
    return np.bincount(codes, weights, len(expected.shares) + 2).astype(np.float64)


def _of_feature(model: Model, index: int, rows: Rows, weights: Floats | None) -> FeatureStability:
    name, values = model.features[index].name, rows.values[:, index]
    unread, is_unread = rows.unread.get(name, {}), np.zeros(len(values), dtype=np.bool_)
    is_unread[list(unread)] = np.isnan(values[list(unread)])
    psi = stability_index(model.population.features[index], feature_totals(model, index, values, is_unread, weights))
    missing = int((np.isnan(values) & ~is_unread).sum())
    shown = [str(cell)[:100] for cell in list(dict.fromkeys(unread.values()))[:_VALUES_SHOWN]]
    return FeatureStability(
        name=name, psi=psi, status=status(psi), missing=missing, unseen=len(unread), unseen_values=shown
    )


def _of_score(model: Model, values: Floats, faulty: Mask, weights: Floats | None) -> tuple[Stability, int]:
    """Returns the stability of the rows that can be scored, and how many they are."""
    values[faulty] = model.typical_values
    predictions = model.uncalibrated.predict_unchecked(values)
    scored = ~(faulty | predictions.overflowed())
    totals = score_totals(model, predictions.probabilities[scored], None if weights is None else weights[scored])
    psi = score_index(model, totals)
    return Stability(psi=psi, status=status(psi)), int(scored.sum())


def _warnings(model: Model, rows: int, scored: int) -> list[Notice]:
    warnings = []
    if scored < rows:
        message = (
            f"{rows - scored:,} of {rows:,} rows cannot be scored, for a missing, unseen or huge value. "
            "They count in each feature's index, but not in the score's."
        )
        warnings.append(Notice(code="rows_not_scored", message=message))
    if (fewest := min(rows, model.rows)) < ROWS_FOR_A_STEADY_INDEX:
        message = f"With only {fewest} rows on one side, chance alone can make an index look shifted."
        warnings.append(Notice(code="few_rows", message=message))
    return warnings
