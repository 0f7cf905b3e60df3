"""What a model's report says."""

from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from app.schemas.access import AuditEntry
from app.schemas.common import ModelId, Page
from app.schemas.datasets import Dataset
from app.schemas.decisions import DecisionLog, MonitoringReport
from app.schemas.drift_checks import DriftCheck
from app.schemas.evaluations import Evaluation
from app.schemas.models import ModelBrief, ModelVersion
from app.services.registry.abilities import Abilities
from app.web.reports import evidence
from app.web.reports.slider import Slider
from app.web.reports.summaries import Fit, class_sizes, describe_fit
from oddsmith.errors import Notice
from oddsmith.evaluation.segments import Segment
from oddsmith.scoring.recipe import Recipe

_MOST_CLASSES_OVERLAID = 7
_REMARKS = ("columns_left_out", "values_imputed", "rows_dropped", "feature_dropped", "undefined_metric")


class View(BaseModel):
    """What the reader chose to look at. The class and the features are positions in the lists offered."""

    evaluation: str | None = None
    monitoring: str | None = None
    curves_of: str | None = None
    feature: str | None = None
    x: str | None = None
    y: str | None = None


@dataclass
class Report:
    view: View
    model: ModelVersion
    dataset: Dataset | None
    alike_versions: set[int]
    """This one, and those that it has its probabilities from."""
    calibrated_from: ModelId | None
    evaluation: Evaluation | None
    """The one shown, at this version's threshold and grades."""
    evaluations: list[Evaluation]
    """The strongest first."""
    before_calibration: Evaluation | None
    """The strongest out-of-sample evaluation of the same fit with other probabilities. It still speaks of ranking."""
    drift_checks: list[DriftCheck]
    monitoring: MonitoringReport | None
    monitoring_reports: list[MonitoringReport]
    log: DecisionLog
    versions: Page[ModelBrief]
    promotion_warnings: list[Notice]
    trail: Page[AuditEntry]
    abilities: Abilities = field(default_factory=Abilities)
    slider: Slider | None = None
    axes: tuple[str, str] | None = None

    @cached_property
    def fit(self) -> Fit:
        return describe_fit(self.model.summary)

    @cached_property
    def recipe(self) -> Recipe:
        """As it was last fitted: with the settings that tuning chose."""
        recipe = Recipe.model_validate(self.model.recipe)
        return recipe.with_settings(self.model.tuning.chosen) if self.model.tuning else recipe

    @cached_property
    def class_sizes(self) -> dict[str, int]:
        return class_sizes(self.model)

    @property
    def is_out_of_sample(self) -> bool:
        return self.evaluation is not None and evidence.is_out_of_sample(self.evaluation)

    @property
    def warnings(self) -> list[Notice]:
        """Faults first, then remarks on what was done."""
        judged = self.evaluation or self.model.training
        found = dict.fromkeys([*self.model.warnings, *(judged.warnings if judged else ())])
        return sorted(found, key=lambda warning: warning.code in _REMARKS)

    @property
    def numeric_features(self) -> list[str]:
        return [feature.name for feature in self.model.inputs if feature.type == "numeric"]

    @property
    def drawn_features(self) -> list[str]:
        """Those whose effects can be drawn. A scorecard may have left some out."""
        if "characteristics" in self.model.summary:
            return [
                it["feature"] for it in self.model.summary["characteristics"] if it["feature"] in self.model.features
            ]
        return self.model.features if self.abilities.has_effects else []

    @property
    def unused_columns(self) -> list[str]:
        used = {*self.recipe.columns, *self.model.features, *self.recipe.protected}
        return [name for name in self.dataset.column_names if name not in used] if self.dataset else []

    @cached_property
    def segments(self) -> dict[str, list[Segment]]:
        """By column, periods first."""
        found: dict[str, list[Segment]] = {}
        for segment in sorted(self.evaluation.segments if self.evaluation else [], key=lambda it: it.kind != "period"):
            found.setdefault(segment.column, []).append(segment)
        return found

    @property
    def curve_choices(self) -> list[str | None]:
        """The classes that have curves, after None for all of them at once where that is legible."""
        if self.evaluation is None:
            return []
        if self.evaluation.per_class is None:
            return [] if self.evaluation.metrics.auc is None else [None]
        ranked = [name for name, metrics in self.evaluation.per_class.items() if metrics.auc is not None]
        return [None, *ranked] if 0 < len(ranked) <= _MOST_CLASSES_OVERLAID else [*ranked]
