"""Making a version without fitting: from another, with a new threshold or grades, or from an exported file."""

from pathlib import Path
from typing import Any

import anyio
from oddsmith.scoring.model import Model, check_threshold_applies, require_two_classes

from app.schemas.common import ModelId
from app.schemas.models import ModelVersion, ThresholdRequest
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.records import as_fingerprinted, make_once
from app.services.registry import additions, aliases, datasets, loading, models
from app.services.registry.additions import NewVersion
from app.services.registry.datasets import Upload
from app.services.registry.descriptions import describe
from app.storage.files import Sealed
from app.storage.tables import VersionRow
from oddsmith.errors import Notice
from oddsmith.evaluation.judgement import assess_training
from oddsmith.scoring.model_file import archive
from oddsmith.training import cases


async def derive(context: Context, caller: Caller, reference: str, request: ThresholdRequest) -> ModelVersion:
    source = await anyio.to_thread.run_sync(models.get, context, reference)
    if request.threshold is not None:
        check_threshold_applies(len(source.classes))
    require_two_classes(len(source.classes), "grades")
    new = await context.helpers.run(_derived, context, source, request)
    asked = [reference, as_fingerprinted(request)]
    return await anyio.to_thread.run_sync(_add, context, caller, new, request.promote, asked)


async def import_file(context: Context, caller: Caller, name: str, upload: Upload, *, promote: bool) -> ModelVersion:
    with context.store.files.scratch() as scratch:
        helpers = context.helpers.for_size(upload.path.stat().st_size)
        new = await helpers.run(_imported, context, name, upload.path, scratch)
        return await anyio.to_thread.run_sync(_add, context, caller, new, promote, [name, upload.sha256, promote])


def derived_document(context: Context, source: ModelVersion, model: Model) -> dict[str, Any]:
    """For child processes. `model` has the fit of `source`, and is judged again on its training rows."""
    training = None
    if source.dataset:
        rows, _ = cases.prepare(datasets.open_table(context, source.dataset.id), model.recipe, context.settings)
        training = assess_training(model, rows, model.predict_ranked(rows.values))
    return describe(model, source.dataset, training, ModelId(name=source.name, version=source.version))


def sealed_file(context: Context, model: Model, scratch: Path) -> Sealed:
    (file := scratch / "model").write_bytes(archive.dump(model))
    return context.store.files.seal(file)


def _derived(context: Context, source: ModelVersion, request: ThresholdRequest) -> NewVersion:
    served = loading.resolve(context, source.reference)
    model = served.model if request.threshold is None else served.model.with_threshold(request.threshold)
    model = model if request.grades is None else model.with_grades(request.grades)
    return NewVersion(source.name, "model.derived", derived_document(context, source, model), served.id)


def _imported(context: Context, name: str, path: Path, scratch: Path) -> NewVersion:
    model = archive.load(path.read_bytes(), context.settings)
    return NewVersion(name, "model.imported", describe(model, None, None), sealed_file(context, model, scratch))


def _add(context: Context, caller: Caller, new: NewVersion, promote: bool, request: object) -> ModelVersion:
    def make() -> VersionRow:
        allowed = aliases.may_promote(session, caller, new.name, asked=promote)
        row, changes = additions.add_version(context, session, new, actor=caller.name, promote=allowed)
        warnings.extend(changes)
        return row

    warnings: list[Notice] = []
    with context.store.write() as session:
        row = make_once(session, caller, VersionRow, [new.action, request], make)
        version = models.as_reply(session, row, warnings)
    context.version_ids.forget(new.name)
    return version
