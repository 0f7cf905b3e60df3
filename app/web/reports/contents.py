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
from app.schemas.replays import Replay
from app.services.registry.abilities import Abilities
from app.web.reports import evidence
from app.web.reports.funnel import Stage, funnel
from app.web.reports.slider import Slider
from oddsmith.classifiers import summary_tables
from oddsmith.classifiers.summary_tables import SummaryTable
from oddsmith.errors import Notice
from oddsmith.evaluation.curve_points import BandPoint
from oddsmith.evaluation.segments import Segment
from oddsmith.monitoring.periods import PeriodFigures
from oddsmith.scoring.outcomes import is_good_outcome
from oddsmith.scoring.recipe import Recipe

_MOST_CLASSES_OVERLAID = 7
_ON_THE_CARD = ("offset", "factor", "constant_points")
_FOUR_FIFTHS = 0.8
_REMARKS = (
    "columns_left_out",
    "values_imputed",
    "rows_dropped",
    "feature_dropped",
    "undefined_metric",
    "codes_found",
    "leaks_left_out",
)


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
    """This one, and those that give the same probabilities."""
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
    """Those that hold answers of the alike versions, newest first."""
    replays: list[Replay]
    log: DecisionLog
    versions: Page[ModelBrief]
    promotion_warnings: list[Notice]
    trail: Page[AuditEntry]
    abilities: Abilities = field(default_factory=Abilities)
    slider: Slider | None = None
    bands: list[BandPoint] = field(default_factory=list)
    axes: tuple[str, str] | None = None

    @cached_property
    def fit_tables(self) -> list[SummaryTable]:
        """The card and the effects are left out, as the report draws those."""
        return [it for it in summary_tables.tables(self.model.summary) if it.topic in ("coefficients", "details")]

    @property
    def fit_facts(self) -> dict[str, str | int | float]:
        return summary_tables.facts({key: it for key, it in self.model.summary.items() if key not in _ON_THE_CARD})

    @cached_property
    def recipe(self) -> Recipe:
        """As it was last fitted: with the settings that tuning chose."""
        recipe = Recipe.model_validate(self.model.recipe)
        return recipe.with_settings(self.model.tuning.chosen) if self.model.tuning else recipe

    @cached_property
    def class_sizes(self) -> dict[str, int]:
        """In the training rows, which an imported model does not have."""
        confusion = self.model.training.confusion if self.model.training else {}
        return {name: sum(row.values()) for name, row in confusion.items()}

    @property
    def is_out_of_sample(self) -> bool:
        return self.evaluation is not None and evidence.is_out_of_sample(self.evaluation)

    @property
    def has_intended_gap(self) -> bool:
        return self.evaluation is not None and evidence.has_intended_gap(self.evaluation, self.model)

    @cached_property
    def warnings(self) -> list[Notice]:
        """The version's own, then those of other kinds that judging it raised."""
        judged = self.evaluation or self.model.training
        # Outlying segments are named among the findings.
        told = {"segment_differs", *(it.code for it in self.model.warnings)}
        if self.has_intended_gap or (self.model.calibration and self.evaluation is None):
            told.add("miscalibrated")
        if "threshold_too_high" in told:
            told.add("rare_class_missed")
        raised = [it for it in judged.warnings if it.code not in told] if judged else []
        return list(dict.fromkeys([*self.model.warnings, *raised]))

    @property
    def faults(self) -> list[Notice]:
        return [it for it in self.warnings if it.code not in _REMARKS]

    @property
    def remarks(self) -> list[Notice]:
        """The warnings that only say what was done."""
        return [it for it in self.warnings if it.code in _REMARKS]

    def warns(self, code: str) -> bool:
        return any(it.code == code for it in self.warnings)

    @cached_property
    def outlying_segments(self) -> list[tuple[Segment, Evaluation]]:
        """From the evaluation shown and from every fair one, so that a stronger evaluation hides no finding."""
        found: dict[str, tuple[Segment, Evaluation]] = {}
        for evaluation in filter(None, [self.evaluation, *filter(evidence.is_out_of_sample, self.evaluations)]):
            for segment in evaluation.segments:
                if segment.finding:
                    found.setdefault(segment.name, (segment, evaluation))
        return list(found.values())

    def has_low_impact(self, segment: Segment) -> bool:
        is_own = self.evaluation is not None and self.evaluation.threshold in (None, self.model.threshold)
        return is_own and segment.protected and segment.impact_ratio is not None and segment.impact_ratio < _FOUR_FIFTHS

    def periods_answered(self, watched: MonitoringReport) -> list[PeriodFigures]:
        """Returns the periods in which this version, or one that gives the same probabilities, answered."""
        return [period for period in watched.periods if self.alike_versions.intersection(period.versions)]

    @property
    def promotions(self) -> list[AuditEntry]:
        """The times that it became live, oldest first."""
        became_live = {"version": self.model.version, "alias": "live"}.items()
        return [
            it for it in self.trail.items[::-1] if it.action == "model.promoted" and became_live <= it.details.items()
        ]

    @property
    def drawn_features(self) -> list[str]:
        """Those whose effects can be drawn. A scorecard may have left some out."""
        if "characteristics" in self.model.summary:
            return [
                it["feature"] for it in self.model.summary["characteristics"] if it["feature"] in self.model.features
            ]
        return self.model.features if self.abilities.has_effects else []

    @property
    def funnel(self) -> list[Stage]:
        return funnel(self.model, self.recipe, self.dataset)

    @property
    def is_upside_down(self) -> bool:
        """Whether its points or grades take the good outcome for the bad one, as an older version's may."""
        model = self.model
        if model.positive_class is None or not (model.grades or "characteristics" in model.summary):
            return False
        return is_good_outcome(model.target, tuple(model.classes), model.classes.index(model.positive_class))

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
