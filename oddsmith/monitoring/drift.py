"""How far a dataset has moved from a model's training rows."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, Field

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.classifiers.design import UNSEEN
from oddsmith.errors import Notice
from oddsmith.scoring.inputs.reading_warnings import reading_warnings
from oddsmith.scoring.inputs.rows import Rows
from oddsmith.scoring.model import Model
from oddsmith.scoring.population import as_binned, round_for_binning
from oddsmith.training.checks import require_columns

if TYPE_CHECKING:
    from oddsmith.tabular.table import Table

Status = Literal["stable", "shifted", "drifted"]

SHIFTED, DRIFTED = 0.10, 0.25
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
    require_columns(model.schema.names, table.columns)
    rows = model.schema.read_table(table)
    features = [_of_feature(model, index, rows) for index in range(len(model.features))]
    score, scored = _of_score(model, rows.values, rows.faulty)
    warnings = reading_warnings(model.schema, table) + _warnings(model, len(table), scored)
    return Drift(rows=len(table), score=score, features=features, warnings=warnings)


def feature_counts(model: Model, index: int, values: Floats, unread: int = 0) -> Ints:
    """A feature's values (n,) in its training bins. Of those that are NaN, `unread` were not blank."""
    feature = model.features[index]
    binned, _ = as_binned(feature, model.encoder.chains[index], values)
    is_blank = np.isnan(binned)
    is_new = binned == UNSEEN if feature.levels else np.zeros_like(is_blank)
    missing, new = int(is_blank.sum()) - unread, int(is_new.sum()) + unread
    return model.population.features[index].counts(binned[~(is_blank | is_new)], missing, new)


def status(psi: float) -> Status:
    return "stable" if psi < SHIFTED else "shifted" if psi < DRIFTED else "drifted"


def _of_feature(model: Model, index: int, rows: Rows) -> FeatureStability:
    name, values = model.features[index].name, rows.values[:, index]
    unread = rows.unread.get(name, {})
    counts = feature_counts(model, index, values, int(np.isnan(values[list(unread)]).sum()))
    psi = model.population.features[index].index_of(counts)
    shown = [str(cell)[:100] for cell in list(dict.fromkeys(unread.values()))[:_VALUES_SHOWN]]
    return FeatureStability(
        name=name, psi=psi, status=status(psi), missing=counts[-2], unseen=len(unread), unseen_values=shown
    )


def _of_score(model: Model, values: Floats, faulty: Mask) -> tuple[Stability, int]:
    """Over the rows that can be scored, and how many they are. If none can, all count as missing."""
    values[faulty] = model.typical_values
    predictions = model.uncalibrated.predict_unchecked(values)
    probabilities = round_for_binning(predictions.probabilities[~(faulty | predictions.overflowed())])
    missing = 0 if len(probabilities) else len(values)
    expected = model.population.probabilities
    judged = range(len(model.classes)) if model.positive is None else [model.positive]
    psi = max(expected[j].index_of(expected[j].counts(probabilities[:, j], missing)) for j in judged)
    return Stability(psi=psi, status=status(psi)), len(probabilities)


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
