"""Bringing a stored version into memory, where it is kept for the next caller."""

from app.services.context import Context
from app.services.registry.descriptions import OwnParts
from app.services.registry.models import find, find_by_version_id
from app.services.registry.served import ServedModel, VersionSource
from oddsmith.scoring.model_file import archive


def load(context: Context, version_id: str) -> ServedModel:
    if served := context.models.get(version_id):
        return served
    with context.store.read() as session:
        row = find_by_version_id(session, version_id)
        own_parts = {name: row.document[name] for name in OwnParts.model_fields}
    return load_from(context, VersionSource(row.id, row.name, row.version, row.file, own_parts))


def load_from(context: Context, source: VersionSource) -> ServedModel:
    if served := context.models.get(source.id):
        return served
    data = context.store.files.path(source.file).read_bytes()
    model = OwnParts.model_validate(source.own_parts).applied_to(archive.load(data))
    served = ServedModel(source.id, source.name, source.version, model, source)
    context.models.put(source.id, served, len(data))
    return served


def resolve(context: Context, reference: str) -> ServedModel:
    def look_up() -> str:
        with context.store.read() as session:
            return find(session, reference).id

    return load(context, context.version_ids.refresh(reference, look_up))
