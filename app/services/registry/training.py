"""Making model versions: by fitting, by choosing a new threshold, or by importing a file."""

from pathlib import Path

import anyio
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.evaluation.judgement import Assessment, assess_training
from app.modelling.model import Model, check_threshold_applies
from app.modelling.persistence import archive
from app.modelling.recipe import Recipe
from app.modelling.training import cases, checks, fitting
from app.schemas.common import DatasetId, ModelId
from app.schemas.models import ModelDescription, ModelVersion, ThresholdRequest, TrainingRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.jobs import submission as jobs
from app.services.jobs.submission import AnyJob, Save, Task, Work
from app.services.records import make_once
from app.services.registry import datasets, models
from app.services.registry.datasets import Upload
from app.storage.files import Sealed, seal
from app.storage.tables import VersionRow

_FITTING_SHARE = 0.9
Packed = tuple[ModelDescription, Sealed]


class TrainingOrder(BaseModel):
    name: str
    dataset: DatasetId
    recipe: Recipe
    promote: bool


def start(context: Context, caller: Caller, request: TrainingRequest) -> AnyJob:
    with context.store.read() as session:
        promote = models.may_promote(session, caller, request.name, asked=request.promote)
        dataset = datasets.shape(datasets.find(session, request.dataset))
    recipe = request.recipe()
    checks.check(recipe, dataset.columns, dataset.rows, context.settings)
    order = TrainingOrder(name=request.name, dataset=datasets.identify(dataset), recipe=recipe, promote=promote)
    return jobs.submit(context, caller, TASK, request, order)


def _train(work: Work, order: TrainingOrder) -> Save:
    context = work.context
    model, training_cases, predictions = fitting.train(
        datasets.open_table(context, order.dataset.id),
        order.recipe,
        context.settings,
        lambda share: work.progress(share * _FITTING_SHARE),
    )
    packed = _pack(model, work.scratch, order.dataset, assess_training(model, training_cases, predictions))

    def save(session: Session) -> ModelVersion:
        row = models.add_version(
            context, session, order.name, *packed, actor=work.actor, action="model.trained", promote=order.promote
        )
        return models.shape(session, row)

    return save


TASK = Task("training", TrainingOrder, _train)


async def keep_threshold(context: Context, caller: Caller, reference: str, request: ThresholdRequest) -> ModelVersion:
    source = await anyio.to_thread.run_sync(models.get, context, reference)
    check_threshold_applies(len(source.classes))
    with context.store.files.scratch() as scratch:
        packed = await context.helpers.run(_with_threshold, context, source, request.threshold, scratch)
        asked = [reference, request.model_dump()]
        return await anyio.to_thread.run_sync(
            _add, context, caller, source.name, packed, "model.derived", request.promote, asked
        )


async def import_file(context: Context, caller: Caller, name: str, upload: Upload, *, promote: bool) -> ModelVersion:
    with context.store.files.scratch() as scratch:
        packed = await context.helpers.run(_validated, context, upload.path, scratch)
        asked = [name, upload.sha256, promote]
        return await anyio.to_thread.run_sync(_add, context, caller, name, packed, "model.imported", promote, asked)


def _with_threshold(context: Context, source: ModelVersion, threshold: float, scratch: Path) -> Packed:
    model = models.resolve(context, source.reference).model.with_threshold(threshold)
    training = None
    if source.dataset:
        rows, _ = cases.prepare(datasets.open_table(context, source.dataset.id), model.recipe, context.settings)
        training = assess_training(model, rows, model.predict(rows.values))
    return _pack(model, scratch, source.dataset, training, ModelId(name=source.name, version=source.version))


def _validated(context: Context, path: Path, scratch: Path) -> Packed:
    return _pack(archive.load(path.read_bytes(), context.settings), scratch, dataset=None, training=None)


def _add(
    context: Context, caller: Caller, name: str, packed: Packed, action: str, promote: bool, request: object
) -> ModelVersion:
    def make() -> VersionRow:
        allowed = models.may_promote(session, caller, name, asked=promote)
        return models.add_version(context, session, name, *packed, actor=caller.name, action=action, promote=allowed)

    with context.store.write() as session:
        version = models.shape(session, make_once(session, caller, VersionRow, [action, request], make))
    context.version_ids.forget()
    return version


def _pack(
    model: Model,
    scratch: Path,
    dataset: DatasetId | None,
    training: Assessment | None,
    derived_from: ModelId | None = None,
) -> Packed:
    description = ModelDescription(
        dataset=dataset,
        derived_from=derived_from,
        target=model.recipe.target,
        classes=list(model.classes),
        positive_class=model.positive_class,
        threshold=model.threshold,
        rows=model.rows,
        classifier=model.classifier.model_dump(mode="json"),
        features=[feature.name for feature in model.features],
        inputs=list(model.features),
        recipe=model.recipe.model_dump(mode="json"),
        seed=model.recipe.seed,
        tuning=model.tuning,
        warnings=list(model.warnings),
        summary=model.summary(),
        training=training,
    )
    file = scratch / "model"
    file.write_bytes(archive.dump(model))
    return description, seal(file)
