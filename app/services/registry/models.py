"""The registry: versions, aliases, and the models held in memory."""

import re
from pathlib import Path

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session, aliased, defer

from app.errors import ConflictError, InvalidError, NotFoundError, quote
from app.modelling.inputs.reading import Binder
from app.modelling.persistence import archive
from app.schemas.access import Role
from app.schemas.common import Page, Paging
from app.schemas.models import ModelDescription, ModelVersion
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context, ServedModel
from app.services.records import is_named, page_of
from app.storage.files import Sealed
from app.storage.tables import AliasRow, ModelRow, VersionRow

LIVE = "live"
LATEST = "latest"
_VERSION_NUMBER = re.compile(r"[0-9]{1,9}")


def find(session: Session, reference: str) -> VersionRow:
    name, at, label = reference.partition("@")
    label = label if at else LIVE
    versions = select(VersionRow).options(defer(VersionRow.document)).where(is_named(VersionRow.name, name))
    if label == LATEST:
        wanted = versions.order_by(VersionRow.version.desc()).limit(1)
    elif _VERSION_NUMBER.fullmatch(label):
        wanted = versions.filter_by(version=int(label))
    else:
        pointed_at = select(AliasRow.version).where(AliasRow.name == VersionRow.name, is_named(AliasRow.alias, label))
        wanted = versions.where(VersionRow.version == pointed_at.scalar_subquery())
    if row := session.scalar(wanted):
        return row
    if not _exists(session, name):
        raise NotFoundError("not_found", f"There is no model named {quote(name)}. GET /v1/models lists them.")
    raise NotFoundError(
        "not_found", f"{name} has no version or alias {quote(label)}. GET /v1/models/{name}/versions lists them."
    )


def find_by_version_id(session: Session, version_id: str) -> VersionRow:
    if row := session.scalar(select(VersionRow).options(defer(VersionRow.document)).filter_by(id=version_id)):
        return row
    raise NotFoundError("not_found", "The model version has been deleted since this was asked for.")


def load(context: Context, version_id: str) -> ServedModel:
    if served := context.models.get(version_id):
        return served
    with context.store.read() as session:
        row = find_by_version_id(session, version_id)
    model = archive.load(context.store.files.path(row).read_bytes())
    served = ServedModel(row.id, row.name, row.version, model, Binder(model))
    context.models.put(version_id, served, context.store.files.place(row).stat().st_size)
    return served


def resolve(context: Context, reference: str) -> ServedModel:
    def look_up() -> str:
        with context.store.read() as session:
            return find(session, reference).id

    return load(context, context.version_ids.refresh(reference, look_up))


def get(context: Context, reference: str) -> ModelVersion:
    with context.store.read() as session:
        return shape(session, find(session, reference))


def export(context: Context, reference: str) -> tuple[Path, str]:
    """The version's file, and a name to save it under."""
    with context.store.read() as session:
        row = find(session, reference)
    return context.store.files.path(row), f"{row.name}-{row.version}.oddsmith"


def list_models(context: Context, paging: Paging) -> Page[ModelVersion]:
    """The newest version under each name."""
    other = aliased(VersionRow)
    is_newest = ~exists().where(other.name == VersionRow.name, other.version > VersionRow.version)
    with context.store.read() as session:
        return page_of(session, VersionRow, paging, lambda row: shape(session, row), is_newest)


def list_versions(context: Context, name: str, paging: Paging) -> Page[ModelVersion]:
    with context.store.read() as session:
        same_name = VersionRow.name == find(session, name).name
        return page_of(session, VersionRow, paging, lambda row: shape(session, row), same_name)


def may_promote(session: Session, caller: Caller, name: str, *, asked: bool) -> bool:
    """Whether a new version may take `live` over. A name's first version needs no leave."""
    if asked and _exists(session, name):
        caller.require(Role.ADMIN, "Moving `live`")
    return asked and caller.has(Role.ADMIN)


