"""The registry's versions: finding, showing, listing and deleting them."""

import re
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session, aliased, defer

from app.schemas.common import Page, Paging
from app.schemas.models import ModelBrief, ModelVersion
from app.services.access import audit
from app.services.access.callers import Caller
from app.services.context import Context
from app.services.records import is_named, page_of
from app.storage import decisions
from app.storage.tables import AliasRow, VersionRow
from oddsmith.errors import ConflictError, NotFoundError, Notice, quote

LIVE = "live"
LATEST = "latest"
# What is left of a deleted log after this long is already out of reach, and a worker goes on removing it.
_PURGE_SECONDS = 10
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
    if not has_versions(session, name):
        raise NotFoundError("not_found", f"There is no model named {quote(name)}.", topic="model")
    if label == LIVE:
        raise NotFoundError("not_found", f"{name} has no live version yet: another admin must promote one.")
    raise NotFoundError("not_found", f"{name} has no version or alias {quote(label)}.", topic="version")


def find_any(session: Session, reference: str) -> VersionRow:
    """Like `find`, but a bare name that has no live version gives its latest."""
    awaits_promotion = "@" not in reference and not session.scalar(
        select(AliasRow.version).where(is_named(AliasRow.name, reference), AliasRow.alias == LIVE)
    )
    return find(session, f"{reference}@{LATEST}" if awaits_promotion else reference)


def find_by_version_id(session: Session, version_id: str) -> VersionRow:
    if row := session.scalar(select(VersionRow).options(defer(VersionRow.document)).filter_by(id=version_id)):
        return row
    raise NotFoundError("not_found", "The model version has been deleted since this was asked for.")


def get(context: Context, reference: str) -> ModelVersion:
    with context.store.read() as session:
        return as_reply(session, find(session, reference))


def list_models(context: Context, paging: Paging) -> Page[ModelVersion]:
    """The newest version under each name."""
    with context.store.read() as session:
        return page_of(session, VersionRow, paging, partial(as_reply, session), _is_newest())


def list_briefs(context: Context, paging: Paging, name: str | None = None) -> Page[ModelBrief]:
    """The versions of one name, or else the newest version under each."""
    with context.store.read() as session:
        where = _is_newest() if name is None else VersionRow.name == find_any(session, name).name
        return page_of(session, VersionRow, paging, partial(_brief, session), where)


def list_versions(context: Context, name: str, paging: Paging) -> Page[ModelVersion]:
    with context.store.read() as session:
        same_name = VersionRow.name == find_any(session, name).name
        return page_of(session, VersionRow, paging, lambda row: as_reply(session, row), same_name)


def delete_model(context: Context, caller: Caller, reference: str) -> None:
    """A bare name deletes every version; `name@…` deletes one."""
    with context.store.write() as session:
        named = find_any(session, reference)
        versions = list(session.scalars(select(VersionRow.version).filter_by(name=named.name)))
        if "@" in reference and len(versions) > 1:
            versions = [named.version]
            if aliases := as_reply(session, named).aliases:
                raise ConflictError(
                    "in_use",
                    f"Version {named.version} of {named.name} is in use as {', '.join(aliases)}. "
                    "Point those aliases at another version first.",
                )
        for table in (AliasRow, VersionRow):
            session.execute(delete(table).where(table.name == named.name, table.version.in_(versions)))
        # Customers' data does not outlive its model.
        erased = 0 if has_versions(session, named.name) else decisions.drop(session, named.name)
        details = {"decisions": erased} if erased else {}
        audit.record(session, caller.name, "model.deleted", named.name, versions=sorted(versions), **details)
    context.version_ids.forget(named.name)
    context.log_columns.forget(named.name)
    deadline = time.monotonic() + _PURGE_SECONDS
    while decisions.purge(context.store) and time.monotonic() < deadline:
        pass
    context.store.sweep()


def as_reply(session: Session, row: VersionRow, more_warnings: Sequence[Notice] = ()) -> ModelVersion:
    version = ModelVersion(**row.document, **_registration(session, row))
    version.warnings += more_warnings
    return version


def _brief(session: Session, row: VersionRow) -> ModelBrief:
    training = row.document["training"]
    figures = {"training_metrics": training and training["metrics"], "warning_count": len(row.document["warnings"])}
    return ModelBrief(**row.document, **figures, **_registration(session, row))


def _registration(session: Session, row: VersionRow) -> dict[str, Any]:
    pointers = {alias.alias: alias.version for alias in session.scalars(select(AliasRow).filter_by(name=row.name))}
    return {
        "name": row.name,
        "version": row.version,
        "aliases": sorted(alias for alias, version in pointers.items() if version == row.version),
        "live_version": pointers.get(LIVE),
        "created_at": row.created_at,
        "created_by": row.created_by,
    }


def _is_newest() -> ColumnElement[bool]:
    other = aliased(VersionRow)
    return ~exists().where(other.name == VersionRow.name, other.version > VersionRow.version)


def has_versions(session: Session, name: str) -> bool:
    return bool(session.scalar(select(exists(VersionRow.id).where(is_named(VersionRow.name, name)))))
