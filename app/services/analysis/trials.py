"""What evaluations and comparisons share: refusing what cannot work, and fetching the models and their rows."""

from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.errors import InvalidError, Notice, listing, quote
from app.evaluation import checks
from app.evaluation.comparison import on_common_rows
from app.evaluation.methods import AnyMethod, CrossValidation, LeaveOneOut, OnDataset, Resampling
from app.evaluation.refits import may_have_closed_form
from app.evaluation.resampling import Entrant, Trial
from app.limits import Limits
from app.modelling.recipe import Recipe
from app.modelling.training import cases
from app.modelling.training.checks import require_columns
from app.schemas.common import DatasetId, ModelId
from app.schemas.datasets import Dataset
from app.schemas.models import ModelVersion
from app.services.context import Context
from app.services.registry import datasets, models


class TrialOrder(BaseModel):
    models: dict[str, ModelId]
    """By version id."""
    dataset: DatasetId
    method: AnyMethod
    warnings: list[Notice]


def order(context: Context, references: Sequence[str], method: AnyMethod) -> tuple[TrialOrder, ModelVersion]:
    """The order, and its first model, whose target and classes all share."""
    with context.store.read() as session:
        rows = [models.find(session, reference) for reference in references]
        versions = [models.shape(session, row) for row in rows]
        _check_comparable(versions)
        dataset = _dataset_to_judge(session, versions, method)
    for version in versions:
        _check_method(version, method, dataset, context.settings)
    named = {row.id: ModelId(name=row.name, version=row.version) for row in rows}
    warnings = _seen_in_training(versions, dataset) if isinstance(method, OnDataset) else []
    return TrialOrder(models=named, dataset=datasets.identify(dataset), method=method, warnings=warnings), versions[0]


def set_up(context: Context, order: TrialOrder, threshold: float | None = None) -> tuple[Trial, list[Notice]]:
    """For child processes."""
    method, limits = order.method, context.settings
    fitted = [models.load(context, version_id).model for version_id in order.models]
    if threshold is not None:
        fitted = [model.with_threshold(threshold) for model in fitted]
    table = datasets.open_table(context, order.dataset.id)
    entrants, warnings = [], list(order.warnings)
    for model in fitted:
        if isinstance(method, OnDataset):
            rows, notices = cases.cases_to_judge(table, model)
            warnings += notices
        else:
            rows, notices = cases.prepare(table, model.recipe, limits)
            warnings += [notice for notice in notices if notice.code == "rows_dropped"]
        entrants.append(Entrant(model, rows))
    if len(entrants) > 1:
        entrants, notices = on_common_rows(entrants)
        warnings += notices
    column = None if method.column is None else table.labels(method.column)
    return Trial(entrants, method, limits, column), list(dict.fromkeys(warnings))


def _check_comparable(versions: Sequence[ModelVersion]) -> None:
    first, *others = versions
    labels = [version.reference for version in versions]
    if repeated := {name for name in labels if labels.count(name) > 1}:
        raise InvalidError("repeated_model", f"`models` names {listing(sorted(repeated))} more than once.")
    for other in others:
        if (other.target, other.classes) != (first.target, first.classes):
            raise InvalidError(
                "different_targets",
                f"{first.reference} predicts {quote(first.target)} ({listing(first.classes)}), but {other.reference} "
                f"predicts {quote(other.target)} ({listing(other.classes)}). Compare models of one target.",
            )


def _dataset_to_judge(session: Session, versions: Sequence[ModelVersion], method: AnyMethod) -> Dataset:
    if isinstance(method, OnDataset):
        return datasets.shape(datasets.find(session, method.dataset))
    trained_on = {}
    for version in versions:
        if version.dataset is None:
            raise InvalidError(
                "no_training_rows",
                f"{version.reference} was imported without its training rows. Use the `test` method, with a dataset.",
            )
        dataset = datasets.shape(datasets.find(session, version.dataset.id))
        # Two uploads of one file, read in the same way, hold the same rows.
        trained_on[dataset.model_dump_json(include={"sha256", "reading", "columns"})] = version.reference
    if len(trained_on) > 1:
        raise InvalidError(
            "different_datasets",
            f"{' and '.join(trained_on.values())} were trained on different datasets, so they cannot share rows or "
            "folds. Train them on one upload, or compare them with the `test` method.",
        )
    return dataset


def _check_method(version: ModelVersion, method: AnyMethod, dataset: Dataset, limits: Limits) -> None:
    columns = {column.name: column for column in dataset.columns}
    require_columns([version.target, *version.features], columns)
    if not isinstance(method, Resampling) or version.training is None:
        return
    recipe = Recipe.model_validate(version.recipe)
    if method.column is not None:
        checks.check_column(method.column, recipe, columns)
    if isinstance(method, CrossValidation) and method.fold_column is not None:
        checks.check_fold_count(columns[method.fold_column].distinct or 0, limits)
    class_counts = {name: sum(row.values()) for name, row in version.training.confusion.items()}
    checks.check_resampling(method, class_counts, limits)
    if isinstance(method, LeaveOneOut) and not may_have_closed_form(recipe):
        checks.check_leave_one_out(version.rows, limits)


def _seen_in_training(versions: Sequence[ModelVersion], dataset: Dataset) -> list[Notice]:
    return [
        Notice(
            code="judged_on_training_rows",
            message=f"The test dataset is the file that {version.reference} was trained on, which flatters it. "
            "Use other rows, or `cross_validation`.",
        )
        for version in versions
        if version.dataset and version.dataset.sha256 == dataset.sha256
    ]