def add_version(
    context: Context,
    session: Session,
    name: str,
    description: ModelDescription,
    file: Sealed,
    *,
    actor: str,
    action: str,
    promote: bool,
) -> VersionRow:
    is_first = not _exists(session, name)
    counter = session.get(ModelRow, name) or ModelRow(name=name, last_version=0)
    counter.last_version += 1
    session.add(counter)
    session.flush()
    row = VersionRow(
        name=name,
        version=counter.last_version,
        dataset_id=description.dataset.id if description.dataset else None,
        document=description.model_dump(mode="json"),
        created_by=actor,
    )
    context.store.files.add(session, row, file)
    audit.record(session, actor, action, name, version=row.version, dataset=row.dataset_id)
    if is_first or promote:
        _point(session, actor, LIVE, row)
    return row


def set_alias(context: Context, caller: Caller, name: str, alias: str, version: int) -> ModelVersion:
    if alias == LATEST or alias.isdecimal():
        raise InvalidError(
            "invalid_alias", f"{quote(alias)} already has a meaning after '@'. Choose a word, such as 'staging'."
        )
    if alias == LIVE:
        caller.require(Role.ADMIN, "Moving `live`")
    with context.store.write() as session:
        row = find(session, f"{name}@{version}")
        _point(session, caller.name, alias, row)
        promoted = shape(session, row)
    context.version_ids.forget()
    return promoted


def delete_alias(context: Context, caller: Caller, name: str, alias: str) -> None:
    with context.store.write() as session:
        row = session.scalar(select(AliasRow).where(is_named(AliasRow.name, name), is_named(AliasRow.alias, alias)))
        if row is None:
            raise NotFoundError("not_found", f"There is no alias {quote(alias)} of a model named {quote(name)}.")
        if alias == LIVE:
            raise ConflictError("in_use", "`live` cannot be removed. Point it at another version, or delete the model.")
        session.delete(row)
        audit.record(session, caller.name, "alias.deleted", name, alias=alias, version=row.version)
    context.version_ids.forget()


def delete_model(context: Context, caller: Caller, reference: str) -> None:
    """A bare name deletes every version; `name@…` deletes one."""
    with context.store.write() as session:
        named = find(session, reference)
        versions = list(session.scalars(select(VersionRow.version).filter_by(name=named.name)))
        if "@" in reference and len(versions) > 1:
            versions = [named.version]
            if aliases := shape(session, named).aliases:
                raise ConflictError(
                    "in_use",
                    f"Version {named.version} of {named.name} is in use as {', '.join(aliases)}. "
                    "Point those aliases at another version first.",
                )
        for table in (AliasRow, VersionRow):
            session.execute(delete(table).where(table.name == named.name, table.version.in_(versions)))
        audit.record(session, caller.name, "model.deleted", named.name, versions=sorted(versions))
    context.version_ids.forget()
    context.store.sweep()


def shape(session: Session, row: VersionRow) -> ModelVersion:
    pointers = {alias.alias: alias.version for alias in session.scalars(select(AliasRow).filter_by(name=row.name))}
    return ModelVersion(
        **row.document,
        name=row.name,
        version=row.version,
        aliases=sorted(alias for alias, version in pointers.items() if version == row.version),
        live_version=pointers[LIVE],
        created_at=row.created_at,
        created_by=row.created_by,
    )


def _exists(session: Session, name: str) -> bool:
    return bool(session.scalar(select(exists(VersionRow.id).where(is_named(VersionRow.name, name)))))


def _point(session: Session, actor: str, alias: str, row: VersionRow) -> None:
    before = session.get(AliasRow, (row.name, alias))
    previous = before.version if before else None
    session.merge(AliasRow(name=row.name, alias=alias, version=row.version))
    audit.record(session, actor, "model.promoted", row.name, alias=alias, version=row.version, previous=previous)
