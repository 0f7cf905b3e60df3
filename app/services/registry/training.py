"""Training a version, and validating it in the same job if that is asked for."""

from dataclasses import replace

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.schemas.calibrations import ToBaseRate, ToOutcomes
from app.schemas.common import DatasetId
from app.schemas.models import Documentation, ModelVersion, TrainingRequest
from app.services.access.callers import Caller
from app.services.analysis import validation
from app.services.context import Context
from app.services.jobs import submission
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.registry import additions, aliases, calibrations, datasets, models, versions
from app.services.registry.additions import NewVersion
from app.services.registry.descriptions import describe
from oddsmith.evaluation import held_out, outcome_bias
from oddsmith.evaluation.judgement import assess_training
from oddsmith.evaluation.methods import CrossValidation
from oddsmith.parallel import part_of
from oddsmith.scoring.model import Model
from oddsmith.scoring.plan import require_two_classes
from oddsmith.scoring.recipe import Recipe
from oddsmith.training import checks, derived
from oddsmith.training.policies import with_policy
from oddsmith.training.training import train

_FITTING_SHARE = 0.9
_SHARE_BEFORE_VALIDATION = 0.2


class TrainingPayload(BaseModel):
    name: str
    dataset: DatasetId
    recipe: Recipe
    promote: bool
    plan: validation.Plan | None = None
    group_column: str | None = None
    documentation: Documentation = Documentation()
    calibrate: ToBaseRate | ToOutcomes | None = None
    calibrate_on: DatasetId | None = None


def start(context: Context, caller: Caller, request: TrainingRequest) -> AnyJob:
    with context.store.read() as session:
        promote = aliases.may_promote(session, caller, request.name, asked=request.promote)
        dataset = datasets.as_reply(datasets.find(session, request.dataset))
    recipe = derived.for_dataset(request.recipe(), dataset.column_names)
    group_column = request.validate_.group_column if isinstance(request.validate_, CrossValidation) else None
    if group_column and not recipe.features and group_column not in (*recipe.exclude, recipe.target):
        recipe = recipe.model_copy(update={"exclude": [*recipe.exclude, group_column]})
    resolved = checks.check(recipe, dataset.columns, dataset.rows, context.settings, dataset.reading.missing_values)
    plan = validation.plan(context, request.validate_, resolved, dataset, refit=request.refit)
    calibrate_on = (
        datasets.get(context, request.calibrate.dataset) if isinstance(request.calibrate, ToOutcomes) else None
    )
    payload = TrainingPayload(
        calibrate=request.calibrate,
        calibrate_on=datasets.identify(calibrate_on) if calibrate_on else None,
        name=request.name,
        dataset=datasets.identify(dataset),
        recipe=recipe,
        promote=promote,
        plan=plan,
        group_column=group_column,
        documentation=Documentation(purpose=request.purpose, limitations=request.limitations),
    )
    return submission.submit(context, caller, TASK, request, payload)


def _train(work: Work, payload: TrainingPayload) -> Save:
    context, fitting_share = work.context, _SHARE_BEFORE_VALIDATION if payload.plan else _FITTING_SHARE
    model, training_cases, predictions = train(
        datasets.open_table(context, payload.dataset.id),
        payload.recipe,
        context.settings,
        part_of(work.progress, 0, fitting_share),
        held_out.chooser(payload.plan.held_out if payload.plan else None),
        payload.group_column,
    )
    if payload.calibrate:
        model = _calibrated(context, model, payload.calibrate, payload)
        predictions = model.predict_ranked(training_cases.values)
    inherited = outcome_bias.inherited(datasets.get(context, payload.dataset.id).warnings)
    model = replace(model, warnings=(*model.warnings, *inherited))
    sources = [payload.documentation, *([payload.plan] if payload.plan else [])]
    document = describe(model, payload.dataset, assess_training(model, training_cases, predictions), sources)
    new = NewVersion(payload.name, "model.trained", document, versions.sealed_file(context, model, work.scratch))
    del training_cases, predictions  # The validation reads the rows again.
    save_evaluation = payload.plan and validation.run(
        work, payload.plan, model, part_of(work.progress, fitting_share, 1)
    )

    def save(session: Session) -> ModelVersion:
        row, changes = additions.add_version(context, session, new, actor=work.actor, promote=payload.promote)
        if save_evaluation:
            row.document = document | {"evaluation": save_evaluation(session, row).id}
        return models.as_reply(session, row, changes)

    return save


def _calibrated(context: Context, model: Model, method: ToBaseRate | ToOutcomes, payload: TrainingPayload) -> Model:
    """The recipe's threshold and policy are meant for the calibrated probability."""
    require_two_classes(len(model.classes), "calibration")
    model, recipe = calibrations.calibrated(context, model, method, payload.calibrate_on), payload.recipe
    if recipe.threshold is not None:
        model = model.with_threshold(recipe.threshold)
    if recipe.policy:
        model = with_policy(model, recipe.policy, datasets.open_table(context, payload.dataset.id), context.settings)
    return model


TASK = Task("training", TrainingPayload, _train)
