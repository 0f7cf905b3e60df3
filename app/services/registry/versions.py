"""Making a version without fitting: from another, with a new threshold, grades or policy, or from an exported file."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import anyio
from pydantic import BaseModel

from app.schemas.common import ModelId
from app.schemas.models import ModelVersion, ThresholdRequest
from app.services.access import callers
from app.services.access.callers import Caller
from app.services.analysis import training_rows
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
from oddsmith.scoring.model import Model
from oddsmith.scoring.model_file import archive
from oddsmith.scoring.plan import check_threshold_applies, require_two_classes
from oddsmith.training.policies import with_policy


async def derive(context: Context, caller: Caller, reference: str, request: ThresholdRequest) -> ModelVersion:
    source = await anyio.to_thread.run_sync(models.get, context, reference)
    if request.threshold is not None:
        check_threshold_applies(len(source.classes))
    for setting in ("grades", "policy"):
        if getattr(request, setting) is not None:
            require_two_classes(len(source.classes), setting)
    new = await context.helpers.run(_derived, context, source, request)
    asked = [reference, as_fingerprinted(request)]
    return await anyio.to_thread.run_sync(_add, context, caller, new, request.promote, asked)


async def import_file(context: Context, caller: Caller, name: str, upload: Upload, *, promote: bool) -> ModelVersion:
    with context.store.files.scratch() as scratch:
        helpers = context.helpers.for_size(upload.path.stat().st_size)
        new = await helpers.run(_imported, context, name, upload.path, scratch)
        return await anyio.to_thread.run_sync(_add, context, caller, new, promote, [name, upload.sha256, promote])


def derived_document(context: Context, source: ModelVersion, model: Model, *asked: BaseModel) -> dict[str, Any]:
    """For child processes. `model` has the fit of `source`, and is judged again on its training rows."""
    training = None
    if source.dataset:
        with callers.acting_as(callers.OPERATOR):  # A key may see a model and not its dataset. Only totals come out.
            rows = training_rows.cases_of(context, source, model)
        training = assess_training(model, rows, model.predict_ranked(rows.values))
    return describe(
        model, source.dataset, training, [source, *asked], ModelId(name=source.name, version=source.version)
    )


def changed_model(context: Context, source: ModelVersion, request: ThresholdRequest) -> Model:
    """For child processes. A policy that is carried over is checked again where the grades that it may read change."""
    model = loading.resolve(context, source.reference).model
    policy = request.policy or (model.policy if request.grades is not None else None)
    if request.threshold is not None:
        model = model.with_threshold(request.threshold)
    if request.grades is not None:
        model = model.with_grades(request.grades)
    if policy is None:
        return model
    # A new policy is given its columns' ranges and levels, so its author must be allowed to see them.
    with nullcontext() if request.policy else callers.acting_as(callers.OPERATOR):
        table = datasets.open_table(context, source.dataset.id) if source.dataset else None
    return with_policy(model, policy, table, context.settings)


def sealed_file(context: Context, model: Model, scratch: Path) -> Sealed:
    (file := scratch / "model").write_bytes(archive.dump(model))
    return context.store.files.seal(file)


def _derived(context: Context, source: ModelVersion, request: ThresholdRequest) -> NewVersion:
    document = derived_document(context, source, changed_model(context, source, request), request)
    return NewVersion(source.name, "model.derived", document, loading.resolve(context, source.reference).id)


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
