"""Gathering everything that the model report says, for the page and for the file alike."""

from dataclasses import dataclass
from functools import cached_property

import anyio
from pydantic import BaseModel

from app.errors import InvalidError, Notice
from app.evaluation.methods import OnTraining
from app.modelling.recipe import Recipe
from app.schemas.access import AuditEntry
from app.schemas.common import Page, Paging
from app.schemas.drift_checks import DriftCheck
from app.schemas.evaluations import Evaluation
from app.schemas.models import ModelVersion
from app.services.access import audit
from app.services.analysis import drift_checks, evaluations
from app.services.context import Context
from app.services.registry import models
from app.web import figures
from app.web.figures import Figure
from app.web.forms import picked
from app.web.reports.slider import Slider, threshold_slider
from app.web.reports.summaries import Fit, class_sizes, describe_fit

_LISTED = Paging(limit=50)
_MOST_CLASSES_OVERLAID = 7


class View(BaseModel):
    """What the reader chose to look at. The class and the axes are positions in the lists offered."""

    evaluation: str | None = None
    curves_of: str | None = None
    x: str = "0"
    y: str = "1"


@dataclass
class Report:
    view: View
    model: ModelVersion
    evaluation: Evaluation | None
    evaluations: Page[Evaluation]
    drift_checks: Page[DriftCheck]
    versions: Page[ModelVersion]
    trail: Page[AuditEntry]
    slider: Slider | None = None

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
        return self.evaluation is not None and _is_out_of_sample(self.evaluation)

    @property
    def warnings(self) -> list[Notice]:
        judged = self.evaluation or self.model.training
        return list(dict.fromkeys([*self.model.warnings, *(judged.warnings if judged else ())]))

    @property
    def drift(self) -> DriftCheck | None:
        """The newest check, if it found that anything has moved."""
        newest = self.drift_checks.items[:1]
        return next((it for it in newest if {part.status for part in (it.score, *it.features)} != {"stable"}), None)

    @property
    def events(self) -> list[AuditEntry]:
        """A dataset or a key may share the model's name."""
        return [entry for entry in self.trail.items if entry.action.startswith(("model.", "alias."))]

    @property
    def axes(self) -> list[str]:
        return [feature.name for feature in self.model.inputs if feature.type == "numeric"]

    @property
    def curve_choices(self) -> list[str | None]:
        """The classes that have curves, after None for all of them at once where that is legible."""
        if self.evaluation is None:
            return []
        if self.evaluation.per_class is None:
            return [] if self.evaluation.metrics.auc is None else [None]
        ranked = [name for name, metrics in self.evaluation.per_class.items() if metrics.auc is not None]
        return [None, *ranked] if 0 < len(ranked) <= _MOST_CLASSES_OVERLAID else [*ranked]

    def figures(self, context: Context) -> dict[str, Figure]:
        found: dict[str, Figure] = {}
        if self.evaluation and self.curve_choices:
            class_name = picked(self.curve_choices, self.view.curves_of or "0", "class")
            found |= figures.curves(context, self.evaluation, class_name)
        if len(self.axes) > 1:
            x, y = (picked(self.axes, position, "feature") for position in (self.view.x, self.view.y))
            if x == y:
                raise InvalidError("same_column", "A boundary is drawn over two different features. Choose another.")
            found["boundary"] = figures.boundary(context, self.model, x, y)
        if self.model.tuning:
            found["tuning"] = figures.tuning(context, self.model)
        return found


async def gather(context: Context, reference: str, view: View) -> Report:
    report = await anyio.to_thread.run_sync(_read, context, reference, view)
    if report.evaluation and report.curve_choices and report.model.threshold is not None:
        report.slider = await threshold_slider(context, report.evaluation, report.model.threshold)
    return report


def _read(context: Context, reference: str, view: View) -> Report:
    model = models.get(context, reference)
    judged = evaluations.REPORTS.page(context, _LISTED, model.reference)
    if view.evaluation:
        evaluation: Evaluation | None = evaluations.REPORTS.get(context, view.evaluation)
    else:
        evaluation = max(judged.items, key=_is_out_of_sample, default=None)
    if evaluation and evaluation.model.reference != model.reference:
        raise InvalidError(
            "other_model", f"That evaluation is of {evaluation.model.reference}, not of {model.reference}."
        )
    return Report(
        view,
        model,
        evaluation,
        judged,
        drift_checks.REPORTS.page(context, _LISTED, model.reference),
        models.list_versions(context, model.name, _LISTED),
        audit.list_entries(context, Paging(limit=200), model.name),
    )


def _is_out_of_sample(evaluation: Evaluation) -> bool:
    has_seen_the_rows = any(warning.code == "judged_on_training_rows" for warning in evaluation.warnings)
    return not (isinstance(evaluation.method, OnTraining) or has_seen_the_rows)
