"""Evaluating a model in the job that trains it, so that the version and its evaluation are stored together."""

from collections.abc import Callable

from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from sqlalchemy.orm import Session

from app.schemas.common import DatasetId, ModelId
from app.schemas.datasets import Dataset
from app.schemas.evaluations import Evaluation
from app.services.analysis import evaluations, trials
from app.services.analysis.trials import Subject, TrialPlan
from app.services.context import Context
from app.services.jobs.submission import Work
from app.services.registry import datasets
from app.storage.tables import VersionRow
from oddsmith.evaluation.checks import check_method
from oddsmith.evaluation.methods import AnyMethod, OnDataset, Resampling
from oddsmith.parallel import Progress
from oddsmith.training.checks import require_columns

_NAME = "the model"


class Plan(TrialPlan):
    trained_on: DatasetId


def plan(context: Context, method: AnyMethod, recipe: Recipe, dataset: Dataset) -> Plan:
    """Refuses what the datasets' profiles show cannot work. The recipe's features must be resolved."""
    judged, warnings = dataset, []
    if isinstance(method, OnDataset):
        judged = datasets.get(context, method.dataset)
        require_columns([recipe.target, *(recipe.features or ())], judged.column_names)
        warnings = trials.same_file_warnings(_NAME, dataset.sha256, judged)
    elif isinstance(method, Resampling):
        columns = {column.name: column for column in dataset.columns}
        check_method(method, recipe, columns, columns[recipe.target].levels, context.settings)
    return Plan(
        dataset=datasets.identify(judged), method=method, warnings=warnings, trained_on=datasets.identify(dataset)
    )


def run(work: Work, plan: Plan, model: Model, progress: Progress) -> Callable[[Session, VersionRow], Evaluation]:
    """Judges the model now. The function returned stores the evaluation, once the version has its row."""
    saver = evaluations.judge(work, plan, Subject(_NAME, model, plan.trained_on), progress)

    def save(session: Session, row: VersionRow) -> Evaluation:
        return Evaluation.model_validate(saver(row.id, ModelId(name=row.name, version=row.version))(session))

    return save
