"""What evaluations and comparisons share: refusing what cannot work, and fetching the models and their rows."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.schemas.common import DatasetId, ModelId
from app.schemas.datasets import Dataset
from app.schemas.models import ModelVersion
from app.services.analysis.training_rows import TrainingRows
from app.services.context import Context
from app.services.registry import datasets, loading, models
from oddsmith.errors import InvalidError, Notice, listing, quote
from oddsmith.evaluation import outcome_bias, preparation
from oddsmith.evaluation.checks import check_method
from oddsmith.evaluation.methods import AnyMethod, OnDataset, Resampling
from oddsmith.evaluation.preparation import Setup
from oddsmith.evaluation.segmentation import parse_segment_spec
from oddsmith.limits import Limits
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.profile import Column
from oddsmith.training.checks import require_columns
from oddsmith.training.derived import with_foreseen


class JudgingPlan(BaseModel):
    """Which rows are judged, and how."""

    dataset: DatasetId
    method: AnyMethod
    by: list[str] = []
    warnings: list[Notice]


class JudgingPayload(JudgingPlan):
    models: dict[str, ModelId]
    """By version id."""


class JudgedModel(NamedTuple):
    """A model to judge, stored or not, with what to call it in a warning."""

    name: str
    model: Model
    trained_on: TrainingRows | None


def payload(
    context: Context, references: Sequence[str], method: AnyMethod, by: list[str]
) -> tuple[JudgingPayload, ModelVersion]:
    """Refuses what cannot work. Returns the payload and its first model, whose target and classes all share."""
    with context.store.read() as session:
        rows = [models.find(session, reference) for reference in references]
        versions = [models.as_reply(session, row) for row in rows]
        _check_comparable(versions)
        dataset = _dataset_to_judge(session, versions, method)
    warnings = []
    for version in versions:
        _check_method(version, method, dataset, context.settings)
        if isinstance(method, OnDataset) and version.dataset:
            warnings += same_file_warnings(version.reference, version.dataset.sha256, dataset)
        if version.calibration and version.calibration.dataset_sha256 == dataset.sha256:
            message = (
                f"{version.reference} was calibrated on this file, so it passes the calibration test by construction."
            )
            warnings.append(Notice(code="judged_on_calibration_rows", message=message))
    for entry in by:
        parse_segment_spec(entry, _columns(versions, dataset))
    named = {row.id: ModelId(name=row.name, version=row.version) for row in rows}
    found = JudgingPayload(models=named, dataset=datasets.identify(dataset), method=method, by=by, warnings=warnings)
    return found, versions[0]


def judged_models(context: Context, payload: JudgingPayload) -> list[JudgedModel]:
    found = []
    for version_id, named in payload.models.items():
        model, version = loading.load(context, version_id).model, models.get(context, named.reference)
        found.append(JudgedModel(named.reference, model, TrainingRows.of(context, version, model)))
    return found


def set_up(context: Context, plan: JudgingPlan, judged: Sequence[JudgedModel]) -> Setup:
    """Reads the rows and prepares to judge the models on them. For child processes."""
    dataset, table = datasets.get(context, plan.dataset.id), datasets.open_table(context, plan.dataset.id)
    held_out = [each.trained_on.held_out if each.trained_on else None for each in judged]
    found = preparation.set_up(table, [each.model for each in judged], plan.method, plan.by, context.settings, held_out)
    warnings = [*outcome_bias.inherited(dataset.warnings), *plan.warnings, *found.warnings]
    for (name, _, trained_on), (_, cases) in zip(judged, found.resampler.candidates, strict=True):
        if isinstance(plan.method, OnDataset) and trained_on:
            warnings += trained_on.overlap_warnings(name, dataset, table, cases)
    return found._replace(warnings=warnings)


def same_file_warnings(name: str, trained_on_sha256: str, test: Dataset) -> list[Notice]:
    message = (
        f"The test dataset is the file that {name} was trained on, which flatters it. "
        "Use other rows, or `cross_validation`."
    )
    return [Notice(code="judged_on_training_rows", message=message)] if trained_on_sha256 == test.sha256 else []


def _check_comparable(versions: Sequence[ModelVersion]) -> None:
    first, *others = versions
    labels = [version.reference for version in versions]
    if repeated := {name for name in labels if labels.count(name) > 1}:
        raise InvalidError("repeated_model", f"`models` names {listing(sorted(repeated))} more than once.")
    for other in others:
        if len({it.derived.get(first.target) for it in (first, other)} - {None}) > 1:
            raise InvalidError(
                "different_targets",
                f"{first.reference} and {other.reference} derive {quote(first.target)} by different expressions. "
                "Compare models of one target.",
            )
        if (other.target, other.classes) != (first.target, first.classes):
            raise InvalidError(
                "different_targets",
                f"{first.reference} predicts {quote(first.target)} ({listing(first.classes)}), but {other.reference} "
                f"predicts {quote(other.target)} ({listing(other.classes)}). Compare models of one target.",
            )


def _dataset_to_judge(session: Session, versions: Sequence[ModelVersion], method: AnyMethod) -> Dataset:
    if isinstance(method, OnDataset):
        return datasets.as_reply(datasets.find(session, method.dataset))
    trained_on = {}
    for version in versions:
        if version.dataset is None:
            raise InvalidError(
                "no_training_rows",
                f"{version.reference} was imported without its training rows. Use the `test` method, with a dataset.",
            )
        dataset = datasets.as_reply(datasets.find(session, version.dataset.id))
        # Two uploads of one file, read in the same way, hold the same rows.
        trained_on[dataset.model_dump_json(include={"sha256", "reading", "columns"})] = version.reference
    if len(trained_on) > 1:
        raise InvalidError(
            "different_datasets",
            f"{' and '.join(trained_on.values())} were trained on different datasets, so they cannot share rows or "
            "folds. Train them on one upload, or compare them with the `test` method.",
        )
    return dataset


def _columns(versions: Sequence[ModelVersion], dataset: Dataset) -> dict[str, Column]:
    """Returns the dataset's columns, and those that the versions can derive from it."""
    columns = dataset.columns
    for version in versions:
        columns = with_foreseen(Recipe.model_validate(version.recipe), columns, version.derived)
    return {column.name: column for column in columns}


def _check_method(version: ModelVersion, method: AnyMethod, dataset: Dataset, limits: Limits) -> None:
    require_columns(version.columns_to_judge(dataset.column_names), dataset.column_names)
    columns = _columns([version], dataset)
    if isinstance(method, Resampling) and version.training is not None:
        class_counts = {name: sum(row.values()) for name, row in version.training.confusion.items()}
        check_method(method, Recipe.model_validate(version.recipe), columns, class_counts, limits)
