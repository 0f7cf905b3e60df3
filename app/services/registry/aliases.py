"""Aliases, such as `live`: the names by which callers follow a model from one version to the next."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.schemas.access import Role
from app.schemas.models import ModelVersion
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.records import is_named
from app.services.registry.models import LATEST, LIVE, as_reply, find, has_versions
from app.services.registry.promotion import contract_warnings
from app.storage.tables import AliasRow, VersionRow
from oddsmith.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError, Notice, quote


def may_promote(session: Session, caller: Caller, name: str, *, asked: bool) -> bool:
    """Whether a new version may take `live` over. The first version becomes live without the admin role."""
    if asked and caller.needs_second_person:
        raise _own_version("Leave `promote` out, and have another admin promote the version.")
    if asked and has_versions(session, name):
        caller.require(Role.ADMIN, "Moving `live`")
    return asked and caller.has(Role.ADMIN)


def set_alias(context: Context, caller: Caller, name: str, alias: str, version: int) -> ModelVersion:
    if alias == LATEST or alias.isdecimal():
        raise InvalidError(
            "invalid_alias", f"{quote(alias)} already has a meaning after '@'. Choose a word, such as 'staging'."
        )
    if alias == LIVE:
        caller.require(Role.ADMIN, "Moving `live`")
    with context.store.write() as session:
        row = find(session, f"{name}@{version}")
        if alias == LIVE and caller.needs_second_person and row.created_by == caller.name:
            raise _own_version(f"Have an admin other than {caller.name} promote {row.name}@{row.version}.")
        warnings = point(session, caller.name, alias, row)
        if alias.lower() in (LIVE, LATEST) and alias != LIVE:
            message = f"{quote(alias)} is an alias of its own. It is not `{alias.lower()}`, which has not moved."
            warnings.append(Notice(code="alias_resembles_reserved", message=message))
        promoted = as_reply(session, row, warnings)
    context.version_ids.forget(name)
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
    context.version_ids.forget(name)


def point(session: Session, actor: str, alias: str, row: VersionRow) -> list[Notice]:
    before = session.get(AliasRow, (row.name, alias))
    previous = before.version if before else None
    session.merge(AliasRow(name=row.name, alias=alias, version=row.version))
    audit.record(session, actor, "model.promoted", row.name, alias=alias, version=row.version, previous=previous)
    if previous is None:
        return []
    return contract_warnings(alias, previous, find(session, f"{row.name}@{previous}").document, row.document)


def _own_version(remedy: str) -> ForbiddenError:
    return ForbiddenError("second_person_required", f"Here no key may make its own version live. {remedy}")
