"""Adding a version to the registry, however it was made."""

from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from app.services.access import audit
from app.services.context import Context
from app.services.registry.aliases import point
from app.services.registry.models import LIVE, find_by_version_id, has_versions
from app.storage.files import Sealed
from app.storage.tables import ModelRow, VersionRow
from oddsmith.errors import Notice


class NewVersion(NamedTuple):
    """`file` is its own, or the id of the version whose file it shares. `action` is for the audit trail."""

    name: str
    action: str
    document: dict[str, Any]
    file: Sealed | str


def add_version(
    context: Context, session: Session, new: NewVersion, *, actor: str, promote: bool
) -> tuple[VersionRow, list[Notice]]:
    """The row, and what callers would notice if it has taken `live` over."""
    is_first = not has_versions(session, new.name)
    counter = session.get(ModelRow, new.name) or ModelRow(name=new.name, last_version=0)
    counter.last_version += 1
    session.add(counter)
    session.flush()
    dataset = new.document["dataset"]
    row = VersionRow(
        name=new.name,
        version=counter.last_version,
        dataset_id=dataset and dataset["id"],
        document=new.document,
        created_by=actor,
    )
    if isinstance(new.file, Sealed):
        context.store.files.add(session, row, new.file)
    else:
        context.store.files.share(session, row, find_by_version_id(session, new.file))
    audit.record(session, actor, new.action, new.name, version=row.version, dataset=row.dataset_id)
    becomes_live = (is_first or promote) and not context.settings.two_person
    return row, point(session, actor, LIVE, row) if becomes_live else []
