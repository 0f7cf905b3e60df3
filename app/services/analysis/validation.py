"""Evaluating a model in the job that trains it, so that the version and its evaluation are stored together."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from app.schemas.common import DatasetId, ModelId
from app.schemas.datasets import Dataset
from app.schemas.evaluations import Evaluation
from app.services.analysis import evaluations, judging
from app.services.analysis.judging import JudgedModel, JudgingPlan
from app.services.analysis.training_rows import TrainingRows
from app.services.context import Context
from app.services.jobs.submission import Work
from app.services.registry import datasets
from app.storage.tables import VersionRow
from oddsmith.errors import InvalidError
from oddsmith.evaluation.checks import check_method
from oddsmith.evaluation.methods import AnyMethod, HeldOut, Holdout, OnDataset, OutOfTime, Resampling
from oddsmith.parallel import Progress
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.training import derived
from oddsmith.training.checks import require_columns

_NAME = "the model"


class Plan(JudgingPlan):
    trained_on: DatasetId
    held_out: HeldOut | None = None
    """The method again, if the model is to be trained without the rows that it judges."""


def plan(
    context: Context, method: AnyMethod | None, recipe: Recipe, dataset: Dataset, *, refit: bool = True
) -> Plan | None:
    """Refuses what the datasets' profiles show cannot work. The recipe's features must be resolved."""
    held_out = method if not refit and isinstance(method, Holdout | OutOfTime) else None
    if not refit and held_out is None:
        raise InvalidError(
            "refit_needed",
            "With `refit` false, the version is the one model that `validate` judges. Validate by `out_of_time` or "
            "`holdout`, or leave `refit` out.",
        )
    if method is None:
        return None
    judged, warnings = dataset, []
    if isinstance(method, OnDataset):
        judged = datasets.get(context, method.dataset)
        inputs = [] if recipe.searches else inputs_behind(recipe.features or (), derived.expressions_of(recipe))
        require_columns([*derived.target_columns(recipe, judged.column_names), *inputs], judged.column_names)
        warnings = judging.same_file_warnings(_NAME, dataset.sha256, judged)
    elif isinstance(method, Resampling):
        columns = {column.name: column for column in derived.check_derived(recipe, dataset.columns)}
        check_method(method, recipe, columns, columns[recipe.target].levels, context.settings)
    return Plan(
        dataset=datasets.identify(judged),
        method=method,
        warnings=warnings,
        trained_on=datasets.identify(dataset),
        held_out=held_out,
    )


def run(work: Work, plan: Plan, model: Model, progress: Progress) -> Callable[[Session, VersionRow], Evaluation]:
    """Judges the model now. The function returned stores the evaluation, once the version has its row."""
    trained_on = TrainingRows(work.context, model, datasets.get(work.context, plan.trained_on.id), plan.held_out)
    saver = evaluations.judge(work, plan, JudgedModel(_NAME, model, trained_on), progress)

    def save(session: Session, row: VersionRow) -> Evaluation:
        return Evaluation.model_validate(saver(row.id, ModelId(name=row.name, version=row.version))(session))

    return save
